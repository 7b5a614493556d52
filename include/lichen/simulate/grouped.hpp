#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include <boost/math/special_functions/erf.hpp>
#include <boost/random/geometric_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <lichen/core/random.hpp>
#include <lichen/data/groups.hpp>
#include <lichen/linalg/matrix.hpp>

// Features in correlated groups, as in Ish-Horowicz (2022, chapter 4, section 6).

namespace lichen {

/// Simulated features and their groups.
struct GroupedFeatures {
  /// A row for each sample.
  Matrix x{};
  /// Each group is a range of consecutive columns.
  Groups groups{};
};

namespace detail {

template <Double Scalar>
GroupedFeatures allocate_grouped_features(Index sample_count, const Indices& sizes) {
  require(sample_count > 0, DiagnosticCode::out_of_range, "sample_count",
          "`sample_count` is {}, expected at least 1", sample_count);
  Indices codes;
  for (Index g = 0; g < std::ssize(sizes); ++g) codes.insert(codes.end(), sizes[g], g);
  return {allocate_pairwise<Scalar>(sample_count, std::ssize(codes)), Groups::from_labels(Labels(codes))};
}

}  // namespace detail

/// The options of draw_genotypes.
struct GenotypeOptions {
  /// The mean number of SNPs in a gene. The sizes are geometric.
  double gene_size = 6;
  /// The correlation of the latent normals of adjacent SNPs within a gene.
  double linkage = 0.9;
  /// The same correlation between the last SNP of a gene and the first of the next.
  double linkage_between = 0.3;
  Seed seed = default_seed;
};

/// Minor allele counts, grouped by gene. Each of a sample's two haplotypes is an autoregressive normal
/// series, thresholded at minor allele frequencies from 0.12 to 0.5, so that a SNP's variance is above 0.2.
template <Double Scalar = double>
GroupedFeatures draw_genotypes(Index sample_count, Index gene_count, const GenotypeOptions& options = {}) {
  require_between("gene_count", gene_count, 1, 1'000'000);
  require_between("gene_size", options.gene_size, 1.001, 10'000);
  require_between("linkage", options.linkage, 0, 1);
  require_between("linkage_between", options.linkage_between, 0, 1);
  RandomStream random(options.seed, "genotypes");
  Indices sizes(gene_count);
  for (Index& size : sizes)
    size = 1 + boost::random::geometric_distribution<Index, Scalar>(1 / options.gene_size)(random);
  GroupedFeatures data = detail::allocate_grouped_features<Scalar>(sample_count, sizes);
  BasicMatrix<Scalar>& x = data.x;
  x.setZero();
  std::vector<double> latent(2 * sample_count);
  for (const Indices& members : data.groups.members) {
    for (const Index j : members) {
      const double correlation = j == 0 ? 0 : (j == members[0] ? options.linkage_between : options.linkage);
      const double innovation_sd = std::sqrt(1 - correlation * correlation);
      const Scalar frequency = 0.12 + 0.38 * random.uniform();
      // The standard normal quantile of `frequency`.
      const double threshold = -boost::math::erfc_inv(2 * frequency) * std::numbers::sqrt2;
      for (Index h = 0; h < 2 * sample_count; ++h) {
        latent[h] =
            correlation * latent[h] + innovation_sd * boost::random::normal_distribution<Scalar>()(random);
        x(h / 2, j) += latent[h] < threshold ? 1 : 0;
      }
    }
  }
  return data;
}

}  // namespace lichen
