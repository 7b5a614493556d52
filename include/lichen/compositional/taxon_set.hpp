#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <boost/random/normal_distribution.hpp>

#include <lichen/compositional/gram_matrices.hpp>
#include <lichen/compositional/odds.hpp>
#include <lichen/compositional/taxon_target.hpp>
#include <lichen/core/random.hpp>

namespace lichen::detail::compositional {

/// A set of d taxa and its score: its log posterior odds against the empty set, with effects that sum to zero
/// integrated out. For A = precision G + slab_precision I on the set,
///
///     score = sum of prior logits + (d - 1) log_slab_precision / 2 - log(det A * 1'A^-1 1 / d) / 2
///             + (h'A^-1 h - (1'A^-1 h)^2 / 1'A^-1 1) / 2.
///
/// It stores A^-1, so that a death is scored in O(1), and a birth or a swap in O(d^2) with no triangular
/// solve.
template <Double Scalar>
class TaxonSet {
  using Matrix = BasicMatrix<Scalar>;
  using Vector = BasicVector<Scalar>;

 public:
  explicit TaxonSet(const GramMatrices<Scalar>& grams)
      : grams_(&grams),
        gram_diagonal_(grams.predictors.diagonal().tail(grams.taxon_count())),
        member_indices_(grams.taxon_count(), absent) {}

  [[nodiscard]] Index taxon_count() const { return std::ssize(member_indices_); }
  [[nodiscard]] Index size() const { return std::ssize(members_); }
  [[nodiscard]] const Indices& members() const { return members_; }
  [[nodiscard]] bool contains(Index j) const { return member_indices_[j] != absent; }
  [[nodiscard]] const TaxonTarget<Scalar>& target() const { return target_; }
  [[nodiscard]] double score() const { return log_weight_ - log_determinant_ / 2; }

  void set_target(TaxonTarget<Scalar> target) {
    target_ = std::move(target);
    recompute_inverse();
  }

  /// Recomputes A^-1, which discards the rounding error of earlier updates.
  void recompute_inverse() {
    for (const Index j : extract_members()) add(j);
  }

  void clear() { extract_members(); }

  /// The posterior odds of each move, for a set that has two members or more before and after.
  [[nodiscard]] Odds compute_birth_odds(Index j) {
    return compute_odds(compute_sums_with(j, compute_border(j)));
  }
  [[nodiscard]] Odds compute_death_odds(Index j) const {
    return compute_odds(compute_sums_without(member_indices_[j]));
  }
  [[nodiscard]] Odds compute_swap_odds(Index added, Index removed) {
    const Border border = compute_border(added);
    const Index i = member_indices_[removed];
    const double multiplier = solution_[i] * border.inverse_pivot;
    return compute_odds(compute_sums_without(compute_sums_with(added, border), removed,
                                             inverse_(i, i) + solution_[i] * multiplier,
                                             solved_linear_[i] - multiplier * border.linear_term,
                                             solved_ones_[i] - multiplier * border.ones_term));
  }

  /// The odds of the set {j, k} against the empty one.
  [[nodiscard]] Odds compute_pair_odds(Index j, Index k) const {
    const double curvature =
        target_.precision * ((gram_diagonal_[j] + gram_diagonal_[k]) / 2 - get_gram_column(j)[k]) +
        target_.slab_precision;
    const double contrast = target_.linear_terms[j] - target_.linear_terms[k];
    return {target_.prior_logits[j] + target_.prior_logits[k] + target_.log_slab_precision / 2 +
                contrast * contrast / (4 * curvature),
            curvature};
  }

  void add(Index j) {
    const Index d = size();
    if (d == inverse_.rows()) grow_storage();
    const Border border = compute_border(j);
    solution_[d] = -1;
    solved_linear_[d] = solved_ones_[d] = 0;
    for (Index i = 0; i <= d; ++i) inverse_(i, d) = inverse_(d, i) = 0;
    member_indices_[j] = d;
    members_.push_back(j);
    update_inverse(border.inverse_pivot, -border.linear_term, -border.ones_term);
    set_sums(compute_sums_with(j, border));
  }

  void remove(Index j) {
    const Index i = member_indices_[j];
    const Index last = size() - 1;
    if (last == 0) return clear();
    const Sums sums = compute_sums_without(i);
    for (Index k = 0; k <= last; ++k) solution_[k] = inverse_(k, i);
    update_inverse(-1 / solution_[i], solved_linear_[i], solved_ones_[i]);
    for (Index k = 0; k <= last; ++k) inverse_(k, i) = inverse_(k, last);
    for (Index k = 0; k < last; ++k) inverse_(i, k) = inverse_(last, k);
    solved_linear_[i] = solved_linear_[last];
    solved_ones_[i] = solved_ones_[last];
    members_[i] = members_[last];
    member_indices_[members_[i]] = i;
    member_indices_[j] = absent;
    members_.pop_back();
    set_sums(sums);
  }

  /// The mean and the variance of the effect of the member at index i.
  [[nodiscard]] double mean(Index i) const {
    return solved_linear_[i] - solved_ones_[i] * sums_.mixed_form / sums_.ones_form;
  }
  [[nodiscard]] double variance(Index i) const {
    return inverse_(i, i) - solved_ones_[i] * solved_ones_[i] / sums_.ones_form;
  }
  /// The posterior mean of h'theta.
  [[nodiscard]] double mean_linear_term() const { return size() < 2 ? 0 : sums_.mean_linear_term(); }

  /// Draws the effects of all taxa.
  void draw_effects(RandomStream& random, Vector& effects) {
    effects.setZero(taxon_count());
    // Adding the members one at a time yields the columns of a square root of A^-1.
    double total = 0;
    for (const Index j : extract_members()) {
      add(j);
      const Index last = size() - 1;
      const double noise =
          boost::random::normal_distribution<Scalar>()(random) * std::sqrt(inverse_(last, last));
      for (Index i = 0; i <= last; ++i) {
        effects[members_[i]] += noise * solution_[i];
        total += noise * solution_[i];
      }
    }
    for (Index i = 0; i < size(); ++i)
      effects[members_[i]] += mean(i) - solved_ones_[i] * total / sums_.ones_form;
  }

  /// Each taxon's probability of inclusion given all the others. The set must not have exactly one member.
  [[nodiscard]] Vector compute_conditional_probabilities() const {
    if (members_.empty()) return Vector::Zero(taxon_count());
    using Column = Eigen::Map<const Eigen::ArrayX<Scalar>>;
    Eigen::ArrayXX<Scalar> workspace = Eigen::ArrayXX<Scalar>::Zero(taxon_count(), 6);
    auto explained_square = workspace.col(0), linear_term = workspace.col(1), ones_term = workspace.col(2),
         row = workspace.col(3);
    for (Index i = 0; i < size(); ++i) {
      const Column column(get_gram_column(members_[i]), taxon_count());
      row = inverse_(i, i) * column;
      for (Index k = 0; k < i; ++k)
        row += 2 * inverse_(k, i) * Column(get_gram_column(members_[k]), taxon_count());
      explained_square += row * column;
      linear_term += solved_linear_[i] * column;
      ones_term += solved_ones_[i] * column;
    }
    auto exponents = workspace.col(4), divisors = workspace.col(5);
    const Odds current = compute_weight(sums_);
    for (Index j = 0; j < taxon_count(); ++j) {
      const Odds extended = compute_weight(compute_sums_with(
          j, compute_border(j, target_.precision * explained_square[j], linear_term[j], ones_term[j])));
      exponents[j] = current.exponent - extended.exponent;
      divisors[j] = extended.divisor / current.divisor;
    }
    Vector probabilities = 1 / (1 + exponents.max(-300).min(300).exp() * divisors.sqrt());
    for (const Index j : members_)
      probabilities[j] = size() == 2 ? 1 : 1 / (1 + std::exp(compute_death_odds(j).log()));
    return probabilities;
  }

 private:
  static constexpr Index absent = -1;
  /// Storage is padded to a multiple of this, so that a small set is one vector instruction wide.
  static constexpr Index lane_count = 8;
  using Lanes = Eigen::Array<Scalar, lane_count, 1>;

  /// The sufficient statistics of a set's score.
  struct Sums {
    double size = 0;
    double prior_logit = 0;
    /// h'A^-1 h, 1'A^-1 h and 1'A^-1 1.
    double linear_form = 0;
    double mixed_form = 0;
    double ones_form = 0;
    /// det A over that of the current set.
    double determinant_ratio = 1;

    [[nodiscard]] double mean_linear_term() const {
      return linear_form - mixed_form * mixed_form / ones_form;
    }
  };

  /// A candidate taxon's entries of A, h and 1 after elimination of the members (the Schur complement).
  struct Border {
    double pivot;
    double inverse_pivot;
    double linear_term;
    double ones_term;
  };

  [[nodiscard]] const double* get_gram_column(Index j) const {
    return &grams_->predictors(grams_->covariate_count, grams_->covariate_count + j);
  }

  /// Takes precision g'A^-1 g, g'A^-1 h and g'A^-1 1, where g is the members' Gram column for taxon j.
  [[nodiscard]] Border compute_border(Index j, double explained_square, double linear_term,
                                      double ones_term) const {
    const double scale = target_.precision;
    const double pivot = target_.slab_precision + scale * std::max(gram_diagonal_[j] - explained_square, 0.0);
    return {pivot, 1 / pivot, target_.linear_terms[j] - scale * linear_term, 1 - scale * ones_term};
  }

  /// Also stores A^-1 times the taxon's column of A in solution_.
  Border compute_border(Index j) {
    const Index d = size();
    const double* const products = get_gram_column(0) + j;
    const Index stride = grams_->predictors.rows();
    for (Index first = 0; first < d; first += lane_count) {
      Lanes sum = Lanes::Zero();
      for (Index k = 0; k < d; ++k) sum += products[members_[k] * stride] * Lanes::Map(&inverse_(first, k));
      Lanes::Map(&solution_[first]) = target_.precision * sum;
    }
    double explained_square = 0, linear_term = 0, ones_term = 0;
    for (Index i = 0; i < d; ++i) {
      const double product = products[members_[i] * stride];
      explained_square += product * solution_[i];
      linear_term += product * solved_linear_[i];
      ones_term += product * solved_ones_[i];
    }
    return compute_border(j, explained_square, linear_term, ones_term);
  }

  [[nodiscard]] Sums compute_sums_with(Index j, const Border& border) const {
    return {sums_.size + 1,
            sums_.prior_logit + target_.prior_logits[j],
            sums_.linear_form + border.inverse_pivot * border.linear_term * border.linear_term,
            sums_.mixed_form + border.inverse_pivot * border.linear_term * border.ones_term,
            sums_.ones_form + border.inverse_pivot * border.ones_term * border.ones_term,
            border.pivot};
  }

  /// `diagonal`, `linear_term` and `ones_term` are taxon j's entries of A^-1, A^-1 h and A^-1 1.
  [[nodiscard]] Sums compute_sums_without(const Sums& sums, Index j, double diagonal, double linear_term,
                                          double ones_term) const {
    const double pivot = 1 / diagonal;
    return {sums.size - 1,
            sums.prior_logit - target_.prior_logits[j],
            sums.linear_form - pivot * linear_term * linear_term,
            sums.mixed_form - pivot * linear_term * ones_term,
            sums.ones_form - pivot * ones_term * ones_term,
            sums.determinant_ratio * diagonal};
  }

  [[nodiscard]] Sums compute_sums_without(Index i) const {
    return compute_sums_without(sums_, members_[i], inverse_(i, i), solved_linear_[i], solved_ones_[i]);
  }

  [[nodiscard]] Odds compute_weight(const Sums& sums) const {
    return {sums.prior_logit + ((sums.size - 1) * target_.log_slab_precision + sums.mean_linear_term()) / 2,
            sums.determinant_ratio * sums.ones_form / sums.size};
  }

  [[nodiscard]] Odds compute_odds(const Sums& sums) const {
    return compute_weight(sums).add_exponent(-log_weight_);
  }

  void set_sums(const Sums& sums) {
    log_determinant_ += std::log(sums.determinant_ratio);
    sums_ = sums;
    sums_.determinant_ratio = 1;
    log_weight_ = compute_weight(sums_).log();
  }

  /// A^-1 += scale u u' for u = solution_, given u'h and u'1.
  void update_inverse(double scale, double linear_term, double ones_term) {
    for (Index i = 0; i < size(); ++i) {
      const double multiplier = scale * solution_[i];
      for (Index k = 0; k < size(); ++k) inverse_(k, i) += multiplier * solution_[k];
      solved_linear_[i] += multiplier * linear_term;
      solved_ones_[i] += multiplier * ones_term;
    }
  }

  Indices extract_members() {
    Indices extracted = members_;
    for (const Index j : extracted) member_indices_[j] = absent;
    members_.clear();
    sums_ = {};
    log_weight_ = log_determinant_ = 0;
    return extracted;
  }

  void grow_storage() {
    const Index capacity = 2 * size() + lane_count;
    Matrix larger = Matrix::Zero(capacity, capacity);
    larger.topLeftCorner(size(), size()) = inverse_;
    inverse_.swap(larger);
    for (Vector* values : {&solved_linear_, &solved_ones_, &solution_}) values->conservativeResize(capacity);
  }

  const GramMatrices<Scalar>* grams_;
  /// A contiguous copy of the diagonal of G, which avoids a cache miss for each proposal.
  Vector gram_diagonal_;
  TaxonTarget<Scalar> target_;
  Indices members_;
  /// Each taxon's index in members_, or `absent`.
  Indices member_indices_;
  Matrix inverse_;
  /// A^-1 h and A^-1 1.
  Vector solved_linear_;
  Vector solved_ones_;
  Vector solution_;
  Sums sums_;
  double log_weight_ = 0;
  double log_determinant_ = 0;
};

}  // namespace lichen::detail::compositional
