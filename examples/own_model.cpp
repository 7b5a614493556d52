// A user-defined model in cross-validation and in the classifier test.

#include <print>

#include <lichen/hypothesis/classifier_study.hpp>
#include <lichen/simulate/study.hpp>

/// Scores each class by the negative squared distance from a sample to its centroid.
struct NearestCentroid {
  struct Fit {
    lichen::Matrix centroids;

    /// A column for each class.
    [[nodiscard]] lichen::Matrix predict(const lichen::SampleMatrix& x) const {
      const lichen::Matrix samples = x.dense();
      lichen::Matrix distances(x.rows(), centroids.rows());
      for (lichen::Index k = 0; k < centroids.rows(); ++k)
        distances.col(k) = (samples.rowwise() - centroids.row(k)).rowwise().squaredNorm();
      return (-distances).colwise() + distances.rowwise().mean();
    }
  };

  [[nodiscard]] static Fit fit(const lichen::SampleMatrix& x, const lichen::Outcome& outcome) {
    lichen::Matrix centroids(outcome.labels().level_count(), x.cols());
    lichen::Index k = 0;
    for (const lichen::Indices& members : outcome.labels().members())
      centroids.row(k++) = x.select_rows(members).column_means();
    return {centroids};
  }
};

int main() {
  const lichen::Study study = lichen::simulate_study().study;
  const auto test =
      lichen::classifier_test(NearestCentroid{}, study, {.trait = "group"}, {.permutations = 99});
  std::println("Cross-validated AUC {:g}, p = {:g}", test.whole.observed.score, test.p_value());
  return 0;
}
