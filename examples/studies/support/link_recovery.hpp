#pragma once

#include <span>
#include <vector>

#include <lichen/compositional/links.hpp>
#include <lichen/stats/roc.hpp>

namespace lichen::studies {

/// The agreement of a fit's links with the true links, in one data set or pooled over several.
class LinkRecovery {
 public:
  struct LabelledLink {
    double probability;
    Index is_true;
  };

  /// A link is true where `truth` is not zero.
  static std::vector<LabelledLink> label_links(const Links& links, const Matrix& truth) {
    require_size("truth", "rows", truth.rows(), links.probability.rows());
    require_size("truth", "columns", truth.cols(), links.probability.cols());
    std::vector<LabelledLink> labelled;
    for (const Link& link : links.rank_by_probability())
      labelled.push_back({link.probability, truth(link.feature, link.response) != 0 ? 1 : 0});
    return labelled;
  }

  /// Adds a data set.
  void add(std::span<const LabelledLink> links) {
    Fold& data_set = data_sets_.emplace_back();
    for (const LabelledLink& link : links) {
      data_set.held_out.push_back(std::ssize(is_true_));
      probabilities_.push_back(link.probability);
      is_true_.push_back(link.is_true);
    }
  }

  void add(const Links& links, const Matrix& truth) { add(label_links(links, truth)); }

  /// The mean numbers of true and false links per data set whose probability is above 0.5.
  [[nodiscard]] double count_true_positives() const { return count_selected(1); }
  [[nodiscard]] double count_false_positives() const { return count_selected(0); }

  /// Whether some links are true and some false, without which there is no ROC curve.
  [[nodiscard]] bool has_both_classes() const { return Labels(is_true_).level_count() == 2; }

  /// The mean over the data sets.
  [[nodiscard]] double compute_auc() const {
    double sum = 0;
    for (const Fold& data_set : data_sets_) {
      const std::vector<double> scores = select(probabilities_, data_set.held_out);
      sum += lichen::auc(Vector::Map(scores.data(), std::ssize(scores)),
                         Labels(select(is_true_, data_set.held_out)));
    }
    return sum / static_cast<double>(data_sets_.size());
  }

  [[nodiscard]] MeanRocCurve compute_roc_curve() const {
    Matrix scores = Matrix::Zero(std::ssize(probabilities_), 2);
    scores.col(1) = Vector::Map(probabilities_.data(), scores.rows());
    return mean_roc_curve(scores, Labels(is_true_), data_sets_);
  }

 private:
  [[nodiscard]] double count_selected(Index truth) const {
    const Indices selected = find_indices(
        std::ssize(is_true_), [&](Index i) { return is_true_[i] == truth && probabilities_[i] > 0.5; });
    return static_cast<double>(selected.size()) / static_cast<double>(data_sets_.size());
  }

  std::vector<double> probabilities_;
  Indices is_true_;
  Folds data_sets_;
};

}  // namespace lichen::studies
