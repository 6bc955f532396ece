#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/ratings/gradient/least_squares.hpp"
#include "online_models/ratings/methods/factor_method.hpp"

namespace freshet::ratings {

/// The step sizes and L2 penalties of biases and factors, for standard scores.
struct Rates {
  float bias_rate;
  float factor_rate;
  float bias_penalty;
  float factor_penalty;
};

/// AdaGrad with one sum of squared errors for all of a user's or an item's parameters.
class AdaGrad {
 public:
  [[nodiscard]] bool fresh() const { return squared_errors_ == kFirstSum; }

  /// Counts an error, and returns what to multiply the rates by.
  float after(float error) {
    // The floor moves even a perfect prediction off `fresh`.
    squared_errors_ = std::min(squared_errors_ + error * error + 1e-6F, kLargestSum);
    return 1 / std::sqrt(squared_errors_);
  }
  /// The same for a changed rating, which is no further evidence. Its two errors are taken to be equal and
  /// opposite.
  [[nodiscard]] float for_change(float change) const {
    return 1 / std::sqrt(std::max(squared_errors_, kFirstSum + change * change / 4));
  }

 private:
  static constexpr float kFirstSum = 2;
  /// Keeps a much-rated item able to follow a change of taste.
  static constexpr float kLargestSum = 10'000;

  float squared_errors_ = kFirstSum;

  FRESHET_FIELDS(AdaGrad, squared_errors_)
};

/// How far one rating moves the parameters.
struct GradientStep {
  float error;
  float user_step_size;
  float item_step_size;
  float penalised;  ///< 1, or 0 for a changed rating, whose penalty was paid the first time.
};

/// What `sgd` and `temporal` share: one gradient step per rating, on heads that have a `bias` and a
/// `adagrad`.
template <class User, class Item>
class GradientMethod : public FactorMethod<User, Item, DirectRows> {
 public:
  using FactorMethod<User, Item, DirectRows>::FactorMethod;

  [[nodiscard]] bool takes_batch_fit() const override { return true; }
  void adopt(const Factorisation& fit) override {
    adopt_side(fit.users, this->users);
    adopt_side(fit.items, this->items);
    // An item fitted to exactly zero would otherwise stay there.
    for (Index item = 0; item < fit.items.size(); ++item) this->perturb_item(item, kFirstDeviation / 10);
  }

 protected:
  static constexpr float kFirstDeviation = 0.035F;

  static GradientStep first_step(User& user, Item& item, float error) {
    return {error, user.adagrad.after(error), item.adagrad.after(error), 1};
  }
  /// The gradient for the new rating less that for the old is the gradient for an error of `change`.
  static GradientStep step_for_change(const User& user, const Item& item, float change) {
    return {change, user.adagrad.for_change(change), item.adagrad.for_change(change), 0};
  }

 private:
  /// Everything else starts afresh, since the fit explains the ratings without it.
  template <class Head>
  static void adopt_side(const Factorisation::Side& side, Parameters<Head, DirectRows>& parameters) {
    for (Index index = 0; index < side.size(); ++index) {
      if (side.ratings_of(index).empty()) continue;
      const AdaGrad adagrad = parameters.read(index).adagrad;
      parameters.reset(index);
      Head& head = parameters.write(index);
      head.adagrad = adagrad;
      head.bias = side.bias(index);
      std::ranges::copy(side.vector(index), tail_of(head));
    }
  }
};

}  // namespace freshet::ratings
