#include <lichen/data/folds.hpp>

#include "support/catch.hpp"
#include "support/outcomes.hpp"

using namespace lichen;

namespace {

void check_partition(const Folds& folds, Index sample_count) {
  Indices held_out_counts(sample_count);
  for (const Fold& fold : folds) {
    Indices all_samples;
    std::ranges::merge(fold.training, fold.held_out, std::back_inserter(all_samples));
    CHECK(all_samples == all_indices(sample_count));
    for (const Index i : fold.held_out) ++held_out_counts[i];
  }
  CHECK(held_out_counts == Indices(sample_count, 1));
}

}  // namespace

TEST_CASE("folds balance each class and the sample count to within one") {
  const Labels labels = make_labels(107, [](Index i) { return (i >= 24) + (i >= 31); });
  const Folds folds = make_folds(labels);
  check_partition(folds, 107);
  for (const Fold& fold : folds) {
    CHECK(std::abs(static_cast<double>(fold.held_out.size()) - 107.0 / 5) < 1);
    for (Index level = 0; level < 3; ++level) {
      const Index class_count = std::ranges::count(select(labels.codes(), fold.held_out), level);
      CHECK(std::abs(5 * class_count - std::ranges::count(labels.codes(), level)) < 5);
    }
  }
  CHECK(make_folds(labels)[0].held_out == folds[0].held_out);
  CHECK(make_folds(labels, {.seed = 2})[0].held_out != folds[0].held_out);
}

TEST_CASE("a subject is in one fold, and every fold has both classes") {
  Index checked_count = 0;
  for (Seed seed = 0; seed < 200; ++seed) {
    RandomStream random(seed, "subjects");
    const Labels subjects =
        make_labels(40, [&](Index) { return random.uniform_index(1 + random.uniform_index(16)); });
    const Labels labels = make_labels(40, [&](Index i) { return i < 2 ? i : random.uniform_index(4) == 0; });
    const Outcome outcome(labels, subjects);
    const Index fold_count = compute_max_fold_count(outcome, all_indices(40));
    if (fold_count < 2) continue;
    ++checked_count;
    const Folds folds = make_folds(outcome, {fold_count, seed});
    check_partition(folds, 40);
    Index subject_count = 0;
    for (const Fold& fold : folds) {
      CHECK(labels.select(fold.held_out).level_count() == 2);
      subject_count += subjects.select(fold.held_out).level_count();
    }
    CHECK(subject_count == subjects.level_count());
  }
  CHECK(checked_count > 100);
}

TEST_CASE("each fold of a numeric trait spans its range") {
  const Folds folds = make_folds(Vector(Vector::LinSpaced(40, 0, 39)), {.folds = 4});
  check_partition(folds, 40);
  for (const Fold& fold : folds) {
    for (Index k = 0; k < 10; ++k) CHECK(fold.held_out.at(k) / 4 == k);
  }
}

TEST_CASE("invalid outcomes and fold counts are rejected") {
  const Labels labels(std::vector<std::string>{"ill", "well", "well", "ill", "well", "well"});
  CHECK_THAT(CHECK_INPUT_ERROR(too_few_samples, "folds", make_folds(labels, {.folds = 3})),
             contains("'ill' has only 2 samples"));
  CHECK_THAT(CHECK_INPUT_ERROR(too_few_samples, "folds",
                               make_folds({labels, make_cyclic_labels(6, 3)}, {.folds = 2})),
             contains("'ill' has only 1 subject"));
  CHECK_INPUT_ERROR(out_of_range, "folds", make_folds(labels, {.folds = 1}));
  CHECK_THAT(CHECK_INPUT_ERROR(wrong_class_count, "trait", Outcome(labels.select(Indices{1, 2}))),
             contains("'well'"));
  CHECK_THAT(CHECK_INPUT_ERROR(not_finite, "trait", Outcome(Vector{{1.0, std::nan("")}})), contains("row 1"));
}
