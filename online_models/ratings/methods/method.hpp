#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "online_models/core/random.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::ratings {

struct Factorisation;

constexpr std::size_t kMostFactors = 128;

/// Who rates which item, and when.
struct Interaction {
  Index user;
  Index item;
  std::int64_t ts_ms;
};

struct Estimate {
  float score;
  std::optional<float> variance;  ///< Of the rating about `score`, if the method tracks one.
};

struct Update {
  float predicted;  ///< What `predict` said just before.
  bool repaired;    ///< Whether parameters ran out of bounds, and were started afresh.
};

/// A way to predict and learn ratings, all as standard scores. It holds parameters and nothing else: ids,
/// histories and lists are the model's, and the same for every method.
class Method {
 public:
  virtual ~Method() = default;

  /// Gives an index the parameters of a stranger.
  virtual void reset_user(Index user) = 0;
  virtual void reset_item(Index item) = 0;
  /// Leaves nothing of what was learned. Reading the index afterwards is safe, but means nothing.
  virtual void drop_user(Index user) = 0;
  virtual void drop_item(Index item) = 0;

  [[nodiscard]] virtual Estimate predict(const Interaction& interaction) const = 0;
  /// A quicker score, good enough to order candidates by.
  [[nodiscard]] virtual float rough_score(const Interaction& interaction) const {
    return predict(interaction).score;
  }
  /// Learns a user's first rating of an item.
  virtual Update learn(const Interaction& interaction, float score) = 0;
  /// Moves the parameters about as if a rating learned before had been higher by `change`.
  virtual Update revise(const Interaction& interaction, float change) = 0;
  /// Moves them about as if a rating had not been learned. Returns whether they had to be started afresh.
  virtual bool withdraw(const Interaction& interaction, float score) {
    // A rating that equals its own prediction teaches nothing.
    constexpr int kRevisions = 6;
    bool repaired = false;
    for (int revision = 0; revision < kRevisions; ++revision) {
      const float predicted = rough_score(interaction);
      repaired |= revise(interaction, predicted - score).repaired;
      score = predicted;
    }
    return repaired;
  }
  /// Start loading where the rows lie, and a little later the rows. Either index may be kUnknown.
  virtual void prefetch_places(Index user, Index item) const = 0;
  virtual void prefetch_rows(Index user, Index item) const = 0;

  [[nodiscard]] virtual std::span<const float> user_vector(Index user) const = 0;
  [[nodiscard]] virtual std::span<const float> item_vector(Index item) const = 0;
  /// Whether `adopt` does anything.
  [[nodiscard]] virtual bool takes_batch_fit() const { return false; }
  /// Goes on from the biases and vectors of a batch fit.
  virtual void adopt(const Factorisation& /*fit*/) {}

  [[nodiscard]] virtual std::size_t bytes_per_user() const = 0;
  [[nodiscard]] virtual std::size_t bytes_per_item() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Method> clone() const = 0;
  virtual void transfer(Archive& archive) = 0;
};

/// Owns a method and copies it with itself, so that the model's default copy constructor is right.
class OwnedMethod {
 public:
  explicit OwnedMethod(std::unique_ptr<Method> method) : method_(std::move(method)) {}
  OwnedMethod(const OwnedMethod& other) : method_(other->clone()) {}

  Method* operator->() { return method_.get(); }
  const Method* operator->() const { return method_.get(); }

 private:
  std::unique_ptr<Method> method_;
};

}  // namespace freshet::ratings
