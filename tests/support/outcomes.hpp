#pragma once

#include <concepts>

#include <lichen/data/outcome.hpp>
#include <lichen/linalg/sample_matrix.hpp>

/// Sample i has the label get_label(i).
lichen::Labels make_labels(lichen::Index sample_count, const std::invocable<lichen::Index> auto& get_label) {
  lichen::Indices codes(sample_count);
  for (lichen::Index i = 0; i < sample_count; ++i) codes[i] = static_cast<lichen::Index>(get_label(i));
  return lichen::Labels(codes);
}

/// 0, 1, ..., class_count - 1, 0, 1, ...
inline lichen::Labels make_cyclic_labels(lichen::Index sample_count, lichen::Index class_count = 2) {
  return make_labels(sample_count, [&](lichen::Index i) { return i % class_count; });
}

/// A nearest-centroid classifier: the score of a class is the negative squared distance to its mean, centred
/// per sample.
struct NearestMean {
  struct Fitted {
    lichen::Matrix means;

    [[nodiscard]] lichen::Matrix predict(const lichen::SampleMatrix& x) const {
      const lichen::Matrix values = x.dense();
      lichen::Matrix scores(x.rows(), means.rows());
      for (lichen::Index i = 0; i < x.rows(); ++i) {
        for (lichen::Index k = 0; k < means.rows(); ++k)
          scores(i, k) = -(values.row(i) - means.row(k)).squaredNorm();
        scores.row(i).array() -= scores.row(i).mean();
      }
      return scores;
    }
  };

  [[nodiscard]] static Fitted fit(const lichen::SampleMatrix& x, const lichen::Outcome& outcome) {
    const lichen::Labels& labels = outcome.labels();
    Fitted fitted{lichen::Matrix(labels.level_count(), x.cols())};
    lichen::Index level = 0;
    for (const lichen::Indices& members : labels.members())
      fitted.means.row(level++) = x.select_rows(members).column_means();
    return fitted;
  }
};
