#include "online_models/ratings/gradient/least_squares.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "online_models/ratings/methods/arithmetic.hpp"

namespace freshet::ratings {
namespace {

void solve_side(Factorisation::Side& side, const Factorisation::Side& fixed, Penalties penalties) {
  RidgeRegression regression(side.width - 1, penalties);
  for (Index index = 0; index < side.size(); ++index) {
    for (const auto [other, score] : side.ratings_of(index)) {
      regression.add(fixed.vector(other), score - fixed.bias(other));
    }
    regression.solve(std::span(side.rows).subspan(index * side.width, side.width));
  }
}

}  // namespace

RidgeRegression::RidgeRegression(std::size_t factors, Penalties penalties)
    : penalties_(penalties),
      input_(factors + 1, 1),
      products_(input_.size() * input_.size()),
      targets_(factors + 1) {}

void RidgeRegression::add(std::span<const float> other, double score) {
  std::ranges::copy(other, input_.begin() + 1);
  const std::size_t size = input_.size();
  for (std::size_t column = 0; column < size; ++column) {
    const double input = input_[column];
    targets_[column] += score * input;
    for (std::size_t row = column; row < size; ++row) products_[column * size + row] += input_[row] * input;
  }
}

void RidgeRegression::solve(std::span<float> solution) {
  const Eigen::Index size = std::ssize(input_);
  // Eigen's own storage is aligned, so the rounding does not depend on where the heap put ours.
  Eigen::MatrixXd system = Eigen::MatrixXd::Map(products_.data(), size, size);
  system(0, 0) += penalties_.bias;
  system.diagonal().tail(size - 1).array() += penalties_.vector;
  Eigen::VectorXd weights = Eigen::VectorXd::Map(targets_.data(), size);
  weights = system.llt().solve(weights);
  Eigen::VectorXf::Map(solution.data(), size) = weights.cast<float>();
  std::ranges::fill(products_, 0);
  std::ranges::fill(targets_, 0);
}

Factorisation::Factorisation(std::vector<Rating> by_user, std::vector<std::size_t> user_firsts,
                             Index item_count, std::size_t factors)
    : users{factors + 1, {}, std::move(user_firsts), std::move(by_user)},
      items{factors + 1, {}, std::vector<std::size_t>(item_count + std::size_t{1}), {}} {
  for (const Rating& rating : users.ratings) ++items.firsts[rating.other];
  std::partial_sum(items.firsts.begin(), items.firsts.end(), items.firsts.begin());
  items.ratings.resize(users.ratings.size());
  for (Index user = 0; user < users.size(); ++user) {
    for (const auto [item, score] : users.ratings_of(user))
      items.ratings[--items.firsts[item]] = {user, score};
  }
  users.rows.resize(users.size() * users.width);
  items.rows.resize(items.size() * items.width);
  constexpr float kFirstDeviation = 0.3F;  // Near the fitted size, which saves sweeps.
  Random random;
  for (Index item = 0; item < item_count; ++item) {
    perturb(std::span(items.rows).subspan(item * items.width + 1, factors), kFirstDeviation, random);
  }
}

void Factorisation::sweep(Penalties penalties) {
  solve_side(users, items, penalties);
  solve_side(items, users, penalties);
}

}  // namespace freshet::ratings
