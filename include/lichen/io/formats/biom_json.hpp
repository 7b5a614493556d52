#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <format>
#include <istream>
#include <span>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <lichen/io/byte_stream.hpp>
#include <lichen/io/formats/biom_data.hpp>

namespace lichen::detail {

/// A handler for nlohmann's SAX parser that builds a table from BIOM 1.0 without loading the document.
template <Double Scalar>
class BiomJsonHandler {
 public:
  static constexpr std::size_t max_nesting_depth = 64;

  // The SAX interface prescribes the names from here to parse_error.

  bool start_object(std::size_t /*size*/) { return enter_container(true); }
  bool start_array(std::size_t /*size*/) { return enter_container(false); }
  bool end_object() { return leave_container(); }
  bool end_array() { return leave_container(); }

  bool key(std::string& name) {
    keys_.back() = name;
    if (keys_.size() > 1) return true;
    const auto index = std::find(field_names.begin(), field_names.end(), name) - field_names.begin();
    field_ = static_cast<Field>(index);
    require(field_ == Field::other || !std::exchange(has_field_[index], true), DiagnosticCode::duplicate_name,
            "path", "the BIOM table has two fields named '{}'. Export it again", name);
    return true;
  }

  bool number_integer(std::int64_t value) { return handle_integer(value); }
  bool number_unsigned(std::uint64_t value) { return handle_integer(value); }
  bool number_float(double value, const std::string& text) {
    return handle_number(value) || handle_text(text);
  }
  bool string(std::string& text) { return handle_text(text); }
  bool null() { return handle_text(""); }
  bool boolean(bool /*value*/) { return handle_text(""); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return handle_text(""); }

  [[noreturn]] static bool parse_error(std::size_t offset, const std::string& /*token*/,
                                       const nlohmann::json::exception& /*error*/) {
    throw_input_error(
        DiagnosticCode::corrupt_file, "path",
        "invalid JSON at byte {}. If the file is a BIOM table, it is truncated. Export it again", offset);
  }

  StoredTable<Scalar> build_table() && {
    for (std::size_t i = 0; i < field_names.size(); ++i) {
      require(has_field_[i], DiagnosticCode::wrong_file_type, "path",
              "the JSON file is not a BIOM table: it has no field '{}'", field_names[i]);
    }
    require_biom_ids(table_.row_ids, "feature");
    require_biom_ids(table_.column_ids, "sample");
    const std::vector<Scalar> actual_shape{static_cast<Scalar>(table_.row_ids.size()),
                                           static_cast<Scalar>(table_.column_ids.size())};
    require(shape_ == actual_shape, DiagnosticCode::size_mismatch, "path",
            "the BIOM table lists {} rows and {} columns, but its 'shape' is {}. Export it again",
            table_.row_ids.size(), table_.column_ids.size(),
            shape_.size() == 2 ? std::format("{} x {}", shape_[0], shape_[1]) : "not a pair of numbers");
    const std::string matrix_type = to_lower_case(matrix_type_);
    require(matrix_type == "sparse" || matrix_type == "dense", DiagnosticCode::unsupported_format, "path",
            "the BIOM table's 'matrix_type' is '{}', expected 'sparse' or 'dense'. Export it again",
            matrix_type_);
    matrix_type == "sparse" ? data_.move_sparse_to(table_) : data_.move_dense_to(table_);
    for (Annotation& field : fields_) field.cells.resize(table_.row_ids.size());
    table_.lineages = select_lineages(fields_, LineageEvidence::name).texts;
    return std::move(table_);
  }

 private:
  enum class Field { data, rows, columns, shape, matrix_type, other };
  static constexpr std::array<std::string_view, 5> field_names{"data", "rows", "columns", "shape",
                                                               "matrix_type"};

  [[nodiscard]] bool is_in_axis() const { return field_ == Field::rows || field_ == Field::columns; }
  Ids& get_axis_ids() { return field_ == Field::rows ? table_.row_ids : table_.column_ids; }

  [[noreturn]] static void throw_invalid_data() {
    throw_input_error(DiagnosticCode::invalid_number, "path",
                      "the BIOM table's 'data' must be lists of numbers. Export it again, with 0 where "
                      "nothing was counted");
  }

  bool enter_container(bool is_object) {
    keys_.emplace_back();
    require(keys_.size() <= max_nesting_depth, DiagnosticCode::limit_exceeded, "path",
            "the JSON nesting exceeds the limit of {} levels. Check that this is the right file",
            max_nesting_depth);
    if (field_ == Field::data && (is_object || keys_.size() > 3)) throw_invalid_data();
    if (is_in_axis() && keys_.size() == 3) {
      get_axis_ids().emplace_back();
      require_table_capacity(0, std::ssize(get_axis_ids()));
    }
    return true;
  }

  bool leave_container() {
    if (field_ == Field::data && keys_.size() == 3) {
      data_.add_list(list_);
      list_.clear();
    }
    keys_.pop_back();
    return true;
  }

  template <std::integral Integer>
  bool handle_integer(Integer value) {
    return handle_number(static_cast<Scalar>(value)) || handle_text(std::to_string(value));
  }

  /// Returns whether `value` belongs to "data". Any other number may be an ID, and is also handled as text.
  bool handle_number(Scalar value) {
    if (field_ == Field::data && keys_.size() == 3) {
      if (list_.size() == list_.capacity()) require_table_capacity(2 * std::ssize(list_), 0);
      list_.push_back(value);
      return true;
    }
    if (field_ == Field::shape && shape_.size() < 3) shape_.push_back(value);
    return false;
  }

  /// R may wrap any scalar in a list, so text is accepted at any depth below its key.
  bool handle_text(const std::string& text) {
    if (field_ == Field::data) throw_invalid_data();
    if (field_ == Field::matrix_type) matrix_type_ = text;
    if (!is_in_axis() || keys_.size() < 3) return true;
    if (keys_[2] == "id") get_axis_ids().back() = text;
    if (field_ == Field::rows && keys_[2] == "metadata" && keys_.size() > 3) handle_feature_metadata(text);
    return true;
  }

  /// The biom package and mothur write a list or a string under "taxonomy". R's biomformat writes the bare
  /// list, or one field per rank.
  void handle_feature_metadata(const std::string& text) {
    const bool is_nested = keys_.size() > 4 && !keys_[4].empty() && keys_[3] == "taxonomy";
    const std::string_view name = keys_[3].empty() ? std::string_view("taxonomy") : keys_[is_nested ? 4 : 3];
    auto field = std::ranges::find(fields_, name, &Annotation::name);
    if (field == fields_.end()) {
      if (!is_taxonomy_header(name) || std::ssize(fields_) == max_biom_field_count) return;
      field = fields_.insert(field, {std::string(name)});
    }
    field->cells.resize(table_.row_ids.size());
    std::string& cell = field->cells.back();
    cell.append(cell.empty() ? "" : ";").append(text.empty() ? "NA" : text);
  }

  /// The current key of each open object, and an empty string for each open array.
  std::vector<std::string> keys_;
  Field field_ = Field::other;
  std::array<bool, field_names.size()> has_field_{};
  std::vector<Scalar> list_;
  std::vector<Scalar> shape_;
  std::string matrix_type_;
  BiomData<Scalar> data_;
  std::vector<Annotation> fields_;
  StoredTable<Scalar> table_{.orientation = Rows::features};
};

/// Adapts JSON text to std::istream. Python writes NaN and Infinity, which are not JSON, so they become empty
/// lists: metadata ignores those, and data rejects them.
class ByteStreamBuffer : public std::streambuf {
 public:
  explicit ByteStreamBuffer(ByteStream& input) : input_(&input) {}

 private:
  int_type underflow() override {
    std::size_t count = input_->read(std::span(block_).first(block_.size() - max_word_size));
    // A block must not end inside a word.
    while (count > 0 && count < block_.size() && std::string_view("-NaInfity").contains(block_[count - 1]) &&
           input_->read(std::span(block_).subspan(count, 1)) > 0) {
      ++count;
    }
    replace_non_finite({block_.data(), count});
    setg(block_.data(), block_.data(), block_.data() + count);
    return count > 0 ? traits_type::to_int_type(block_[0]) : traits_type::eof();
  }

  void replace_non_finite(std::string_view text) {
    if (!is_in_string_ && !text.contains('"') && !text.contains('N') && !text.contains('I')) return;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (std::exchange(is_escaped_, false)) continue;
      is_escaped_ = is_in_string_ && text[i] == '\\';
      is_in_string_ = is_in_string_ != (text[i] == '"');
      if (is_in_string_ || (text[i] != 'N' && text[i] != 'I' && text[i] != '-')) continue;
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.substr(i).starts_with(word)) std::format_to(&block_[i], "{:{}}", "[]", word.size());
      }
    }
  }

  static constexpr std::size_t max_word_size = 16;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  ByteStream* input_;
  std::string block_ = std::string(std::size_t{1} << 16, '\0');
};

template <Double Scalar = double>
StoredTable<Scalar> read_biom_json(ByteStream& input) {
  ByteStreamBuffer buffer(input);
  std::istream stream(&buffer);
  BiomJsonHandler<Scalar> handler;
  nlohmann::json::sax_parse(stream, &handler);
  return std::move(handler).build_table();
}

}  // namespace lichen::detail
