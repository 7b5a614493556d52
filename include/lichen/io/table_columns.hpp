#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/io/annotations.hpp>
#include <lichen/io/cell_types.hpp>
#include <lichen/io/clades.hpp>
#include <lichen/io/delimited.hpp>
#include <lichen/io/known_ids.hpp>
#include <lichen/io/stored_table.hpp>

namespace lichen::detail {

/// MetaPhlAn's default, which also stands for the sample of any other profile that does not name it.
inline constexpr std::string_view unnamed_sample_id = "Metaphlan_Analysis";

/// Among NCBI's taxon IDs, 0 or NA stands for the unassigned reads. `kind` is that of the header of `ids`.
inline void rename_unassigned_taxon(Ids& ids, HeaderKind kind) {
  if (kind == HeaderKind::taxon_id && !std::ranges::contains(ids, "unclassified"))
    std::ranges::replace(ids, std::ranges::contains(ids, "0") ? "0" : "NA", "unclassified");
}

/// Decides which rows and columns of a delimited table are IDs, data and annotations.
///
/// A known sample or feature is data. Otherwise a column is an annotation if the metadata has a column of its
/// name, if classify_header knows it as a property of the rows, or if its cells are text.
class TableColumns {
 public:
  /// An `indexed_count` cell of mothur's compressed count table is "sample number,count". A `text` column is
  /// an annotation by the evidence of its first cells alone. A `constant` has one value in all rows.
  enum class Role { id, number, indexed_count, annotation, text, constant, unnamed, ignored };

  /// Consecutive columns with the same role.
  struct Run {
    Role role;
    Range columns;
  };

  /// Both arguments must outlive this object.
  TableColumns(const DelimitedFile& file, const KnownIds& known)
      : names_(file.header()),
        layout_(file.layout()),
        samples_(make_id_index(known.samples)),
        features_(make_id_index(known.features)) {
    kinds_.reserve(names_.size());
    for (const std::string& name : names_) kinds_.push_back(classify_header(name));
    id_column_ = find_id_column();
    // The header of the IDs may also describe the rest of the header row.
    const Index sample_column_count =
        std::ranges::count_if(names_, [&](const std::string& name) { return samples_.contains(name); });
    has_sample_rows_ = (sample_column_count == 0 && detect_orientation() == Rows::samples) ||
                       count_known_cells(layout_.first_rows, id_column_, samples_) > sample_column_count;
    is_profile_ = !has_sample_rows_ && std::ranges::count(kinds_, HeaderKind::profile_value) == 1;
    is_bar_plot_ = names_[id_column_] == "index" && are_clades(names_);
    for (const std::string& name : known.metadata_columns) {
      if (name.empty() || is_known(name) || parse_number(name)) continue;
      annotation_rows_.insert(name);
      metadata_columns_.insert(normalise_name(name));
    }
    find_text_rows();
    assign_roles();
  }

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  /// The IDs of the numeric columns.
  [[nodiscard]] const Ids& ids() const { return ids_; }
  [[nodiscard]] Index id_column() const { return id_column_; }
  [[nodiscard]] HeaderKind id_kind() const { return kinds_[id_column_]; }
  /// The names of the `ignored` columns that a user might take for data.
  [[nodiscard]] const Ids& ignored_names() const { return ignored_names_; }

  [[nodiscard]] bool is_annotation_row(std::string_view id) const {
    // Normalising every ID would slow the reading of long ones.
    constexpr std::size_t max_name_length = 24;
    if (annotation_rows_.contains(id)) return true;
    if (has_sample_rows_ || id.size() > max_name_length || is_known(id)) return false;
    const std::string name = normalise_name(id);
    return metadata_columns_.contains(name) || name == "label" || name == "class" || name == "phenotype";
  }

  /// The index in ids() of the sample with `number` in an `indexed_count` cell, or -1.
  [[nodiscard]] Index find_numbered_sample(Index number) const {
    if (sample_numbers_.empty()) return number > 0 && number <= std::ssize(ids_) ? number - 1 : -1;
    return sample_numbers_.contains(number) ? sample_numbers_.at(number) : -1;
  }

  /// What the rows represent, if the header determines it.
  [[nodiscard]] std::optional<Rows> detect_orientation() const {
    if (is_mothur_shared() || id_kind() == HeaderKind::sample_id) return Rows::samples;
    if (is_mothur_count_table() || is_profile_ || id_kind() == HeaderKind::feature_id ||
        id_kind() == HeaderKind::taxon_id)
      return Rows::features;
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is_known(std::string_view id) const {
    return samples_.contains(id) || features_.contains(id);
  }

  [[nodiscard]] bool is_mothur_shared() const {
    return names_.size() > 3 && names_[0] == "label" && names_[1] == "Group" && names_[2].starts_with("num");
  }

  [[nodiscard]] bool is_mothur_count_table() const {
    return names_.size() > 2 && names_[0] == "Representative_Sequence" && names_[1] == "total";
  }

  [[nodiscard]] bool starts_with_number(Index column) const {
    return !layout_.first_rows.empty() && is_number_cell(layout_.first_rows[0].get_cell(column));
  }

  /// The first column, unless it is empty, an annotation, a sample or the row numbers, and another has the
  /// IDs.
  [[nodiscard]] Index find_named_id_column() const {
    using enum HeaderKind;
    const std::vector<SplitRow>& rows = layout_.first_rows;
    if (is_mothur_shared()) return 1;
    if (is_id_header(names_[0]) || kinds_[0] == taxon_id || rows.empty()) return 0;
    const std::string_view first_cell = rows[0].get_cell(0);
    if (kinds_[0] == unknown && !first_cell.empty() && !starts_with_number(0)) return 0;
    const bool is_not_ids = names_[0].empty() || kinds_[0] != unknown || is_known(names_[0]);
    const Index named = find_header(names_, is_id_header);
    if (named < std::ssize(names_)) return is_not_ids || !starts_with_number(named) ? named : 0;
    if (!first_cell.empty() && !starts_with_number(0)) return 0;
    if (const Index taxa = std::ranges::find(kinds_, taxon_id) - kinds_.begin(); taxa < std::ssize(kinds_))
      return taxa;
    if (!is_not_ids || (names_[0].empty() && first_cell.size() > 1)) return 0;
    for (Index column = 1; column < std::ssize(names_); ++column) {
      if (!is_taxonomy_header(names_[column]) && is_text_column(rows, column) &&
          has_distinct_cells(rows, column))
        return column;
    }
    return 0;
  }

  /// The named column, unless none of its cells is a known ID and most cells of an annotation are.
  [[nodiscard]] Index find_id_column() const {
    const std::vector<SplitRow>& rows = layout_.first_rows;
    const auto count_known = [&](Index column) {
      return std::ranges::count_if(rows, [&](const SplitRow& row) { return is_known(row.get_cell(column)); });
    };
    const Index named = find_named_id_column();
    if (count_known(named) > 0) return named;
    for (Index column = 0; column < std::ssize(names_); ++column) {
      const bool may_be_ids = (column == 0 && names_[0].empty()) || kinds_[column] == HeaderKind::taxon_id ||
                              !starts_with_number(column);
      if (may_be_ids && 2 * count_known(column) > std::ssize(rows)) return column;
    }
    return named;
  }

  /// Rows of text between the header and the numbers, such as the class of each sample, are annotations.
  void find_text_rows() {
    const std::vector<SplitRow>& rows = layout_.first_rows;
    const auto has_number = [&](const SplitRow& row) {
      return std::any_of(row.cells.begin() + 1, row.cells.end(), is_number_cell);
    };
    const auto first_data_row = std::ranges::find_if(rows, has_number);
    for (auto row = rows.begin(); first_data_row != rows.end() && row != first_data_row; ++row) {
      const std::string_view id = row->get_cell(id_column_);
      if (!id.empty() && !is_known(id) &&
          2 * std::ranges::count_if(row->cells, is_text_cell) > row->width() + 1)
        annotation_rows_.emplace(id);
    }
  }

  /// Some tools write two columns per sample. Returns the sample of a column with the suffix at
  /// `suffix_index` in such a pair, or else an empty string. The first suffix marks the reads, counted once.
  [[nodiscard]] std::string_view find_paired_sample(Index column, std::size_t suffix_index) const {
    constexpr std::array<std::array<std::string_view, 2>, 2> pairs{{{"_num", "_frac"}, {"_lvl", "_all"}}};
    const std::string_view name = names_[column];
    for (const auto& suffixes : pairs) {
      if (!name.ends_with(suffixes[suffix_index])) continue;
      const std::string_view sample = name.substr(0, name.size() - suffixes[suffix_index].size());
      const std::string paired_name = std::string(sample).append(suffixes[1 - suffix_index]);
      if (names_[std::max<Index>(column - 1, 0)] == paired_name ||
          names_[std::min(column + 1, std::ssize(names_) - 1)] == paired_name)
        return sample;
    }
    return {};
  }

  [[nodiscard]] bool is_property(std::string_view name, HeaderKind kind) const {
    if (!metadata_columns_.empty() && metadata_columns_.contains(normalise_name(name))) return true;
    if (has_sample_rows_ && kind == HeaderKind::rank && matches_name(name, {"class"})) return true;
    // QIIME 2's bar plot appends the metadata to the clades.
    if (is_bar_plot_) return !is_clade(name) && !is_unassigned(name);
    const HeaderKind property = has_sample_rows_ ? HeaderKind::sample_property : HeaderKind::feature_property;
    if (kind == HeaderKind::weak_property) return std::ranges::contains(kinds_, property);
    return kind == property || (kind == HeaderKind::taxon_id && !has_sample_rows_);
  }

  [[nodiscard]] Role detect_role(Index column, std::string_view name, HeaderKind kind) const {
    using enum HeaderKind;
    if (column == id_column_) return Role::id;
    if (column == 0 && is_mothur_shared()) return Role::constant;
    if (is_mothur_count_table() && column == 1) return Role::ignored;
    if (is_mothur_count_table() && is_compressed()) return Role::indexed_count;
    // R and pandas write row numbers in an unnamed first column.
    if (name.empty()) return column == 0 ? Role::ignored : Role::unnamed;
    if (is_known(name) || (is_profile_ && kind == profile_value)) return Role::number;
    if (!has_sample_rows_ && !starts_with_number(column) &&
        (kind == lineage || kind == rank || kind == rank_label))
      return Role::annotation;
    if (is_profile_ || is_property(name, kind) || !find_paired_sample(column, 1).empty())
      return Role::ignored;
    if (kind != unknown && !starts_with_number(column)) return Role::annotation;
    return layout_.first_rows.size() > 1 && is_text_column(layout_.first_rows, column) ? Role::text
                                                                                       : Role::number;
  }

  void assign_roles() {
    Indices column_numbers;
    for (Index column = 0; column < std::ssize(names_); ++column) {
      const std::string_view sample = find_paired_sample(column, 0);
      const std::string_view name = sample.empty() ? names_[column] : sample;
      const Role role = detect_role(column, name, sample.empty() ? kinds_[column] : classify_header(name));
      const bool is_count = role == Role::number || role == Role::indexed_count;
      if (!is_count || runs_.empty() || runs_.back().role != role) runs_.push_back({role, {column, 0}});
      ++runs_.back().columns.size;
      if (role == Role::ignored && !name.empty()) ignored_names_.push_back(names_[column]);
      if (!is_count) continue;
      ids_.emplace_back(is_profile_ && kinds_[column] == HeaderKind::profile_value ? find_profile_sample_id()
                                                                                   : name);
      column_numbers.push_back(column + 1);
    }
    require_valid_ids(ids_, column_numbers, "column");
    if (is_compressed() && layout_.title_rows.size() > 1) read_sample_numbers(layout_.title_rows[1]);
  }

  [[nodiscard]] bool is_compressed() const {
    return !layout_.title_rows.empty() && layout_.title_rows[0].cells[0].starts_with("#Compressed Format");
  }

  /// `legend` has the cells "#1,A", "3,C" and so on.
  void read_sample_numbers(const SplitRow& legend) {
    const IdIndex index = make_id_index(ids_);
    for (std::string_view cell : legend.cells) {
      if (cell.starts_with('#')) cell.remove_prefix(1);
      if (const std::optional<Index> number = parse_number<Index>(cell.substr(0, cell.find(','))))
        sample_numbers_[*number] = index.find(cell.substr(cell.find(',') + 1));
    }
  }

  [[nodiscard]] std::string_view find_profile_sample_id() const {
    for (const SplitRow& title : layout_.title_rows) {
      if (is_sample_header(title.cells[0]) && !title.get_cell(1).empty()) return title.cells[1];
    }
    return unnamed_sample_id;
  }

  const std::vector<std::string>& names_;
  const TextLayout& layout_;
  IdIndex samples_;
  IdIndex features_;
  std::vector<HeaderKind> kinds_;
  Index id_column_ = 0;
  bool has_sample_rows_ = false;
  /// Whether the file describes one sample, with other numbers beside its abundances.
  bool is_profile_ = false;
  bool is_bar_plot_ = false;
  std::set<std::string, std::less<>> annotation_rows_;
  /// Normalised.
  std::set<std::string> metadata_columns_;
  std::map<Index, Index> sample_numbers_;
  std::vector<Run> runs_;
  Ids ids_;
  Ids ignored_names_;
};

}  // namespace lichen::detail
