#pragma once

#include <string>
#include <unordered_map>
#include <utility>

#include <lichen/core/text.hpp>
#include <lichen/io/newick_scanner.hpp>

namespace lichen::detail {

/// Reads the commands of a NEXUS file (Maddison et al. 1997) around its trees, which are Newick text.
class NexusReader {
 public:
  /// `scanner` must be positioned after "#NEXUS", and outlive the reader.
  explicit NexusReader(NewickScanner& scanner) : scanner_(&scanner) {}

  /// Advances to the Newick text of the next tree. Returns false at the end of the file.
  bool find_next_tree() {
    while (scanner_->has_token()) {
      const std::string command = to_lower_case(scanner_->read_token());
      if (command == ";") continue;
      if (command == "tree" || command == "utree") {
        while (scanner_->has_token() && !scanner_->consume('=')) scanner_->read_token();
        return true;
      }
      if (command == "translate") labels_.clear();
      for (Index number = 1; scanner_->has_token() && !scanner_->consume(';'); ++number) {
        std::string token = scanner_->read_token();
        if (command == "translate") {
          labels_[std::move(token)] = scanner_->read_token();
          scanner_->consume(',');
        } else if (command == "taxlabels") {
          // A tip may be the number of a taxon, unless a taxon has that name.
          labels_.emplace(std::to_string(number), token);
          labels_[token] = token;
        }
      }
    }
    return false;
  }

  /// The taxon that the tip `label` stands for.
  [[nodiscard]] const std::string& translate_label(const std::string& label) const {
    const auto entry = labels_.find(label);
    return entry == labels_.end() ? label : entry->second;
  }

 private:
  NewickScanner* scanner_;
  std::unordered_map<std::string, std::string> labels_;
};

}  // namespace lichen::detail
