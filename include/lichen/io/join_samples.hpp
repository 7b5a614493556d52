#pragma once

#include <string>

#include <lichen/io/join.hpp>
#include <lichen/io/study_data.hpp>

namespace lichen::detail {

/// Throws if two inputs have no sample in common or, unless `drop_unmatched`, if each has samples that the
/// other lacks.
template <Deferred = void>
void require_matching_samples(const IdSource& first, const IdSource& second, bool drop_unmatched) {
  const Ids only_first = subtract_ids(first.ids, second.ids);
  const Ids only_second = subtract_ids(second.ids, first.ids);
  const bool are_disjoint = only_first.size() == first.ids.size();
  if (only_first.empty() || only_second.empty() || (drop_unmatched && !are_disjoint)) return;
  const std::string first_list = format_with_near_matches(only_first, only_second);
  const std::string second_list = format_quoted_list(only_second);
  require(!are_disjoint, DiagnosticCode::disjoint_ids, second.parameter,
          "{} and {} have no sample in common. Only in the first: {}. Only in the second: {}. Use the same "
          "IDs in both. A metadata file has them in its first column",
          first.name, second.name, first_list, second_list);
  throw_input_error(DiagnosticCode::unmatched_ids, second.parameter,
                    "{} and {} each have samples that the other lacks, so some may be mistyped. Only in the "
                    "first: {}. Only in the second: {}. Correct the IDs, or exclude these samples with "
                    "`drop_unmatched`",
                    first.name, second.name, first_list, second_list);
}

/// Gives `study` its metadata, and restricts it and the tables to their common samples, sorted by ID. Adds a
/// notice for each input that lacks samples.
template <Deferred = void>
void join_samples(Study& study, const StudyData& data) {
  const Index table_count = std::ssize(study.tables);
  const Index source_count = table_count + (data.metadata ? 1 : 0);
  const auto get_source = [&](Index i) {
    return i < table_count ? IdSource{data.source_names.tables[i], "tables", study.tables[i].sample_ids()}
                           : IdSource{data.source_names.metadata, "metadata", data.metadata->sample_ids()};
  };
  for (Index i = 0; i + 1 < source_count; ++i)
    require_matching_samples(get_source(i), get_source(source_count - 1), data.drop_unmatched);

  Ids samples;
  for (Index i = 0; i < source_count; ++i) {
    const Ids added = subtract_ids(get_source(i).ids, samples);
    samples.insert(samples.end(), added.begin(), added.end());
  }
  for (Index i = 0; i < source_count; ++i) {
    const IdSource source = get_source(i);
    const Ids absent = subtract_ids(samples, source.ids);
    if (absent.empty()) continue;
    add_notice(study.notices, DiagnosticCode::samples_dropped, source.parameter,
               "Excluded {} that {} lacks: {}.", format_count(std::ssize(absent), "sample"), source.name,
               format_quoted_list(absent));
    samples = subtract_ids(samples, absent);
  }
  require(!samples.empty(), DiagnosticCode::disjoint_ids, "tables",
          "no sample is in all of the inputs. All `tables` must describe the same samples");

  samples = select(samples, argsort_ids(samples));
  for (FeatureTable& table : study.tables) {
    if (table.sample_ids() != samples)
      table = table.select_samples(find_id_indices(table.sample_ids(), samples));
  }
  study.metadata = data.metadata
                       ? data.metadata->select_samples(find_id_indices(data.metadata->sample_ids(), samples))
                       : Metadata(samples, {});
}

}  // namespace lichen::detail
