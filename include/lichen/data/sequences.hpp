#pragma once

#include <array>
#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/core/names.hpp>
#include <lichen/data/ids.hpp>

namespace lichen {

/// The type of biological sequences.
enum class Alphabet { dna, protein };

/// The names of the alphabets.
inline constexpr EnumNames<Alphabet, 2> alphabet_names{"alphabet", {"dna", "protein"}};

/// The unambiguous residues, which string kernels count.
constexpr std::string_view get_residues(Alphabet alphabet) {
  return alphabet == Alphabet::dna ? "ACGT" : "ACDEFGHIKLMNPQRSTVWY";
}

/// The other IUPAC codes. They stay in a sequence, and string kernels skip the k-mers that contain one.
constexpr std::string_view get_ambiguous_residues(Alphabet alphabet) {
  return alphabet == Alphabet::dna ? "RYKMBVDHSWN" : "BJOUXZ*";
}

namespace detail {

/// Maps a residue to its index in get_residues(alphabet).
class ResidueCodes {
 public:
  static constexpr std::uint8_t ambiguous = 254;
  static constexpr std::uint8_t invalid = 255;

  constexpr explicit ResidueCodes(Alphabet alphabet) {
    codes_.fill(invalid);
    std::uint8_t next_code = 0;
    for (const char residue : get_residues(alphabet))
      codes_[static_cast<unsigned char>(residue)] = next_code++;
    for (const char residue : get_ambiguous_residues(alphabet))
      codes_[static_cast<unsigned char>(residue)] = ambiguous;
  }

  constexpr std::uint8_t operator()(char residue) const {
    return codes_[static_cast<unsigned char>(residue)];
  }

 private:
  std::array<std::uint8_t, 256> codes_{};
};

}  // namespace detail

/// Named sequences, normalised to upper case, without the alignment gaps '-' and '.', and for DNA with T for
/// U.
class Sequences {
 public:
  /// Throws `invalid_value` for a character that is not an IUPAC code of `alphabet`.
  Sequences(Ids ids, std::vector<std::string> texts, Alphabet alphabet = Alphabet::dna)
      : ids_(std::move(ids)), texts_(std::move(texts)), alphabet_(alphabet) {
    require_size("sequences", "IDs", std::ssize(ids_), size());
    require_unique(ids_, "sequence", "sequences");
    const detail::ResidueCodes codes(alphabet_);
    for (Index i = 0; i < size(); ++i) normalise_text(ids_[i], codes, texts_[i]);
  }

  /// Sequences whose IDs are their indices.
  explicit Sequences(const std::vector<std::string>& texts, Alphabet alphabet = Alphabet::dna)
      : Sequences(make_index_ids(std::ssize(texts)), texts, alphabet) {}

  /// The number of sequences.
  [[nodiscard]] Index size() const { return std::ssize(texts_); }
  /// The ID of each sequence.
  [[nodiscard]] const Ids& ids() const { return ids_; }
  /// The normalised residues of each sequence.
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }
  /// The alphabet of all sequences.
  [[nodiscard]] Alphabet alphabet() const { return alphabet_; }

  /// The sequences at `indices`, in that order.
  [[nodiscard]] Sequences select(std::span<const Index> indices) const {
    return {lichen::select(ids_, indices), lichen::select(texts_, indices), alphabet_};
  }

 private:
  static Ids make_index_ids(Index count) {
    Ids ids;
    for (Index i = 0; i < count; ++i) ids.push_back(std::to_string(i));
    return ids;
  }

  void normalise_text(const std::string& id, const detail::ResidueCodes& codes, std::string& text) const {
    std::erase_if(text, [](char character) { return character == '-' || character == '.'; });
    for (char& residue : text) {
      if (residue >= 'a' && residue <= 'z') residue = static_cast<char>(residue - 'a' + 'A');
      if (residue == 'U' && alphabet_ == Alphabet::dna) residue = 'T';
      if (codes(residue) != detail::ResidueCodes::invalid) continue;
      throw_input_error(
          DiagnosticCode::invalid_value, "sequences",
          "sequence '{}' has {} at position {}, expected an IUPAC {}", id,
          residue > ' ' && residue <= '~' ? std::format("'{}'", residue) : "an unprintable character",
          &residue - text.data() + 1,
          alphabet_ == Alphabet::dna ? "nucleotide code. For amino acids, set `alphabet` to 'protein'"
                                     : "amino acid code");
    }
  }

  Ids ids_;
  std::vector<std::string> texts_;
  Alphabet alphabet_;
};

}  // namespace lichen
