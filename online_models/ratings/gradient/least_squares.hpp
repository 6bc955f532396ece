#pragma once

#include <span>
#include <vector>

#include "online_models/core/rows.hpp"

namespace freshet::ratings {

/// The weights of the squared biases and of the squared vectors, beside the sum of squared errors.
struct Penalties {
  double bias;
  double vector;
};

/// Fits score = bias + vector · other, in closed form: (Σ x·xᵀ + λI)⁻¹ Σ score·x, with x = (1, other).
class RidgeRegression {
 public:
  RidgeRegression(std::size_t factors, Penalties penalties);

  void add(std::span<const float> other, double score);
  /// Gives the bias and then the vector, and starts afresh.
  void solve(std::span<float> solution);

 private:
  Penalties penalties_;
  std::vector<double> input_;
  std::vector<double> products_;  // Σ x·xᵀ, the lower triangle by columns.
  std::vector<double> targets_;   // Σ score·x
};

/// score = user's bias + item's bias + user's vector · item's vector, fitted to a fixed set of ratings by
/// alternating least squares (Koren, Bell and Volinsky, 2009).
struct Factorisation {
  struct Rating {
    Index other;
    float score;
  };
  /// All users, or all items.
  struct Side {
    std::size_t width;                ///< Of a row: the bias and the factors.
    std::vector<float> rows;          ///< Zero for those without ratings.
    std::vector<std::size_t> firsts;  ///< Where each one's ratings begin, and last of all their end.
    std::vector<Rating> ratings;

    [[nodiscard]] Index size() const { return static_cast<Index>(firsts.size() - 1); }
    [[nodiscard]] float bias(Index index) const { return rows[index * width]; }
    [[nodiscard]] std::span<const float> vector(Index index) const {
      return std::span(rows).subspan(index * width + 1, width - 1);
    }
    [[nodiscard]] std::span<const Rating> ratings_of(Index index) const {
      return std::span(ratings).subspan(firsts[index], firsts[index + 1] - firsts[index]);
    }
  };

  /// `by_user` holds one user's ratings after another's, each beginning at their entry in `user_firsts`.
  Factorisation(std::vector<Rating> by_user, std::vector<std::size_t> user_firsts, Index item_count,
                std::size_t factors);

  /// Solves every user with the items fixed, and then every item. The penalised error never rises.
  void sweep(Penalties penalties);

  Side users;
  Side items;
};

}  // namespace freshet::ratings
