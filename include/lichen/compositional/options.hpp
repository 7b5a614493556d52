#pragma once

#include <optional>

#include <lichen/core/error.hpp>
#include <lichen/core/random.hpp>

namespace lichen {

namespace detail::compositional {

inline constexpr Index warm_up_sweep_count = 5;
/// The stopping rule compares successive windows of this many sweeps.
inline constexpr Index window_sweep_count = 10;

}  // namespace detail::compositional

/// The prior and the iteration limits of a CompositionalRegression.
struct CompositionalOptions {
  /// The approximate prior mean of the number of covariates, and of taxa, linked to a response.
  double expected_link_count = 1;
  /// The number of response orders that are fitted and averaged.
  Index order_count = 4;
  /// The limit of coordinate ascent sweeps for one order.
  Index max_sweeps = 1000;
  /// With at most this many taxa, coordinate ascent enumerates all subsets instead of sampling them.
  Index max_enumerated_taxa = 7;
  /// The scans retained from each Gibbs chain; each order has two chains. 0 reports the variational fit.
  /// std::nullopt starts at 500, or 300 for one response, and doubles until the chains converge or reach the
  /// iteration limit.
  std::optional<Index> scan_count{};
  Seed seed = default_seed;

  /// Throws an InputError if a field is out of range.
  void check() const {
    require_between("expected_link_count", expected_link_count, 1e-3, 1e3);
    require_between("order_count", order_count, 1, 64);
    require_between("max_sweeps", max_sweeps,
                    detail::compositional::warm_up_sweep_count + detail::compositional::window_sweep_count,
                    1'000'000);
    require_between("max_enumerated_taxa", max_enumerated_taxa, 0, 20);
    require_between("scan_count", scan_count.value_or(0), 0, 100'000'000);
  }
};

}  // namespace lichen
