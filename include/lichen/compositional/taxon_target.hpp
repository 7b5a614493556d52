#pragma once

#include <lichen/linalg/matrix.hpp>

namespace lichen::detail::compositional {

/// The conditional posterior of one response's taxa. With G the Gram matrix of the taxa, their effects theta
/// have the log likelihood h'theta - precision theta'G theta / 2.
template <Double Scalar>
struct TaxonTarget {
  /// h.
  BasicVector<Scalar> linear_terms{};
  /// Each taxon's prior log odds of inclusion.
  BasicVector<Scalar> prior_logits{};
  double precision = 1;
  double slab_precision = 1;
  double log_slab_precision = 0;
};

}  // namespace lichen::detail::compositional
