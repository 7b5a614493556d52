#pragma once

#include <format>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lichen {

/// The kind of an error or a notice. Unlike the message, it is stable, so programs may branch on it.
enum class DiagnosticCode {
  // Arguments.
  invalid_value,         ///< A value that no more specific code describes.
  out_of_range,          ///< A number outside its allowed interval.
  not_finite,            ///< NaN or infinity.
  negative_value,        ///< A negative count, abundance or length.
  size_mismatch,         ///< Dimensions that disagree.
  empty_input,           ///< No samples, features or other items.
  unknown_name,          ///< A column, kernel or other name that does not exist.
  duplicate_name,        ///< An ID or name that occurs more than once.
  missing_input,         ///< A required file, column or option is absent.
  missing_value,         ///< A required cell is missing.
  incompatible_options,  ///< Options that cannot be combined.
  limit_exceeded,        ///< Input above a documented limit.
  insufficient_memory,   ///< A job that exceeds the memory limit of the process.

  // Study designs.
  wrong_trait_type,   ///< Classes where a number is required, or the reverse.
  wrong_class_count,  ///< Too few or too many classes.
  constant_input,     ///< A trait, response or table without variation.
  too_few_samples,    ///< Too few samples or subjects, overall or in a class.
  confounded,         ///< Covariates or subjects determine the trait.

  // Files.
  unreadable_file,     ///< A file that cannot be opened.
  unsupported_format,  ///< A format, version or encoding that lichen does not read.
  malformed_file,      ///< A file that violates its format.
  corrupt_file,        ///< A truncated file or a checksum mismatch.
  ambiguous_input,     ///< Input with more than one plausible reading.
  unmatched_ids,       ///< IDs that do not join across inputs.

  // Readers and writers.
  unwritable_file,         ///< An output path that cannot be created or replaced.
  wrong_file_type,         ///< A file of another type than expected, such as FASTA in place of a table.
  unsupported_encoding,    ///< Text that is not UTF-8.
  formats_not_linked,      ///< A format that requires the CMake target `lichen::formats`.
  external_reference,      ///< An HDF5 link or dataset that refers to another file.
  unclosed_delimiter,      ///< A quote, parenthesis or comment that is not closed.
  ragged_row,              ///< A row with more or fewer cells than the header.
  invalid_number,          ///< Text that does not parse as the required number.
  missing_id,              ///< A row, column, record or tip without an ID.
  double_counted,          ///< A table that contains totals or nested ranks.
  missing_branch_length,   ///< Branches without a length.
  negative_branch_length,  ///< Negative branch lengths were set to 0.
  root_length_ignored,     ///< The length of the root's branch was ignored.
  annotations_excluded,    ///< Rows or columns of a table that describe the data were not read as data.
  ids_matched,          ///< Samples were joined by another column, or by IDs that differ in case or a suffix.
  values_recoded,       ///< Cells were read as missing values or proportions.
  orientation_assumed,  ///< The rows of a table were assumed to be features.

  // Joining a study.
  disjoint_ids,                    ///< Inputs that have no ID in common.
  shared_feature_ids,              ///< Several tables use the same feature ID.
  tables_stacked,                  ///< Tables of different samples were stacked by feature ID.
  conflicting_lineages,            ///< Taxonomies that disagree on a feature.
  rank_selected,                   ///< One rank was kept from a table that stacks several.
  sequences_reverse_complemented,  ///< Sequences on the minority strand were reverse-complemented.
  unrooted_tree,                   ///< The root has more than two children.
  table_not_in_tree,               ///< The tree does not cover one of the tables.
  features_unclassified,           ///< Features that no taxonomy lists.

  // Preprocessing.
  samples_dropped,       ///< Samples were excluded.
  samples_selected,      ///< Samples were selected by a condition on the metadata.
  features_dropped,      ///< Features were excluded.
  features_merged,       ///< Features were summed into taxa.
  rarefied,              ///< Samples were rarefied to one depth.
  depths_matched,        ///< Samples were thinned until depth did not depend on the trait.
  responses_winsorized,  ///< Extreme values of a response were replaced.
  responses_dropped,     ///< Columns of a response table were excluded.
  samples_rescaled,      ///< New samples were scaled, not rarefied, to the training depth.
  low_feature_coverage,  ///< Most reads of a new sample match no feature of the model.
  subjects_detected,     ///< A metadata column was selected as the subject IDs.
  identical_samples,     ///< Samples with equal values in every table count as one subject.
  trait_encoded,         ///< A trait of a few integers was read as numeric.
  input_unused,          ///< Merging by rank discarded the sequences.
  singleton_class,       ///< A class has one sample, which suggests a typing error.
  covariate_encoded,     ///< An integer covariate was encoded as categorical or as numeric.

  // Numerical methods.
  not_converged,      ///< An iterative method reached its iteration limit.
  numerical_failure,  ///< A factorisation or loss that is not finite.

  // Kernels and tests.
  eigenvalues_clipped,   ///< A kernel's negative eigenvalues were set to 0.
  degenerate_kernel,     ///< A kernel that the sequences or the tree make zero for every sample.
  pair_tests_skipped,    ///< Too many groups to test each pair.
  distances_unadjusted,  ///< Filters and the treatment of depth do not apply to given distances.

  // Models.
  collinear_columns,        ///< A column that is a linear combination of others.
  repeated_subjects,        ///< Several samples per subject in a model of independent samples.
  effects_span_tables,      ///< A sum-to-zero constraint applies across several tables.
  sequences_simulated,      ///< Absent sequences were evolved along the tree.
  too_few_negative_scores,  ///< Too few negative importance scores to estimate their null distribution.

  // Model files.
  unsupported_version,  ///< A model file of a newer format version.
  wrong_model_kind,     ///< A model file that contains another kind of model than requested.
  recipe_mismatch,      ///< A recipe that does not belong to the model.
  covariates_unused,    ///< The model predicts without the covariates of its recipe.

  // Analyses.
  analysis_skipped,            ///< An analysis or one of its steps does not apply to the study.
  degrees_of_freedom_reduced,  ///< Subjects or covariates leave fewer independent observations than samples.
  jitter_added,                ///< A covariance was regularised to factorise it.
  unreliable_score,            ///< An importance score does not suit the data.
  optimum_at_boundary,         ///< The best value of a tuning parameter is the last one tried.
};

/// The content of an InputError, or a notice that reports what an analysis excluded or changed.
struct Diagnostic {
  DiagnosticCode code = DiagnosticCode::invalid_value;
  /// The argument or option field concerned, such as `min_prevalence`.
  std::string parameter{};
  /// Parameter names stand in backticks, so that a front end can substitute its own spelling.
  std::string message{};

  /// The message.
  operator const std::string&() const { return message; }
  /// Compares all three fields.
  bool operator==(const Diagnostic&) const = default;
  /// Writes the message.
  friend std::ostream& operator<<(std::ostream& stream, const Diagnostic& diagnostic) {
    return stream << diagnostic.message;
  }
};

/// What was excluded or changed. The library returns notices and never prints.
using Notices = std::vector<Diagnostic>;

/// Appends a notice whose message is `std::format(message, arguments...)`.
template <std::formattable<char>... Arguments>
void add_notice(Notices& notices, DiagnosticCode code, std::string_view parameter,
                std::format_string<const Arguments&...> message, const Arguments&... arguments) {
  notices.push_back({code, std::string(parameter), std::format(message, arguments...)});
}

}  // namespace lichen
