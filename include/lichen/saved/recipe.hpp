#pragma once

#include <tuple>

#include <lichen/data/recipe.hpp>
#include <lichen/saved/matrices.hpp>

namespace lichen::detail {

template <>
struct SavedForm<Rank> : SavedByName<rank_names> {};

template <>
struct SavedForm<Transform> : SavedByName<transform_names> {};

template <>
struct SavedForm<ValueScale> : SavedByName<value_scale_names> {};

template <>
struct SavedForm<DepthCap> {
  using T = DepthCap;
  static auto fields() {
    return std::tuple(Field{"max_depth", &T::max_depth}, Field{"min_count", &T::min_count},
                      Field{"scale", &T::scale});
  }
};

template <>
struct SavedForm<TableRecipe> {
  using T = TableRecipe;
  static auto fields() {
    return std::tuple(Field{"features", &T::features}, Field{"lineages", &T::lineages},
                      Field{"members", &T::members}, Field{"least_share", &T::min_retained_fraction},
                      Field{"depth", &T::depth}, Field{"holds_counts", &T::has_integer_counts},
                      Field{"largest_sum", &T::max_sample_total}, Field{"unit", &T::unit},
                      Field{"is_read", &T::is_read}, Field{"depth_cap", &T::depth_cap, true},
                      Field{"sequence_digests", &T::sequence_digests, true},
                      Field{"feature_lineages", &T::feature_lineages, true},
                      Field{"distributions", &T::distributions, true});
  }
};

template <>
struct SavedForm<CovariateRecipe> {
  using T = CovariateRecipe;
  static auto fields() { return std::tuple(Field{"name", &T::name}, Field{"levels", &T::levels}); }
};

template <>
struct SavedForm<Recipe> {
  using T = Recipe;
  static auto fields() {
    return std::tuple(Field{"tables", &T::tables}, Field{"rank", &T::rank}, Field{"transform", &T::transform},
                      Field{"are_abundances", &T::are_abundances}, Field{"seed", &T::seed},
                      Field{"covariates", &T::covariates}, Field{"adjustments", &T::adjustments},
                      Field{"targets", &T::targets}, Field{"classes", &T::classes});
  }
  static void check(const Recipe& recipe) { recipe.check(); }
};

}  // namespace lichen::detail
