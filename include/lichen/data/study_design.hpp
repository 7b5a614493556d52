#pragma once

#include <string>
#include <variant>
#include <vector>

namespace lichen {

/// Selects the subjects that `detect_subjects` returns. Identical samples also count as one subject.
struct DetectSubjects {};

/// Treats all samples as independent, whatever columns the metadata has.
struct IndependentSamples {};

/// The metadata columns that an analysis uses.
struct StudyDesign {
  /// The column that is tested or predicted.
  std::string trait{};
  /// The columns to adjust for.
  std::vector<std::string> covariates{};
  /// How repeated measures are identified. A string names the column of subject IDs.
  std::variant<DetectSubjects, IndependentSamples, std::string> subjects{};
  /// The column that names each sample's cohort, or empty. It is adjusted for as a categorical covariate.
  std::string cohort{};
  /// A column such as time, or empty. Tests then ask whether the effect of the trait depends on it, and other
  /// analyses throw `incompatible_options`.
  std::string interaction{};
  /// Conditions that every analysed sample meets, such as "age<30". See select_where.
  std::vector<std::string> where{};

  /// The column that `subjects` names, or an empty string if it names none.
  [[nodiscard]] std::string get_subject_column() const {
    const std::string* column = std::get_if<std::string>(&subjects);
    return column != nullptr ? *column : std::string();
  }

  /// In a resolved design with subjects, what one subject is: "'cage'" or "set of identical samples".
  [[nodiscard]] std::string describe_subjects() const {
    const std::string* column = std::get_if<std::string>(&subjects);
    return column != nullptr ? '\'' + *column + '\'' : std::string("set of identical samples");
  }
};

}  // namespace lichen
