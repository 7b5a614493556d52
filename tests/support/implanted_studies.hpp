#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <string>
#include <vector>

#include <boost/random/binomial_distribution.hpp>

#include <lichen/analysis/differential_abundance.hpp>
#include <lichen/core/names.hpp>
#include <lichen/core/random.hpp>

// Studies with known differential abundance: the samples of any table of counts, split at random into the
// groups "a" and "b", with effects implanted in features that a quarter of the samples have.

namespace lichen {

enum class ImplantDesign { plain, shallow, bloom, confounder, subjects, clades };

inline constexpr EnumNames<ImplantDesign, 6> implant_design_names{
    "design", {"plain", "shallow", "bloom", "confounder", "subjects", "clades"}};

/// What was done to a feature in one group.
enum class Implant { none, thinned, removed, bloomed };

struct ImplantedStudy {
  Study study;
  StudyDesign design;
  std::vector<Implant> implants;
  /// Of "b" over "a". NaN for a removed feature, which no single factor describes.
  std::vector<double> log2_fold_changes;
};

class ImplantGenerator {
 public:
  /// Takes at most `sample_count` samples of the first table of `source`.
  ImplantGenerator(const Study& source, Seed seed, Index sample_count = 120)
      : source_(source),
        random_(seed, "implanted study"),
        rows_(all_indices(std::ssize(source.sample_ids()))) {
    random_.shuffle(rows_);
    rows_.resize(std::min(std::ssize(rows_), sample_count));
    counts_ = Matrix(select_rows(source.tables[0].values(), rows_));
    implants_.resize(counts_.cols());
    log2_fold_changes_.resize(counts_.cols());
  }

  /// Three fifths of the effects thin a feature fourfold, and the others remove it from 60% of a group. Call
  /// once.
  ImplantedStudy generate(ImplantDesign design, Index effect_count = 20) {
    samples_per_subject_ = design == ImplantDesign::subjects ? 3 : 1;
    if (design == ImplantDesign::subjects) mix_subjects();
    if (design == ImplantDesign::bloom) add_bloom();
    Indices eligible = find_indices(counts_.cols(), [&](Index j) {
      return implants_[j] == Implant::none && 4 * (counts_.col(j).array() > 0).count() >= counts_.rows();
    });
    random_.shuffle(eligible);
    effect_count = std::min(effect_count, std::ssize(eligible) / 2);
    add_effects(design == ImplantDesign::clades ? list_clades(eligible) : list_singletons(eligible),
                effect_count);
    for (Index i = 0; i < counts_.rows() && design == ImplantDesign::shallow; ++i) {
      if (get_group(i) == 1) thin_sample(i, 0.25);
    }

    Ids ids(counts_.rows());
    std::vector<Metadata::Column> columns{{"group", ids}, {"subject", ids}, {"batch", ids}};
    for (Index i = 0; i < counts_.rows(); ++i) {
      ids[i] = std::format("s{}", i);
      columns[0].cells[i] = get_group(i) == 1 ? "b" : "a";
      columns[1].cells[i] = std::format("p{}", i / samples_per_subject_);
      columns[2].cells[i] = design == ImplantDesign::confounder && add_batch_effect(i) ? "late" : "early";
    }
    ImplantedStudy implanted{source_, {.trait = "group"}, implants_, log2_fold_changes_};
    implanted.study.tables = {FeatureTable(ids, source_.tables[0].feature_ids(), counts_)};
    implanted.study.metadata = Metadata(ids, columns);
    if (design == ImplantDesign::confounder) implanted.design.covariates = {"batch"};
    return implanted;
  }

 private:
  [[nodiscard]] Index get_group(Index sample) const { return sample / samples_per_subject_ % 2; }

  double thin(double count, double fraction) {
    if (count == 0) return 0;
    return static_cast<double>(
        boost::random::binomial_distribution<std::int64_t>(std::llround(count), fraction)(random_));
  }

  void thin_sample(Index sample, double fraction) {
    for (double& count : counts_.row(sample)) count = thin(count, fraction);
  }

  /// Each sample has most of its reads from its subject's community, and the rest from its own.
  void mix_subjects() {
    const Matrix original = counts_;
    for (Index i = 0; i < counts_.rows(); ++i) {
      for (Index j = 0; j < counts_.cols(); ++j)
        counts_(i, j) = thin(original(i - i % samples_per_subject_, j), 0.7) + thin(original(i, j), 0.3);
    }
  }

  /// Raises the three leading features fivefold in one group, at the same depths.
  void add_bloom() {
    const Vector depths = counts_.rowwise().sum();
    const Vector means = (counts_.array().colwise() / depths.array()).colwise().mean();
    Indices leading = all_indices(counts_.cols());
    std::ranges::stable_sort(leading, {}, [&](Index j) { return -means[j]; });
    leading.resize(3);
    for (const Index j : leading) {
      implants_[j] = Implant::bloomed;
      log2_fold_changes_[j] = std::log2(5);
    }
    for (Index i = 1; i < counts_.rows(); i += 2) {
      counts_(i, leading) *= 5;
      thin_sample(i, depths[i] / counts_.row(i).sum());
    }
  }

  /// Three quarters of one group and a quarter of the other lose most reads of every fifth feature.
  bool add_batch_effect(Index sample) {
    if (random_.uniform() >= (get_group(sample) == 1 ? 0.75 : 0.25)) return false;
    for (Index j = 0; j < counts_.cols(); j += 5) counts_(sample, j) = thin(counts_(sample, j), 0.25);
    return true;
  }

  static std::vector<Indices> list_singletons(const Indices& features) {
    std::vector<Indices> sets(features.size());
    std::ranges::transform(features, sets.begin(), [](Index j) { return Indices{j}; });
    return sets;
  }

  /// The `eligible` features of each named genus, family or order that has 3 to 10, in random order.
  std::vector<Indices> list_clades(const Indices& eligible) {
    std::vector<Indices> sets;
    const Ids ids = select(source_.tables[0].feature_ids(), eligible);
    for (const Rank rank : {Rank::genus, Rank::family, Rank::order}) {
      if (!source_.taxonomy->has_rank(ids, rank)) continue;
      const Taxa taxa = source_.taxonomy->taxa(ids, rank);
      for (Index g = 0; g < taxa.groups.size(); ++g) {
        const Indices& members = taxa.groups.members[g];
        if (members.size() >= 3 && members.size() <= 10 &&
            !taxa.lineages[g][static_cast<Index>(rank)].empty())
          sets.push_back(select(eligible, members));
      }
    }
    random_.shuffle(sets);
    return sets;
  }

  /// The features of a set change in the same way, in the same group.
  void add_effects(const std::vector<Indices>& sets, Index effect_count) {
    Index count = 0;
    for (const Indices& features : sets) {
      if (count + std::ssize(features) > effect_count ||
          std::ranges::any_of(features, [&](Index j) { return implants_[j] != Implant::none; }))
        continue;
      const Implant implant = 5 * count < 3 * effect_count ? Implant::thinned : Implant::removed;
      const Index group = random_.uniform_index(2);
      for (const Index j : features) add_effect(j, implant, group);
      count += std::ssize(features);
    }
  }

  void add_effect(Index feature, Implant implant, Index group) {
    implants_[feature] = implant;
    log2_fold_changes_[feature] = group == 1 ? -2 : 2;
    if (implant == Implant::removed) log2_fold_changes_[feature] = std::numeric_limits<double>::quiet_NaN();
    for (Index i = 0; i < counts_.rows(); ++i) {
      if (get_group(i) != group) continue;
      double& count = counts_(i, feature);
      count = implant == Implant::thinned ? thin(count, 0.25) : count * (random_.uniform() < 0.6 ? 0 : 1);
    }
  }

  const Study& source_;
  RandomStream random_;
  Indices rows_;
  Matrix counts_;
  Index samples_per_subject_ = 1;
  std::vector<Implant> implants_;
  std::vector<double> log2_fold_changes_;
};

/// Sums over studies.
struct RecoveryCounts {
  double study_count = 0;
  double implant_count = 0;
  double true_count = 0;
  /// Each study's false discovery proportion.
  double false_fraction_sum = 0;
  /// Of the intervals of thinned features, and of those of unchanged ones.
  std::array<double, 2> interval_counts{};
  std::array<double, 2> covered_counts{};

  /// Selecting a bloom is neither rewarded nor false.
  void add_selections(const ImplantedStudy& implanted, const Indices& selected) {
    const auto is_effect = [](Implant implant) {
      return implant == Implant::thinned || implant == Implant::removed;
    };
    const std::vector<Implant> implants = select(implanted.implants, selected);
    ++study_count;
    implant_count += static_cast<double>(std::ranges::count_if(implanted.implants, is_effect));
    true_count += static_cast<double>(std::ranges::count_if(implants, is_effect));
    false_fraction_sum += static_cast<double>(std::ranges::count(implants, Implant::none)) /
                          static_cast<double>(std::max<std::size_t>(selected.size(), 1));
  }

  void add_result(const ImplantedStudy& implanted, const DifferentialAbundanceResult& result) {
    const Ids all_ids = implanted.study.feature_ids();
    const IdIndex index(all_ids, "feature");
    const Ids ids = result.data.study.feature_ids();
    Indices selected = result.find_significant();
    for (Index& j : selected) j = index.find(ids[j]);
    add_selections(implanted, selected);
    for (const Index k : result.rank_features()) {
      const Index j = index.find(ids[k]);
      if (implanted.implants[j] != Implant::none && implanted.implants[j] != Implant::thinned) continue;
      const std::size_t kind = implanted.implants[j] == Implant::thinned ? 0 : 1;
      const double truth = implanted.log2_fold_changes[j];
      ++interval_counts[kind];
      covered_counts[kind] += result.features[k].low <= truth && truth <= result.features[k].high ? 1 : 0;
    }
  }

  [[nodiscard]] double get_power() const { return true_count / implant_count; }
  [[nodiscard]] double get_false_discovery_rate() const { return false_fraction_sum / study_count; }
  [[nodiscard]] double get_effect_coverage() const { return covered_counts[0] / interval_counts[0]; }
  [[nodiscard]] double get_null_coverage() const { return covered_counts[1] / interval_counts[1]; }
};

}  // namespace lichen
