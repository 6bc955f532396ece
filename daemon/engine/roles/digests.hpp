#pragma once

#include "daemon/engine/journal/transaction.hpp"

namespace freshet::engine {

/// Decides when an owner journals a digest of its model. A large model is covered a slice at a time, though
/// each digest covers its scores, which differ as soon as one prediction does.
class Digests {
 public:
  /// The model has changed, or there may be a follower that has compared none yet.
  void renew() { covered_ = 0; }

  void tend(Transaction& transaction, const Model& model, std::int64_t now_ms) {
    constexpr std::int64_t kIntervalMs = 10'000;
    constexpr std::size_t kSliceBytes = std::size_t{32} << 20;  // A few milliseconds.
    if (!last_ms_) last_ms_ = now_ms;
    if (std::abs(now_ms - *last_ms_) < kIntervalMs) return;
    const auto slices = static_cast<std::uint32_t>(1 + model.memory_bytes() / kSliceBytes);
    if (covered_ >= slices) return;
    transaction.learner(now_ms).journal_digest(written_++ % slices, slices);
    ++covered_;
    last_ms_ = now_ms;
  }

 private:
  std::uint32_t written_ = 0;
  std::uint32_t covered_ = 0;  // Slices, since the last change.
  std::optional<std::int64_t> last_ms_;
};

}  // namespace freshet::engine
