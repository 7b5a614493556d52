#pragma once

#include <string>
#include <tuple>

#include <lichen/ensemble/ensemble.hpp>
#include <lichen/saved/forest.hpp>

namespace lichen::detail {

template <>
struct SavedForm<ensemble::View> : SavedByName<ensemble::view_names> {};

template <>
struct SavedForm<ensemble::Block> {
  using T = ensemble::Block;
  static auto fields() {
    return std::tuple(Field{"membership", &T::membership}, Field{"centres", &T::centres},
                      Field{"scales", &T::scales}, Field{"distributions", &T::distributions},
                      Field{"pseudocount", &T::pseudocount});
  }
  static void check(const T& block) {
    require_size("model", "distributions", block.distributions.rows(), block.size());
    require_size("model", "distribution bins", block.distributions.cols(), abundance_bin_count);
    for (const Index count : {std::ssize(block.centres), std::ssize(block.scales)})
      require_size("model", "centres and scales", count, block.has_abundances() ? 0 : block.size());
    require(block.pseudocount > 0 &&
                std::ranges::all_of(block.scales, [](double scale) { return scale > 0; }) &&
                std::ranges::all_of(block.centres, [](double centre) { return std::isfinite(centre); }),
            DiagnosticCode::out_of_range, "model",
            "a block is invalid, expected a positive pseudocount, positive scales and finite centres");
  }
};

template <>
struct SavedForm<ensemble::LinearMember> {
  using T = ensemble::LinearMember;
  static auto fields() {
    return std::tuple(Field{"block", &T::block}, Field{"view", &T::view}, Field{"scales", &T::scales},
                      Field{"weights", &T::weights}, Field{"intercepts", &T::intercepts});
  }
};

template <>
struct SavedForm<ensemble::Link> {
  using T = ensemble::Link;
  static auto fields() {
    return std::tuple(Field{"steepness", &T::steepness}, Field{"centre", &T::centre},
                      Field{"scale", &T::scale}, Field{"offset", &T::offset});
  }
};

template <>
struct SavedForm<ensemble::Calibration> {
  using T = ensemble::Calibration;
  static auto fields() {
    return std::tuple(Field{"slope", &T::slope}, Field{"intercepts", &T::intercepts}, Field{"sd", &T::sd});
  }
};

template <Double Scalar>
struct SavedForm<BasicEnsembleFit<Scalar>> {
  using T = BasicEnsembleFit<Scalar>;
  static std::string kind() { return "ensemble"; }
  static auto fields() {
    return std::tuple(Field{"class_count", &T::class_count}, Field{"blocks", &T::blocks},
                      Field{"linear_members", &T::linear_members}, Field{"tree_members", &T::tree_members},
                      Field{"member_names", &T::member_names}, Field{"links", &T::links},
                      Field{"weights", &T::weights}, Field{"calibration", &T::calibration});
  }
  static void check(const T& fit) {
    require(fit.blocks.size() >= 2 && (fit.class_count == 0 || fit.class_count >= 2),
            DiagnosticCode::malformed_file, "model",
            "the ensemble has {} blocks and {} classes, expected at least 2 of each, or 0 classes",
            fit.blocks.size(), fit.class_count);
    const Index output_count = fit.class_count > 2 ? fit.class_count : 1;
    require_size("model", "intercepts", std::ssize(fit.calibration.intercepts), output_count);
    for (const ensemble::Block& block : fit.blocks)
      require_size("model", "columns", block.membership.rows(), fit.features());
    for (const Index count : {std::ssize(fit.member_names), std::ssize(fit.links), std::ssize(fit.weights)})
      require_size("model", "members", count, std::ssize(fit.linear_members) + std::ssize(fit.tree_members));
    const Index covariate_count = fit.blocks[ensemble::covariate_block].size();
    for (const ensemble::LinearMember& member : fit.linear_members) {
      require_between("model", member.block, 0, std::ssize(fit.blocks) - 1);
      require_size("model", "scales", std::ssize(member.scales),
                   fit.blocks[member.block].size() + covariate_count);
      require_shape("the weight matrix", member.weights, std::ssize(member.scales), output_count);
      require_size("model", "intercepts", std::ssize(member.intercepts), output_count);
    }
    for (const BasicForestFit<Scalar>& member : fit.tree_members) {
      require_size("model", "tree outputs", member.output_count(), output_count);
      require_size("model", "tree inputs", member.features(),
                   3 * fit.blocks[ensemble::feature_block].size() + covariate_count);
    }
  }
};

}  // namespace lichen::detail
