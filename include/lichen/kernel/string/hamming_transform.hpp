#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <lichen/kernel/string/string_kernel.hpp>
#include <lichen/linalg/panel.hpp>

namespace lichen::detail {

/// The binomial coefficient for `n` up to max_mismatch_length, or 0 unless 0 <= r <= n.
inline double get_binomial_coefficient(int n, int r) {
  using Row = std::array<std::uint64_t, max_mismatch_length + 1>;
  static const std::vector<Row> triangle = [] {
    std::vector<Row> rows(max_mismatch_length + 1, Row{1});
    for (std::size_t i = 1; i < rows.size(); ++i) {
      for (std::size_t j = 1; j <= i; ++j) rows[i][j] = rows[i - 1][j - 1] + rows[i - 1][j];
    }
    return rows;
  }();
  return r < 0 || r > n ? 0.0 : static_cast<double>(triangle[n][r]);
}

/// Multiplies by the mismatch weights W over all A^k possible k-mers, in O(k A^k).
///
/// W = B B, where B joins the k-mers within M substitutions. Splitting each position into the sum over its
/// residues and their differences diagonalises B, as the Walsh-Hadamard transform does: a component with
/// differences at w positions has the eigenvalue sum over d <= M of the Krawtchouk polynomial K_d(w). Every
/// step maps integers to integers, apart from one division by A^k.
template <Real Scalar>
class HammingTransform {
 public:
  HammingTransform(Mismatch kernel, int alphabet_size)
      : alphabet_size_(alphabet_size),
        size_(static_cast<Index>(std::llround(std::pow(alphabet_size, kernel.k)))) {
    for (int w = 0; w <= kernel.k; ++w) {
      double eigenvalue = 0;
      for (int d = 0; d <= kernel.mismatches; ++d) {
        for (int j = 0; j <= d; ++j) {
          eigenvalue += std::pow(-1, j) * std::pow(alphabet_size - 1, d - j) *
                        get_binomial_coefficient(w, j) * get_binomial_coefficient(kernel.k - w, d - j);
        }
      }
      eigenvalues_.push_back(static_cast<Scalar>(eigenvalue * eigenvalue));
    }
  }

  /// The factor that `apply` multiplies by in addition to W. Dividing by it last keeps integer counts exact.
  [[nodiscard]] Scalar scale() const { return static_cast<Scalar>(size_); }

  /// kmers = scale() * W * kmers, where a k-mer's row is its value in base A.
  void apply(BasicPanel<Scalar>& kmers, BasicPanel<Scalar>& /*scratch*/) const {
    if (alphabet_size_ == 4) {
      transform_rows<4>(kmers.data(), size_, 0);
    } else {
      transform_rows<20>(kmers.data(), size_, 0);
    }
  }

 private:
  using Row = BasicPanelRow<Scalar>;
  static constexpr Index width = panel_width_v<Scalar>;

  /// Depth first, so that all but the top levels run in cache.
  template <int AlphabetSize>
  void transform_rows(Scalar* rows, Index row_count, int difference_count) const {
    const Index stride = row_count / AlphabetSize;
    const auto row = [rows, stride](int residue, Index i) {
      return Eigen::Map<Row>(rows + (residue * stride + i) * width);
    };
    if (stride == 1) {
      const Scalar sum_eigenvalue = eigenvalues_[difference_count];
      const Scalar difference_eigenvalue = eigenvalues_[difference_count + 1];
      Row sum = row(0, 0);
      for (int residue = 1; residue < AlphabetSize; ++residue) sum += row(residue, 0);
      sum *= sum_eigenvalue - difference_eigenvalue;
      for (int residue = 0; residue < AlphabetSize; ++residue)
        row(residue, 0) = AlphabetSize * difference_eigenvalue * row(residue, 0) + sum;
      return;
    }
    for (Index i = 0; i < stride; ++i) {
      const Row first = row(0, i);
      Row sum = first;
      for (int residue = 1; residue < AlphabetSize; ++residue) {
        sum += row(residue, i);
        row(residue, i) -= first;
      }
      row(0, i) = sum;
    }
    for (int residue = 0; residue < AlphabetSize; ++residue) {
      transform_rows<AlphabetSize>(rows + residue * stride * width, stride,
                                   difference_count + (residue > 0 ? 1 : 0));
    }
    for (Index i = 0; i < stride; ++i) {
      Row first = row(0, i);
      for (int residue = 1; residue < AlphabetSize; ++residue) first -= row(residue, i);
      row(0, i) = first;
      for (int residue = 1; residue < AlphabetSize; ++residue)
        row(residue, i) = Scalar{AlphabetSize} * row(residue, i) + first;
    }
  }

  int alphabet_size_;
  Index size_;
  std::vector<Scalar> eigenvalues_;
};

}  // namespace lichen::detail
