#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lichen/data/dataset.hpp>
#include <lichen/kernel/abundance.hpp>
#include <lichen/kernel/ard.hpp>
#include <lichen/kernel/combination.hpp>
#include <lichen/kernel/community.hpp>
#include <lichen/kernel/linear.hpp>
#include <lichen/kernel/stationary.hpp>
#include <lichen/kernel/unifrac_clipped.hpp>

// Kernels by name.

namespace lichen {

/// Names such as "rbf", "spectrum:20", "linear+rbf", or "string" for the grid of string kernels.
using KernelNames = std::vector<std::string>;

/// The names in their canonical spelling and without duplicates, with "string" replaced by its grid.
inline KernelNames expand_kernel_names(const KernelNames& names) {
  KernelNames expanded;
  const auto add_name = [&](const std::string& name) {
    if (!std::ranges::contains(expanded, name)) expanded.push_back(name);
  };
  for (const std::string& name : names) {
    if (name == "string") {
      for (const StringKernel& kernel : make_string_kernel_grid()) add_name(format_kernel_name(kernel));
    } else {
      const std::optional<StringKernel> kernel = parse_string_kernel(name);
      add_name(kernel ? format_kernel_name(*kernel) : name);
    }
  }
  return expanded;
}

/// A model needs a positive semi-definite kernel. A permutation test takes any symmetric one.
enum class KernelUse { model, test };

/// Whether `name` is that of a UniFrac kernel.
inline bool is_unifrac(std::string_view name) { return name == "unifrac" || name == "weighted-unifrac"; }

namespace detail {

/// The length of the longest run of unambiguous residues.
inline Index find_max_word_length(const Sequences& sequences) {
  const ResidueCodes codes(sequences.alphabet());
  Index max_length = 0;
  for (const std::string& text : sequences.texts()) {
    Index length = 0;
    for (const char residue : text) {
      length = codes(residue) == ResidueCodes::ambiguous ? 0 : length + 1;
      max_length = std::max(max_length, length);
    }
  }
  return max_length;
}

/// Whether a branch of positive length leads to a feature of the study.
inline bool has_branch_lengths(const Study& study) {
  const Ids features = study.feature_ids();
  const IdIndex index(features, "feature");
  const std::vector<double> distances = study.tree->root_distances();
  return std::ranges::any_of(study.tree->tips(), [&](Index tip) {
    return distances[tip] > 0 && index.contains(study.tree->label(tip));
  });
}

/// Why the tables are not abundances, as the end of a sentence. Empty if every sample has reads in each
/// table, and no negative value.
inline std::string describe_invalid_abundances(const Study& study) {
  for (const FeatureTable& table : study.tables) {
    for (Index i = 0; i < table.values().rows(); ++i) {
      const SparseRow row = get_row_entries(table.values(), i);
      const double min_value = row.size() > 0 ? std::ranges::min(row.values) : 0;
      if (min_value > 0) continue;
      return std::format("sample '{}' has {}", table.sample_ids()[i],
                         min_value < 0 ? std::format("the value {:g}", min_value) : "no reads");
    }
  }
  return {};
}

inline bool has_valid_abundances(const Study& study) { return describe_invalid_abundances(study).empty(); }

/// Kernels that are zero for every sample, and the cause.
struct DegenerateKernels {
  KernelNames names{};
  std::string cause{};
};

/// The string kernels among `names` that count no k-mer of `sequences`.
template <Deferred = void>
DegenerateKernels find_degenerate_string_kernels(const KernelNames& names, const Sequences& sequences) {
  const Index max_length = find_max_word_length(sequences);
  DegenerateKernels degenerate{
      .cause = std::format("no sequence has a valid k-mer: the longest run of unambiguous residues is {}",
                           max_length)};
  for (const std::string& name : names) {
    const std::optional<StringKernel> kernel = parse_string_kernel(name);
    if (kernel && std::visit([](const auto& alternative) { return alternative.k; }, *kernel) > max_length)
      degenerate.names.push_back(name);
  }
  return degenerate;
}

/// Parses kernel names for one data set. Its string kernels share one copy of the sequences.
template <Double Scalar>
class KernelBinder {
 public:
  KernelBinder(const Dataset& data, KernelUse use, Notices* notices)
      : data_(&data), use_(use), notices_(notices) {}

  BasicBoundKernel<Scalar> bind_kernel(const std::string& name) {
    require(name.size() <= max_name_length, DiagnosticCode::limit_exceeded, "kernel",
            "a kernel name has {} characters, expected at most {}", name.size(), max_name_length);
    if (const std::size_t plus = name.rfind('+'); plus != std::string::npos)
      return {BasicKernelSum<Scalar>{bind_operand(name.substr(0, plus)), bind_operand(name.substr(plus + 1))},
              data_->x};
    if (const std::size_t times = name.rfind('*'); times != std::string::npos)
      return {BasicKernelProduct<Scalar>{bind_operand(name.substr(0, times)),
                                         bind_operand(name.substr(times + 1))},
              data_->x};
    if (const std::optional<StringKernel> kernel = parse_string_kernel(name)) {
      return {BasicAbundanceKernel<Scalar>(*kernel, get_sequences()), data_->x};
    }
    if (is_unifrac(name)) return bind_unifrac(name);
    if (is_community_kernel(name)) return bind_community_kernel(name);
    return {make_feature_kernel(name), data_->x};
  }

  /// Throws if `name` is a string kernel that counts no k-mer, or is "string" and all of the grid are.
  void require_valid_kmers(const std::string& name) {
    if (name != "string" && !parse_string_kernel(name)) return;
    const KernelNames names = expand_kernel_names({name});
    const DegenerateKernels degenerate = find_degenerate_string_kernels(names, *get_sequences());
    require(degenerate.names.size() < names.size(), DiagnosticCode::degenerate_kernel, "sequences",
            "kernel '{}' is zero for every sample, because {}", name, degenerate.cause);
  }

 private:
  static constexpr std::size_t max_name_length = 1000;

  const std::shared_ptr<const Sequences>& get_sequences() {
    if (!sequences_) sequences_ = std::make_shared<const Sequences>(data_->study.sequences());
    return sequences_;
  }

  /// The operands of a sum or product all read the transformed table.
  BasicAnyKernel<Scalar> bind_operand(std::string name) {
    std::erase(name, ' ');
    if (name != "string") require_valid_kmers(name);
    require(!is_community_kernel(name), DiagnosticCode::incompatible_options, "kernel",
            "kernel '{}' has its own transform, so it cannot be in a sum or product", name);
    const BasicBoundKernel<Scalar> bound = bind_kernel(name);
    require(bound.x.cols() == data_->x.cols(), DiagnosticCode::incompatible_options, "kernel",
            "kernel '{}' reads {} of {} features: it can be in a sum or product only if the tree covers "
            "every table",
            name, bound.x.cols(), data_->x.cols());
    return bound.kernel;
  }

  /// UniFrac needs the zeros that log-ratios lose, and is invariant to scaling, so log1p is its only
  /// transform.
  [[nodiscard]] BasicBoundKernel<Scalar> bind_unifrac(std::string_view name) const {
    using Samples = BasicSampleMatrix<Scalar>;
    const FeatureTable table = data_->study.tree_table();
    const BasicSparseMatrix<Scalar>& abundances = table.values();
    require_abundances(abundances, table.sample_ids(), table.feature_ids());
    const BasicUniFrac<Scalar> unifrac(
        *data_->study.tree, table.feature_ids(),
        name == "unifrac" ? UniFracMetric::unweighted : UniFracMetric::weighted_normalized);
    const Samples x =
        data_->transform == Transform::log1p ? Samples(log1p_abundance(abundances)) : Samples(abundances);
    if (use_ == KernelUse::test) return {BasicUnclippedUniFracKernel<Scalar>(unifrac), x};
    const BasicUniFracKernel<Scalar> kernel = BasicUniFracKernel<Scalar>(unifrac).adapted_to(x);
    if (notices_ != nullptr) {
      add_notice(*notices_, DiagnosticCode::eigenvalues_clipped, "kernel",
                 "Set the negative eigenvalues of kernel '{}' to 0. They were {:g}% of the sum of all "
                 "absolute eigenvalues.",
                 name, std::round(1e4 * kernel.clipped_share()) / 100);
    }
    return {kernel, x};
  }

  /// Each table is transformed separately, whatever the transform of the dataset.
  [[nodiscard]] BasicBoundKernel<Scalar> bind_community_kernel(const std::string& name) const {
    require(use_ == KernelUse::test, DiagnosticCode::incompatible_options, "kernel",
            "kernel '{}' is for the kernel test only. For a model, use linear or rbf with a `transform`",
            name);
    const Study& study = data_->study;
    const std::string reason = describe_invalid_abundances(study);
    require(reason.empty(), DiagnosticCode::invalid_value, "kernel",
            "kernel '{}' requires counts or proportions, and {}", name, reason);
    BasicSampleMatrix<Scalar> x = transform_for_kernel<Scalar>(name, study.tables[0].values());
    for (std::size_t t = 1; t < study.tables.size(); ++t)
      x = join_features<Scalar>(x, transform_for_kernel<Scalar>(name, study.tables[t].values()));
    return {make_community_kernel<Scalar>(name, x.cols()), x};
  }

  /// A kernel that needs neither sequences nor a tree.
  static BasicAnyKernel<Scalar> make_feature_kernel(std::string_view name) {
    for (const BasicAnyKernel<Scalar>& kernel : std::initializer_list<BasicAnyKernel<Scalar>>{
             BasicLinearKernel<Scalar>{}, BasicRbfKernel<Scalar>{}, BasicMatern12Kernel<Scalar>{},
             BasicMatern32Kernel<Scalar>{}, BasicMatern52Kernel<Scalar>{}, BasicRbfArdKernel<Scalar>{},
             BasicMatern12ArdKernel<Scalar>{}, BasicMatern32ArdKernel<Scalar>{},
             BasicMatern52ArdKernel<Scalar>{}}) {
      if (kernel.name() == name) return kernel;
    }
    throw_input_error(
        DiagnosticCode::unknown_name, "kernel",
        "unknown kernel '{}': choose from string, spectrum:K, mismatch:K:M, gappy:K:G, linear, rbf, "
        "matern12, matern32, matern52 (those four also with -ard), unifrac and weighted-unifrac, or "
        "combine any but string with + and *. Tests also take bray-curtis, jaccard, aitchison and rank",
        name);
  }

  const Dataset* data_;
  KernelUse use_;
  Notices* notices_;
  std::shared_ptr<const Sequences> sequences_;
};

}  // namespace detail

/// The expanded `names` without the kernels that the study's sequences or tree make zero for every sample,
/// with a notice for each cause. It is for default kernels: bind_kernels() throws for such a kernel.
template <detail::Deferred = void>
KernelNames drop_degenerate_kernels(const KernelNames& names, const Study& study, Notices& notices) {
  KernelNames usable = expand_kernel_names(names);
  const auto drop_kernels = [&](const detail::DegenerateKernels& degenerate, std::string_view parameter) {
    if (degenerate.names.empty()) return;
    add_notice(notices, DiagnosticCode::degenerate_kernel, parameter, "Skipped {} ({}), because {}.",
               format_count(std::ssize(degenerate.names), "kernel"), format_quoted_list(degenerate.names, 2),
               degenerate.cause);
    std::erase_if(usable,
                  [&](const std::string& name) { return std::ranges::contains(degenerate.names, name); });
  };
  if (study.all_sequences)
    drop_kernels(detail::find_degenerate_string_kernels(usable, study.sequences()), "sequences");
  if (study.tree && !detail::has_branch_lengths(study)) {
    KernelNames unifrac_names = usable;
    std::erase_if(unifrac_names, [](const std::string& name) { return !is_unifrac(name); });
    drop_kernels({unifrac_names, "all branches of `tree` above the table's features have length 0"}, "tree");
  }
  return usable;
}

/// The recipe of the samples that bind_kernels() gives the kernel of this name.
inline Recipe recipe_for_kernel(std::string_view name, const Dataset& data) {
  Recipe recipe = data.recipe;
  if (!is_unifrac(name)) return recipe;
  if (recipe.transform != Transform::log1p) recipe.transform = Transform::none;
  recipe.are_abundances = true;
  for (TableRecipe& table : recipe.tables) table.is_read = false;
  for (const Index t : data.study.find_tables_in_tree()) recipe.tables[t].is_read = true;
  return recipe;
}

/// The named kernels, each with the transform of the data that it reads. Clipping of negative eigenvalues is
/// reported in `notices`. In a name such as "linear+rbf*spectrum:8", products take precedence.
template <Double Scalar = double>
std::vector<BasicBoundKernel<Scalar>> bind_kernels(const KernelNames& names, const Dataset& data,
                                                   KernelUse use = KernelUse::model,
                                                   Notices* notices = nullptr) {
  detail::KernelBinder<Scalar> binder(data, use, notices);
  for (const std::string& name : names) binder.require_valid_kmers(name);
  std::vector<BasicBoundKernel<Scalar>> kernels;
  for (const std::string& name : expand_kernel_names(names)) kernels.push_back(binder.bind_kernel(name));
  return kernels;
}

}  // namespace lichen
