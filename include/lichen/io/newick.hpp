#pragma once

#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/tree.hpp>
#include <lichen/io/id_checks.hpp>
#include <lichen/io/nexus.hpp>
#include <lichen/io/text_file.hpp>

namespace lichen {

/// A tree read from Newick text.
struct ParsedTree {
  Tree tree;                 ///< Missing and negative branch lengths are 0.
  Notices notices{};         ///< The branch lengths that were changed or ignored.
  bool is_unrooted = false;  ///< Whether the file declares the tree unrooted.
};

namespace detail {

/// Parses Newick or NEXUS text into nodes in preorder. A missing branch length is NaN.
template <Deferred = void>
class NewickParser {
 public:
  /// Both arguments must outlive the parser.
  NewickParser(std::string_view text, std::string_view source) : scanner_(text, source) {}

  [[nodiscard]] bool is_unrooted() const { return scanner_.has_unrooted_comment(); }

  /// May be called once.
  std::vector<Tree::Node> parse_nodes() {
    if (!scanner_.has_token()) scanner_.throw_error(DiagnosticCode::empty_input, "the text is empty");
    if (scanner_.consume('#') && to_lower_case(scanner_.read_token()) == "nexus" &&
        !nexus_.emplace(scanner_).find_next_tree())
      scanner_.throw_error(DiagnosticCode::wrong_file_type, "the NEXUS file has no tree");
    if (!scanner_.consume('(')) {
      scanner_.throw_error(DiagnosticCode::wrong_file_type,
                           "expected '(' at the start of a tree. Export the tree in Newick format");
    }
    nodes_.push_back({});
    for (Index parent = 0; parent != Tree::no_parent;) {
      nodes_.push_back({.parent = parent});
      if (scanner_.consume('(')) {
        parent = std::ssize(nodes_) - 1;
        continue;
      }
      parse_tip(nodes_.back());
      while (parent != Tree::no_parent && !scanner_.consume(',')) {
        close_subtree(nodes_[parent]);
        parent = nodes_[parent].parent;
      }
    }
    require_end();
    require_unique_tips();
    return std::move(nodes_);
  }

 private:
  void parse_tip(Tree::Node& node) {
    node.label = scanner_.read_label();
    if (nexus_) node.label = nexus_->translate_label(node.label);
    if (node.label.empty()) {
      if (!scanner_.has_token())
        scanner_.throw_error(DiagnosticCode::corrupt_file,
                             "the tree is incomplete. The file may be truncated");
      scanner_.throw_error(DiagnosticCode::missing_id, "a tip has no name. Name it, or remove a stray comma");
    }
    tip_ids_.push_back(node.label);
    tip_offsets_.push_back(static_cast<Index>(scanner_.offset()));
    node.length = scanner_.read_length().value_or(std::nan(""));
  }

  void close_subtree(Tree::Node& node) {
    if (!scanner_.consume(')')) {
      if (!scanner_.has_token() || scanner_.consume(';')) {
        scanner_.throw_error(DiagnosticCode::unclosed_delimiter,
                             "the tree ends with an unclosed '('. Add the ')', or check for truncation");
      }
      scanner_.throw_error(
          DiagnosticCode::malformed_file,
          "expected ',' or ')'. A label that contains any of ( ) [ ] : ; , needs single quotes");
    }
    node.label = scanner_.read_label();
    node.length = scanner_.read_length().value_or(std::nan(""));
  }

  void require_end() {
    const bool has_semicolon = scanner_.consume(';');
    if (nexus_ ? has_semicolon && !nexus_->find_next_tree() : !scanner_.has_token()) return;
    scanner_.throw_error(DiagnosticCode::malformed_file,
                         has_semicolon ? "text follows the final ';'. Keep one tree in the file"
                                       : "expected ';', since every '(' is closed. A '(' may be missing");
  }

  void require_unique_tips() {
    const Index tip = find_duplicate_id(tip_ids_);
    if (tip == std::ssize(tip_ids_)) return;
    scanner_.seek(tip_offsets_[tip], tip_ids_[tip]);
    scanner_.throw_error(DiagnosticCode::duplicate_name, "this tip appears twice. Remove or rename one");
  }

  NewickScanner scanner_;
  std::optional<NexusReader> nexus_;
  std::vector<Tree::Node> nodes_;
  Ids tip_ids_;
  /// The offset in the text after each tip label.
  Indices tip_offsets_;
};

inline std::string quote_newick_label(const std::string& label) {
  if (label.find_first_of("()[]:;,'\" \t\r\n") == std::string::npos) return label;
  std::string quoted = "'";
  for (const char character : label) quoted.append(character == '\'' ? 2 : 1, character);
  return quoted + '\'';
}

}  // namespace detail

/// Parses Newick or NEXUS text that contains one tree. `source` names it in messages.
template <detail::Deferred = void>
ParsedTree parse_newick(std::string_view text, std::string_view source = "the tree") {
  detail::NewickParser<> parser(text, source);
  std::vector<Tree::Node> nodes = parser.parse_nodes();
  Index missing_count = 0;
  Index negative_count = 0;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    missing_count += std::isnan(nodes[i].length) ? 1 : 0;
    negative_count += nodes[i].length < 0 ? 1 : 0;
    nodes[i].length = nodes[i].length > 0 ? nodes[i].length : 0;
  }
  require(missing_count < std::ssize(nodes) - 1, DiagnosticCode::missing_branch_length, "tree",
          "{}: no branch has a length. Export the tree with its branch lengths", source);

  const double root_length = nodes[0].length;
  ParsedTree parsed{.tree = Tree(std::move(nodes)), .is_unrooted = parser.is_unrooted()};
  if (missing_count > 0) {
    add_notice(parsed.notices, DiagnosticCode::missing_branch_length, "tree", "In {}, treated {} as 0.",
               source, format_count(missing_count, "missing branch length"));
  }
  if (negative_count > 0) {
    add_notice(parsed.notices, DiagnosticCode::negative_branch_length, "tree", "In {}, treated {} as 0.",
               source, format_count(negative_count, "negative branch length"));
  }
  if (std::abs(root_length) > 0) {
    add_notice(parsed.notices, DiagnosticCode::root_length_ignored, "tree",
               "In {}, ignored the length of the root's own branch, {:g}.", source, root_length);
  }
  return parsed;
}

/// Reads a Newick or NEXUS file that contains one tree.
template <detail::Deferred = void>
ParsedTree read_newick(const std::filesystem::path& path) {
  std::string text;
  bool is_unrooted = false;
  detail::annotate_errors(path.string(), "tree", [&] {
    auto input = std::make_unique<detail::InputFile>(path, detail::tree_content);
    is_unrooted = input->artifact_type() == "Phylogeny[Unrooted]";
    for (detail::TextFile file(std::move(input)); file.read_line();)
      text.append(file.line_number() > 1 ? "\n" : "").append(file.line());
  });
  ParsedTree parsed = parse_newick(text, path.string());
  parsed.is_unrooted = parsed.is_unrooted || is_unrooted;
  return parsed;
}

/// Formats a tree as one line of Newick text, which parse_newick reads back exactly.
inline std::string format_newick(const Tree& tree) {
  require(tree.size() > 1, DiagnosticCode::empty_input, "tree",
          "`tree` has no branches, expected at least 1");
  std::string text;
  for (Index node = 0; node < tree.size(); ++node) {
    if (node > tree.parent(node) + 1) text += ',';
    if (!tree.is_tip(node)) text += '(';
    // Closes every subtree that ends at this node.
    for (Index subtree = node; subtree != Tree::no_parent && tree.subtree_end(subtree) == node + 1;
         subtree = tree.parent(subtree)) {
      if (subtree != node) text += ')';
      text += detail::quote_newick_label(tree.label(subtree));
      text += subtree == 0 ? ";\n" : ':' + format_number(tree.length(subtree));
    }
  }
  return text;
}

}  // namespace lichen
