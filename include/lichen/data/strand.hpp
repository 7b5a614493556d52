#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lichen/data/sequences.hpp>

namespace lichen {

/// The reverse complement of upper-case DNA, including the IUPAC ambiguity codes.
inline std::string reverse_complement(std::string_view text) {
  constexpr std::string_view residues = "ACGTRYKMBVDH";
  constexpr std::string_view complements = "TGCAYRMKVBHD";
  std::string result(text.rbegin(), text.rend());
  for (char& residue : result) {
    if (const std::size_t i = residues.find(residue); i != std::string_view::npos) residue = complements[i];
  }
  return result;
}

namespace detail {

/// The 8-mer counts of a set of sequences. Strand 0 is a sequence as given, and strand 1 its reverse
/// complement.
class StrandProfile {
 public:
  /// The evidence for each strand of one sequence.
  struct Support {
    /// The sum of the profile's counts over the informative 8-mers.
    std::array<Index, 2> match_counts{};
    /// The number of informative 8-mers.
    std::array<Index, 2> kmer_counts{};
    /// Grows with the length, as chance matches do: a constant 10 misclassifies about one study in a
    /// thousand.
    Index min_kmer_count = 0;

    /// The condition on `kmer_counts` keeps one chance match to a conserved region from reversing an
    /// unrelated sequence, and then its relatives.
    [[nodiscard]] bool favours_strand(int strand) const {
      return match_counts[strand] >= 10 * match_counts[1 - strand] &&
             kmer_counts[strand] >= min_kmer_count + 4 * kmer_counts[1 - strand];
    }
  };

  void add_sequence(std::string_view text, bool is_reversed) {
    for_each_kmer(text, [&](std::uint16_t forward, std::uint16_t reverse) {
      ++counts_[is_reversed ? reverse : forward];
    });
  }

  /// An 8-mer is informative if it is over four times as frequent as its reverse complement. This excludes
  /// inverted repeats, such as the hairpins of ribosomal RNA.
  [[nodiscard]] Support compute_support(std::string_view text) const {
    Support support{.min_kmer_count = std::clamp<Index>(std::ssize(text) / 6, 10, 20)};
    for_each_kmer(text, [&](std::uint16_t forward, std::uint16_t reverse) {
      const std::array<Index, 2> count{counts_[forward], counts_[reverse]};
      for (const int strand : {0, 1}) {
        const Index is_informative = count[strand] > 4 * count[1 - strand] ? 1 : 0;
        support.match_counts[strand] += is_informative * count[strand];
        support.kmer_counts[strand] += is_informative;
      }
    });
    return support;
  }

  [[nodiscard]] Index count_matches_on_both_strands(std::string_view text) const {
    Index match_count = 0;
    for_each_kmer(text, [&](std::uint16_t forward, std::uint16_t reverse) {
      match_count += Index{counts_[forward]} + counts_[reverse];
    });
    return match_count;
  }

 private:
  /// Visits each unambiguous 8-mer and its reverse complement, packed at 2 bits per base.
  template <std::invocable<std::uint16_t, std::uint16_t> Visit>
  static void for_each_kmer(std::string_view text, const Visit& visit) {
    static constexpr ResidueCodes codes(Alphabet::dna);
    std::uint16_t forward = 0;
    std::uint16_t reverse = 0;
    Index run_length = 0;
    for (const char residue : text) {
      const unsigned code = codes(residue);
      run_length = code < 4 ? run_length + 1 : 0;
      forward = static_cast<std::uint16_t>(forward << 2 | (code & 3));
      reverse = static_cast<std::uint16_t>(reverse >> 2 | ~code << 14);
      if (run_length >= 8) visit(forward, reverse);
    }
  }

  std::vector<std::uint32_t> counts_ = std::vector<std::uint32_t>(1 << 16);
};

/// The sequence indices, by descending number of 8-mer matches to all sequences on both strands.
template <Deferred = void>
Indices sort_by_centrality(const std::vector<std::string>& texts) {
  StrandProfile profile;
  for (const std::string& text : texts) profile.add_sequence(text, false);
  Indices match_counts;
  for (const std::string& text : texts) match_counts.push_back(profile.count_matches_on_both_strands(text));
  Indices order = all_indices(std::ssize(texts));
  std::ranges::sort(order, [&](Index a, Index b) {
    return match_counts[a] != match_counts[b] ? match_counts[a] > match_counts[b] : a < b;
  });
  return order;
}

/// Removes from `unassigned` its first sequence and all that can be oriented against the growing cluster.
/// Returns them by strand.
inline std::array<Indices, 2> extract_strand_cluster(const std::vector<std::string>& texts,
                                                     Indices& unassigned) {
  constexpr int max_pass_count = 4;
  std::array<Indices, 2> strands;
  StrandProfile profile;
  const auto try_add = [&](Index i) {
    const StrandProfile::Support support = profile.compute_support(texts[i]);
    const bool is_reversed = support.favours_strand(1);
    if (!is_reversed && !support.favours_strand(0) && !strands[0].empty()) return false;
    profile.add_sequence(texts[i], is_reversed);
    strands[is_reversed ? 1 : 0].push_back(i);
    return true;
  };
  for (int pass = 0; pass < max_pass_count; ++pass) {
    Indices remaining;
    for (const Index i : unassigned) {
      if (!try_add(i)) remaining.push_back(i);
    }
    const std::size_t added_count = unassigned.size() - remaining.size();
    unassigned = std::move(remaining);
    if (added_count <= (pass == 0 ? 1 : 0)) break;
  }
  return strands;
}

}  // namespace detail

/// The indices, in ascending order, of the sequences that are on the opposite strand to most related
/// sequences.
///
/// A sequence is on the strand that has ten times as many 8-mer matches as the other, and more than chance
/// gives. Matching against all sequences at once is uninformative when half are reversed. So a cluster grows
/// from the most central sequence, each candidate is compared with the oriented members, and the majority
/// strand is the reference. The remaining sequences, such as another marker gene, seed further clusters.
template <detail::Deferred = void>
Indices reversed_strands(const Sequences& sequences) {
  constexpr int max_cluster_count = 16;  // Keeps the time linear for unrelated sequences.
  if (sequences.alphabet() != Alphabet::dna) return {};
  Indices unassigned = detail::sort_by_centrality(sequences.texts());
  Indices reversed;
  for (int cluster = 0; cluster < max_cluster_count && unassigned.size() > 1; ++cluster) {
    const auto [forward, reverse] = detail::extract_strand_cluster(sequences.texts(), unassigned);
    const bool is_forward_majority = forward.size() == reverse.size()
                                         ? std::ranges::min(forward) < std::ranges::min(reverse)
                                         : forward.size() > reverse.size();
    reversed.append_range(is_forward_majority ? reverse : forward);
  }
  std::ranges::sort(reversed);
  return reversed;
}

/// A copy in which the sequences at `indices` are reverse-complemented.
inline Sequences reverse_complement_sequences(const Sequences& sequences, std::span<const Index> indices) {
  require(sequences.alphabet() == Alphabet::dna, DiagnosticCode::invalid_value, "sequences",
          "`sequences` has the alphabet '{}', and a reverse complement requires 'dna'",
          alphabet_names[sequences.alphabet()]);
  std::vector<std::string> texts = sequences.texts();
  for (const Index index : indices) texts.at(index) = reverse_complement(texts.at(index));
  return {sequences.ids(), std::move(texts), Alphabet::dna};
}

}  // namespace lichen
