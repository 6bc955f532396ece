#pragma once

#include "online_models/catalogue/histories.hpp"
#include "online_models/plays/actions.hpp"
#include "online_models/sequence/guidance.hpp"

namespace freshet::plays {

/// What each listener has ever done with each song. `songs` is always the model's table.
class Pasts {
 public:
  static constexpr std::size_t kBytesPerListener = catalogue::Histories::kBytesPerUser;

  void add_listener(Index listener) { histories_.add_user(listener); }
  void clear(Index listener) { histories_.clear(listener); }

  /// A function from a song to the listener's past with it. `listener` may be kUnknown.
  [[nodiscard]] auto of(Index listener, const IdTable& songs) const {
    return [history = histories_.of(listener, songs)](Index song) -> sequence::Past {
      const auto code = static_cast<std::uint32_t>(history.find(song, 0));
      return {.plays = static_cast<std::uint8_t>(code >> kPlaysBit),
              .skips = static_cast<std::uint8_t>(code >> kSkipsBit & kMostSkips),
              .bought = (code & kBought) != 0,
              .disliked = (code & kDisliked) != 0};
    };
  }

  void record(Index listener, Index song, Action action, const IdTable& songs) {
    using enum Action::Sort;
    const sequence::Past past = of(listener, songs)(song);
    // A view does not take a dislike back, but anything that counts for more does.
    const bool disliked =
        action.sort == dislike || (past.disliked && (action.refuses() || action.worth <= 1));
    const std::uint32_t code = std::min(past.plays + (action.refuses() ? 0U : 1U), kMostPlays) << kPlaysBit |
                               std::min(past.skips + (action.refuses() ? 1U : 0U), kMostSkips) << kSkipsBit |
                               (past.bought || action.sort == purchase ? kBought : 0) |
                               (disliked ? kDisliked : 0);
    histories_.set(histories_.entry(listener, song, songs), code);
  }

  [[nodiscard]] std::size_t bytes() const { return histories_.bytes(); }
  void transfer(Archive& archive) { histories_.transfer(archive); }

 private:
  // A past is coded in the twelve bits that a history keeps of a number.
  static constexpr std::uint32_t kDisliked = 1;
  static constexpr std::uint32_t kBought = 2;
  static constexpr std::uint32_t kSkipsBit = 2;
  static constexpr std::uint32_t kMostSkips = 15;
  static constexpr std::uint32_t kPlaysBit = 6;
  static constexpr std::uint32_t kMostPlays = 63;

  catalogue::Histories histories_;
};

}  // namespace freshet::plays
