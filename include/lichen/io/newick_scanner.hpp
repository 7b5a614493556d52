#pragma once

#include <algorithm>
#include <cstddef>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <lichen/core/number.hpp>
#include <lichen/data/tree.hpp>

namespace lichen::detail {

/// The tokenizer of Newick text. Its errors give the line, the column and the last label.
class NewickScanner {
 public:
  /// Both arguments must outlive the scanner. `source` names the text in messages.
  NewickScanner(std::string_view text, std::string_view source) : text_(text), source_(source) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }

  /// Returns to an earlier `offset`, which follows `label`.
  void seek(std::size_t offset, const std::string& label) {
    offset_ = offset;
    last_label_ = label;
  }

  /// Skips whitespace and comments, and returns whether any text remains.
  bool has_token() {
    while (offset_ < text_.size()) {
      if (text_[offset_] == '[') {
        skip_comment();
      } else if (std::string_view(" \t\r\n").contains(text_[offset_])) {
        ++offset_;
      } else {
        return true;
      }
    }
    return false;
  }

  /// Consumes the next token if it is `symbol`.
  bool consume(char symbol) {
    if (!has_token() || text_[offset_] != symbol) return false;
    ++offset_;
    return true;
  }

  /// Empty if the next token is not a label. Underscores are kept, since labels must match feature IDs.
  std::string read_label() {
    const bool is_quoted = has_token() && (text_[offset_] == '\'' || text_[offset_] == '"');
    std::string label = is_quoted ? read_quoted_label() : std::string(read_word());
    if (!label.empty()) last_label_ = label;
    return label;
  }

  /// A NEXUS token: a quoted label, a word without spaces, or one punctuation mark.
  std::string read_token() {
    if (!has_token() || text_[offset_] == '\'' || text_[offset_] == '"') return read_label();
    const std::size_t end = std::min(text_.find_first_of("(),;=[ \t\r\n", offset_), text_.size());
    const std::size_t start = std::exchange(offset_, std::max(end, offset_ + 1));
    return std::string(text_.substr(start, offset_ - start));
  }

  /// Whether a comment so far was [&U], which declares a tree unrooted.
  [[nodiscard]] bool has_unrooted_comment() const { return has_unrooted_comment_; }

  /// std::nullopt if no branch length follows.
  std::optional<double> read_length() {
    if (!consume(':') || !has_token()) return std::nullopt;
    const std::size_t start = offset_;
    const std::string_view word = read_word();
    if (word.empty()) return std::nullopt;
    const std::optional<double> value = parse_number(word);
    if (!value || *value > Tree::max_length) {
      offset_ = start;
      throw_error(DiagnosticCode::invalid_number,
                  std::format("'{}' is not a branch length. Correct it, or look for a missing comma",
                              word.substr(0, 40)));
    }
    // 0,05 would otherwise parse as a branch of length 0 and a tip named 05.
    if (word.find_first_not_of("-0123456789") == std::string_view::npos &&
        text_.substr(offset_).starts_with(',')) {
      const std::size_t end = text_.find_first_not_of("0123456789eE-", offset_ + 1);
      if (end < text_.size() && std::string_view(",);").contains(text_[end]) &&
          parse_number(text_.substr(offset_ + 1, end - offset_ - 1))) {
        throw_error(DiagnosticCode::ambiguous_input,
                    std::format("the length '{}' seems to have a decimal comma. Use a decimal point",
                                text_.substr(start, end - start)));
      }
    }
    return value;
  }

  [[noreturn]] void throw_error(DiagnosticCode code, std::string_view reason) const {
    const std::string_view consumed = text_.substr(0, offset_);
    throw_input_error(code, "tree", "{}, line {}, column {}{}: {}", source_,
                      1 + std::count(consumed.begin(), consumed.end(), '\n'), offset_ - consumed.rfind('\n'),
                      last_label_.empty() ? "" : ", after '" + last_label_.substr(0, 80) + '\'', reason);
  }

 private:
  std::string_view read_word() {
    const std::size_t end = std::min(text_.find_first_of("(),:;[]\t\r\n", offset_), text_.size());
    const std::string_view word = text_.substr(offset_, end - offset_);
    offset_ = end;
    return word.substr(0, word.find_last_not_of(' ') + 1);
  }

  /// A doubled quote is a literal quote.
  std::string read_quoted_label() {
    const char quote = text_[offset_];
    std::string label;
    while (true) {
      const std::size_t end = text_.find(quote, offset_ + 1);
      if (end == std::string_view::npos)
        throw_error(DiagnosticCode::unclosed_delimiter, "this quote is not closed");
      label += text_.substr(offset_ + 1, end - offset_ - 1);
      offset_ = end + 1;
      if (!text_.substr(offset_).starts_with(quote)) return label;
      label += quote;
    }
  }

  void skip_comment() {
    std::size_t end = offset_;
    for (Index depth = 1; depth > 0; depth += text_[end] == '[' ? 1 : -1) {
      end = text_.find_first_of("[]", end + 1);
      if (end == std::string_view::npos)
        throw_error(DiagnosticCode::unclosed_delimiter, "this '[' starts a comment that no ']' closes");
    }
    const std::string_view comment = text_.substr(offset_, end + 1 - offset_);
    has_unrooted_comment_ = has_unrooted_comment_ || comment == "[&U]" || comment == "[&u]";
    offset_ = end + 1;
  }

  std::string_view text_;
  std::string_view source_;
  std::size_t offset_ = 0;
  std::string last_label_;
  bool has_unrooted_comment_ = false;
};

}  // namespace lichen::detail
