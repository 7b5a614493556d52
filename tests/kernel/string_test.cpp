#include <map>

#include <lichen/data/transform.hpp>
#include <lichen/kernel/abundance.hpp>
#include <lichen/simulate/evolution.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/sequences.hpp"

using namespace lichen;

namespace {

using WordCounts = std::map<std::string, double>;

/// Counts `word` and its variants with up to `max_substitutions` at positions from `first_position` on.
void count_variants(std::string word, std::size_t first_position, int max_substitutions,
                    std::string_view residues, WordCounts& counts) {
  ++counts[word];
  for (std::size_t i = first_position; i < word.size() && max_substitutions > 0; ++i) {
    const char original = word[i];
    for (const char residue : residues) {
      word[i] = residue;
      if (residue != original) count_variants(word, i + 1, max_substitutions - 1, residues, counts);
    }
    word[i] = original;
  }
}

/// The feature map, by each kernel's definition.
WordCounts compute_feature_map(const StringKernel& kernel, const std::string& text,
                               std::string_view residues) {
  const auto* gappy = std::get_if<GappyPair>(&kernel);
  const auto* mismatch = std::get_if<Mismatch>(&kernel);
  const std::size_t k = get_kmer_length(kernel);
  WordCounts counts;
  for (int gap = 0; gap <= (gappy != nullptr ? gappy->max_gap : 0); ++gap) {
    const std::size_t length = gappy != nullptr ? 2 * k + gap : k;
    for (std::size_t start = 0; start + length <= text.size(); ++start) {
      std::string word = text.substr(start, length);
      if (word.find_first_not_of(residues) != std::string::npos) continue;
      word.replace(k, gap, gap, '.');
      count_variants(word, 0, mismatch != nullptr ? mismatch->mismatches : 0, residues, counts);
    }
  }
  return counts;
}

Matrix compute_similarity_by_brute_force(const StringKernel& kernel, const Sequences& sequences) {
  std::map<std::string, std::vector<std::pair<Index, double>>> postings;
  for (Index s = 0; s < sequences.size(); ++s) {
    for (const auto& [word, count] :
         compute_feature_map(kernel, sequences.texts()[s], get_residues(sequences.alphabet()))) {
      postings[word].emplace_back(s, count);
    }
  }
  Matrix similarity = Matrix::Zero(sequences.size(), sequences.size());
  for (const auto& [word, list] : postings) {
    for (const auto& [i, a] : list) {
      for (const auto& [j, b] : list) similarity(i, j) += a * b;
    }
  }
  return similarity;
}

void check_against_brute_force(const std::string& name, const Sequences& sequences) {
  INFO(name);
  const StringKernel kernel = *parse_string_kernel(name);
  const Matrix raw = compute_similarity_by_brute_force(kernel, sequences);
  REQUIRE(raw.sum() > raw.trace());
  CHECK(compute_relative_error(similarity_matrix(kernel, sequences, {.normalise = false}), raw) == 0);

  const Matrix normalised = Matrix::NullaryExpr(raw.rows(), raw.cols(), [&](Index i, Index j) {
    return i == j ? 1 : raw(i, j) / std::sqrt(std::max(1.0, raw(i, i) * raw(j, j)));
  });
  CHECK(compute_relative_error(similarity_matrix(kernel, sequences), normalised) < 1e-14);
  const SampleMatrix identity = Matrix::Identity(raw.rows(), raw.cols());
  CHECK(compute_relative_error(compute_inner_products(identity, make_similarity_metric(kernel, sequences)),
                               normalised) < 1e-13);
  CHECK(compute_relative_error(
            compute_inner_products(identity, make_similarity_metric(kernel, sequences, {.normalise = false})),
            raw) == 0);
}

}  // namespace

TEST_CASE("string kernels on DNA equal their definitions, for short and long k") {
  const Sequences sequences = make_related_sequences(35, 150, 1);
  for (const char* name :
       {"spectrum:1", "spectrum:4", "spectrum:20", "spectrum:31", "spectrum:32", "spectrum:33", "spectrum:71",
        "gappy:1:0", "gappy:2:3", "gappy:10:2", "gappy:35:1", "mismatch:2:1", "mismatch:4:3", "mismatch:5:0",
        "mismatch:6:2", "mismatch:8:1", "mismatch:9:1", "mismatch:31:1", "mismatch:64:1"}) {
    check_against_brute_force(name, sequences);
  }
  check_against_brute_force("mismatch:9:5", make_related_sequences(4, 13, 3));
  check_against_brute_force("mismatch:12:2", make_related_sequences(18, 40, 2));
}

TEST_CASE("string kernels on amino acids equal their definitions") {
  const Sequences sequences = make_related_sequences(20, 40, 4, Alphabet::protein);
  for (const char* name : {"spectrum:2", "spectrum:12", "spectrum:13", "spectrum:27", "gappy:3:2",
                           "gappy:13:1", "mismatch:2:1", "mismatch:3:2", "mismatch:5:1", "mismatch:15:1"}) {
    check_against_brute_force(name, sequences);
  }
}

TEST_CASE("the Hamming transform replaces neighbour lists that would be dense") {
  RandomStream random(5, "unrelated");
  std::vector<std::string> texts(2);
  for (std::string& text : texts) {
    while (text.size() < 3500) text += "ACGT"[random.uniform_index(4)];
  }
  // The weights by distance are the ones that the brute-force cases check.
  Vector weights(10);
  for (int d = 0; d < 10; ++d) weights[d] = detail::count_common_neighbours({9, 3}, 4, d);
  double expected = 0;
  for (std::size_t i = 0; i + 9 <= 3500; ++i) {
    for (std::size_t j = 0; j + 9 <= 3500; ++j) {
      int distance = 0;
      for (std::size_t t = 0; t < 9; ++t) distance += texts[0][i + t] != texts[1][j + t] ? 1 : 0;
      expected += weights[distance];
    }
  }
  CHECK(similarity_matrix(Mismatch{9, 3}, Sequences(texts), {.normalise = false})(0, 1) == expected);
}

TEST_CASE("a sequence with no valid window is similar to itself only") {
  const Sequences sequences(std::vector<std::string>{"ACG", "", "ACGTNACGTNACGTNACGT", "ACG"});
  for (const char* name : {"spectrum:5", "gappy:3:1", "mismatch:5:1", "mismatch:14:1"}) {
    CHECK(similarity_matrix(*parse_string_kernel(name), sequences) == Matrix::Identity(4, 4));
  }
}

TEST_CASE("the sample kernel is X S X' with few features and with many") {
  const Index feature_count = GENERATE(40, 1300);
  const StringKernel string_kernel = GENERATE(StringKernel{Spectrum{8}}, StringKernel{Mismatch{4, 1}});
  const Sequences sequences = make_related_sequences(feature_count, 40, 6);
  const SparseMatrix x = make_random_counts(21, feature_count, 0.1, 7);
  const Matrix y = make_normal_matrix(5, feature_count, 8);
  const Matrix weighted = compute_product(Matrix(x), similarity_matrix(string_kernel, sequences));
  const Matrix expected = compute_product(weighted, Matrix(x).transpose());
  const AbundanceKernel kernel(string_kernel, sequences);
  CHECK(compute_relative_error(kernel.gram(x), expected) < 1e-13);
  CHECK(compute_relative_error(kernel.precomputed().diagonal(x), expected.diagonal()) < 1e-13);
  CHECK(compute_relative_error(kernel.cross(x, y), compute_product(weighted, y.transpose())) < 1e-12);
  CHECK(run_on_threads(1, [&] { return kernel.gram(x); }) ==
        run_on_threads(3, [&] { return kernel.gram(x); }));
  if (feature_count == 40)
    CHECK(compute_relative_error(compute_row_products(kernel.factor(x)), expected) < 1e-12);
  CHECK_INPUT_ERROR(size_mismatch, "x", kernel.gram(Matrix::Ones(2, 3)));
}

TEST_CASE("the Gram matrix of many samples, whose long lists go through X F, is X S X'") {
  std::vector<std::string> texts = make_related_sequences(60, 40, 6).texts();
  texts[7] = "A";
  const Sequences sequences(make_numbered_ids("f", 60), texts);
  const SampleMatrix x = centred_log_ratio(make_random_counts(GENERATE(1, 90, 400), 60, 0.1, 7));
  for (const char* name : {"spectrum:3", "gappy:2:2", "mismatch:2:1"}) {
    const StringKernel string_kernel = *parse_string_kernel(name);
    const Matrix expected =
        compute_product(x.times(similarity_matrix(string_kernel, sequences)), x.dense().transpose());
    const auto compute_gram = [&] {
      return detail::SimilarityFactory<double>(string_kernel, {})
          .make_implicit_operator(sequences)
          ->compute_gram(x);
    };
    CHECK(compute_relative_error(compute_gram(), expected) < 1e-12);
    CHECK(run_on_threads(1, compute_gram) == run_on_threads(3, compute_gram));
  }
}

TEST_CASE("string kernels are formatted and parsed") {
  const std::vector<StringKernel> grid = make_string_kernel_grid();
  CHECK(grid.size() == 61);
  for (const StringKernel& string_kernel : grid)
    CHECK(format_kernel_name(*parse_string_kernel(format_kernel_name(string_kernel))) ==
          format_kernel_name(string_kernel));
  CHECK_FALSE(parse_string_kernel("rbf"));
  for (const char* name :
       {"spectrum", "spectrum:", "spectrum:3:1", "gappy:3", "mismatch:a:1", "gappy:3:1:1"}) {
    CHECK_INPUT_ERROR(invalid_value, "kernel", parse_string_kernel(name));
  }
  for (const char* name : {"spectrum:0", "mismatch:3:3", "gappy:3:-1"}) {
    CHECK_THAT(CHECK_INPUT_ERROR(out_of_range, "kernel", parse_string_kernel(name)), contains(name));
  }
}
