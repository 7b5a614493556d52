#include <cctype>

#include <lichen/io/groups.hpp>

#include "cli/study_options.hpp"

namespace lichen::cli {
namespace {

Depth parse_depth(const std::string& text) {
  if (text == "auto") return Depth::automatic();
  if (text == "none") return Depth::none();
  const std::optional<Index> reads = parse_number<Index>(text);
  require(reads.has_value(), DiagnosticCode::invalid_value, "depth",
          "--depth takes auto, none or a number of reads, not '{}'", text);
  return Depth::fixed(*reads);
}

}  // namespace

Options StudyArguments::bind_required() {
  const auto assign_metadata = [this](const Values& values) {
    files.metadata = values[0];
    files.further_metadata.assign(values.begin() + 1, values.end());
  };
  return {bind_option("table", "FILE",
                      "Counts of features (OTUs, ASVs, taxa) in samples, either way round: text, BIOM or "
                      ".qza. Repeat it for several tables. Those of different samples are stacked",
                      files.tables)
              .with_parameter("tables"),
          {.name = "metadata",
           .placeholder = "FILE",
           .help = "A row for each sample, with its ID first. Repeat it for more samples or columns",
           .assign = assign_metadata,
           .form = Option::Form::repeated},
          bind_option("trait", "COL", "The metadata column to test or predict: groups or a number",
                      design.trait)};
}

Options StudyArguments::bind_optional() {
  const auto assign_subjects = [this](const Values& values) {
    design.subjects = values[0];
    if (values[0] == "none") design.subjects = IndependentSamples{};
  };
  return {
      bind_option("seqs", "FILE", "The features' sequences, as FASTA", files.sequences)
          .with_parameter("sequences"),
      bind_choice("alphabet", "Of the sequences", files.alphabet, alphabet_names),
      bind_option("tree", "FILE", "The features' tree, as Newick", files.tree),
      bind_flag("midpoint-root", "Root the tree at its midpoint", files.midpoint_root),
      bind_option("taxonomy", "FILE", "The features' lineages. Repeat it for several tables",
                  files.taxonomies)
          .with_parameter("taxonomies"),
      bind_flag("drop-unmatched", "Leave out IDs that the other files lack", files.drop_unmatched),
      {.name = "subject",
       .placeholder = "COL",
       .help = "The column of subject IDs for repeated measures, or none (default: one with a name like "
               "subject or patient_id)",
       .assign = assign_subjects,
       .parameter = "subjects"},
      bind_option("covariates", "A,B", "Metadata columns to adjust for, such as age,sex", design.covariates),
      bind_option("cohort", "COL", "The column of cohorts, which is adjusted for", design.cohort),
      {.name = "where",
       .placeholder = "COL=VALUE",
       .help = "Use only the samples that meet this condition. Also !=, <, >, <= and >=. May be repeated",
       .assign = [this](const Values& values) { design.where = values; },
       .form = Option::Form::repeated},
      bind_option("by", "COL", "Repeat the analysis for each level of this column, into one table", by)};
}

Options StudyArguments::bind_interaction() {
  return {bind_option("interaction", "COL",
                      "Test whether the trait's effect depends on this column, such as time",
                      design.interaction)};
}

Study StudyArguments::read_selected_study() const { return select_where(read_study(files), design.where); }

Options StudyArguments::bind_only(std::initializer_list<std::string_view> names) {
  return select_options(bind_required() + bind_optional(), names);
}

std::optional<Study> StudyArguments::read_optional_study() const {
  if (!files.tables.empty()) return read_selected_study();
  require(files.tree.empty() && files.sequences.empty() && design.where.empty(),
          DiagnosticCode::missing_input, "tables",
          "imitating a study needs its counts. Give them with --table");
  return std::nullopt;
}

Options select_options(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) { return !std::ranges::contains(names, option.name); });
  return options;
}

Options exclude_option(Options options, std::string_view name) {
  std::erase_if(options, [&](const Option& option) { return option.name == name; });
  return options;
}

Ids make_level_directories(const std::string& column, const Ids& levels) {
  const auto make_portable = [](const std::string& text) {
    std::string name = text.substr(0, 60);
    for (char& character : name) {
      if (std::isalnum(static_cast<unsigned char>(character)) == 0 && character != '-' && character != '.')
        character = '_';
    }
    return name;
  };
  Ids names;
  names.reserve(levels.size());
  for (const std::string& level : levels) {
    std::string name = make_portable(column) + '=' + make_portable(level);
    const auto is_same = [&](const std::string& other) {
      return to_lower_case(other) == to_lower_case(name);
    };
    if (std::ranges::any_of(names, is_same)) name += std::format("~{}", names.size() + 1);
    names.push_back(name);
  }
  return names;
}

Options bind_preparation(Preparation& preparation) {
  return {
      {"rank", "NAME", "Merge features by their lineage down to this rank, such as genus",
       [&](const Values& values) { preparation.rank = parse_rank(values[0]); }},
      bind_option("min-prevalence", "X", "Keep features in at least this fraction of samples, such as 0.1",
                  preparation.min_prevalence),
      bind_option("min-abundance", "X", "Keep features with at least this fraction of reads, such as 0.0001",
                  preparation.min_abundance),
      bind_choice("transform", "Of the counts, in place of the analysis's default", preparation.transform,
                  transform_names),
      {"depth", "auto|none|N",
       "auto matches depths across the trait if they differ, and is the default of every analysis of a "
       "trait. N rarefies to N reads",
       [&](const Values& values) { preparation.depth = parse_depth(values[0]); }}};
}

Options bind_grouping(FeatureGrouping& grouping) {
  return {{"groups", "FILE", "Score groups of features. Each row: a feature, its group",
           [&](const Values& values) { grouping.groups = read_memberships(values[0]); }},
          {"group-by", "RANK", "Score the taxa at this rank, such as family",
           [&](const Values& values) { grouping.group_by = parse_rank(values[0]); }},
          bind_option("group-correlation", "R",
                      "Score groups in which all features correlate by at least R, such as 0.7",
                      grouping.group_correlation)};
}

Option bind_kernel_names(std::optional<Values>& kernels, const std::string& further_names) {
  return {
      .name = "kernel",
      .placeholder = "SPEC",
      .help = "How to compare samples: " + further_names +
              "spectrum:K, mismatch:K:M, gappy:K:G, string (a grid of 61), linear, "
              "rbf, matern12, matern32, "
              "matern52 (those four also with -ard), unifrac, weighted-unifrac, or a sum or product such as "
              "linear+rbf. May be repeated",
      .assign = [&](const Values& values) { kernels = values; },
      .form = Option::Form::list,
      .parameter = "kernels"};
}

Options bind_community(StudyArguments& study, CommunityModelOptions& community) {
  return study.bind_only(
             {"table", "seqs", "alphabet", "tree", "midpoint-root", "drop-unmatched", "metadata", "where"}) +
         Options{bind_option("features", "N",
                             std::format("Features of an invented community, without --table (default {})",
                                         CommunityOptions{}.features),
                             community.features),
                 bind_option("length", "N", "Bases to evolve along the tree, without --seqs",
                             community.sequence_length)
                     .with_parameter("sequence_length"),
                 bind_option("reads", "N",
                             std::format("Mean reads a sample (default the table's, or {})",
                                         default_depth_model.mean),
                             community.reads),
                 bind_option(
                     "dispersion", "B",
                     std::format("Of the samples' reads: less is more uneven (default the table's, or {})",
                                 default_depth_model.dispersion),
                     community.dispersion)};
}

}  // namespace lichen::cli
