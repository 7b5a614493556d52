#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/sequences.hpp>
#include <lichen/io/id_checks.hpp>
#include <lichen/io/text_file.hpp>

namespace lichen {

namespace detail {

/// Extracts the ID from the title line of a record.
using IdExtractor = std::string_view (*)(std::string_view);

inline std::string_view extract_first_word(std::string_view title) {
  return title.substr(0, title.find_first_of(" \t"));
}

/// The first word without USEARCH annotations, such as ";size=12;".
inline std::string_view extract_unannotated_word(std::string_view title) {
  const std::string_view word = extract_first_word(title);
  const std::size_t annotation = word.find('=', word.find(';'));
  return annotation == std::string_view::npos ? word : word.substr(0, word.rfind(';', annotation));
}

/// mothur's get.oturep writes the read name, a tab, and then "OTU|size".
inline std::string_view extract_second_field(std::string_view title) {
  const std::string_view rest =
      trim_spaces(title.substr(std::min(extract_first_word(title).size() + 1, title.size())));
  return extract_first_word(rest.substr(0, rest.find('|')));
}

inline std::string_view extract_whole_title(std::string_view title) { return title; }

/// The records of a FASTA file before their IDs are chosen.
struct FastaRecords {
  std::vector<std::string> titles{};
  std::vector<std::string> texts{};
  Indices lines{};

  /// The extractor that matches the most `feature_ids`. The second field is used only if no other matches.
  [[nodiscard]] IdExtractor select_id_extractor(const Ids& feature_ids) const {
    const IdIndex features = make_id_index(feature_ids);
    IdExtractor best = extract_unannotated_word;
    Index max_match_count = 0;
    for (const IdExtractor extract_id :
         {extract_unannotated_word, extract_first_word, extract_whole_title, extract_second_field}) {
      Index match_count = 0;
      for (const std::string& title : titles)
        match_count += features.contains(trim_spaces(extract_id(title))) ? 1 : 0;
      if (match_count > max_match_count && (max_match_count == 0 || extract_id != extract_second_field)) {
        best = extract_id;
        max_match_count = match_count;
      }
    }
    return best;
  }

  [[nodiscard]] Sequences to_sequences(IdExtractor extract_id, Alphabet alphabet) && {
    Ids ids;
    for (const std::string& title : titles) ids.emplace_back(trim_spaces(extract_id(title)));
    require_valid_ids(ids, lines, "line");
    return {std::move(ids), std::move(texts), alphabet};
  }
};

template <Deferred = void>
FastaRecords parse_fasta_file(const std::filesystem::path& path) {
  TextFile file(path, sequence_content);
  FastaRecords records;
  while (file.read_line()) {
    const std::string_view line = trim_spaces(file.line());
    if (line.starts_with('>')) {
      records.titles.emplace_back(trim_spaces(line.substr(1)));
      records.texts.emplace_back();
      records.lines.push_back(file.line_number());
    } else if (line.find_first_not_of('\t') != std::string_view::npos && line[0] != ';' && line[0] != '#') {
      require(!records.texts.empty() || line[0] != '@', DiagnosticCode::wrong_file_type, "path",
              "line {}: the file looks like FASTQ, expected the feature sequences as FASTA",
              file.line_number());
      require(!records.texts.empty(), DiagnosticCode::wrong_file_type, "path",
              "line {}: expected FASTA, in which a line of '>' and an ID precedes each sequence",
              file.line_number());
      records.texts.back() += line;
    }
  }
  require(!records.texts.empty(), DiagnosticCode::empty_input, "path", "the file is empty. Export it again");
  for (std::size_t i = 0; i < records.texts.size(); ++i) {
    std::erase_if(records.texts[i], [](char character) { return character == ' ' || character == '\t'; });
    require(records.texts[i].find_first_not_of("-.") != std::string::npos, DiagnosticCode::missing_value,
            "path", "line {}: no sequence follows '>{}'. Add it, or delete the line", records.lines[i],
            records.titles[i]);
  }
  return records;
}

}  // namespace detail

/// Reads the records of a FASTA file in file order. An ID is the first word of the title, without annotations
/// such as ";size=12;".
template <detail::Deferred = void>
Sequences read_fasta(const std::filesystem::path& path, Alphabet alphabet = Alphabet::dna) {
  return detail::annotate_errors(path.string(), "sequences", [&] {
    return detail::parse_fasta_file(path).to_sequences(detail::extract_unannotated_word, alphabet);
  });
}

}  // namespace lichen
