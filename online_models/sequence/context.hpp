#pragma once

#include <cmath>

#include "online_models/core/layout.hpp"
#include "online_models/sequence/items.hpp"
#include "online_models/sequence/settings.hpp"

namespace freshet::sequence {

/// What is known of a listener when the next item is predicted. All zeros is a stranger.
struct Context {
  static constexpr std::size_t kLongestHistory = 24;
  static constexpr std::size_t kFavourites = 8;
  static constexpr std::size_t kDislikes = 4;
  /// Weights are stored in these parts of an ordinary play's.
  static constexpr float kWeightParts = 16;

  [[nodiscard]] std::span<const ItemRef> history() const { return std::span(latest).first(length); }
  /// The part of the history since the last pause.
  [[nodiscard]] std::span<const ItemRef> session() const { return std::span(latest).first(session_length); }
  [[nodiscard]] float weight(std::size_t age) const {
    return static_cast<float>(weights[age]) / kWeightParts;
  }
  void set_weight(std::size_t age, float liking) {
    weights[age] = static_cast<std::int8_t>(std::lround(liking * kWeightParts));
  }
  /// Whether the next item follows the start symbol.
  [[nodiscard]] bool at_start() const { return session_length == 0; }
  [[nodiscard]] Context paused() const {
    Context later = *this;
    later.session_length = 0;
    return later;
  }
  /// For what the listener would like at any time, as against next.
  [[nodiscard]] Context in_general() const {
    Context any_time = paused();
    any_time.is_general = 1;
    return any_time;
  }

  /// With the disliked items of its history among the dislikes instead.
  [[nodiscard]] Context without_dislikes() const;

  /// Puts an item at the front of the history, and `like`s it.
  void push(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit);
  /// The same just behind the latest, for one that came before it. The rest is then in no known order.
  void push_late(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit);
  /// If the item is liked, its `exit` vector joins the taste, and it may become a favourite.
  void like(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit);
  /// Takes an item out of the history, as if it had not been played.
  void erase(std::size_t age);
  /// Takes an item that was liked so much out of the taste and the favourites.
  void unlike(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit);
  /// Takes it out of the history and the favourites, and puts it first among the dislikes.
  void dislike(ItemRef item);
  /// Calls `visit(item, liking)` for the history, and for the favourites once the history has lost any item.
  /// A favourite may be stale, or come twice.
  template <class Visit>
  void for_each_chosen(Visit visit) const {
    for (std::size_t age = 0; age < length; ++age) visit(latest[age], weight(age));
    for (std::size_t i = 0; length == kLongestHistory && i < kFavourites; ++i) {
      if (favourites[i].serial != 0) visit(favourites[i], 1.0F);
    }
  }
  [[nodiscard]] bool likes_any() const;
  [[nodiscard]] bool dislikes_any() const;

  std::array<ItemRef, kLongestHistory> latest{};  ///< Newest first.
  std::array<std::int8_t, kLongestHistory> weights{};
  std::uint32_t length = 0;
  std::uint16_t session_length = 0;
  std::uint8_t unlearned = 0;  ///< So many of the latest were only named in a query.
  std::uint8_t is_general = 0;
  Serial listener = 0;    ///< 0 for a sequence that belongs to nobody.
  float follow_rate = 0;  ///< How often, lately, an item was a known successor of the one before.
  float repeat_rate = 0;  ///< How often, lately, an item was already in the history.
  /// Lasting taste: the mean exit vector of all that was liked, its weight, and a sample of those items.
  float taste_weight = 0;
  std::array<float, kMostDimensions> taste{};
  std::array<ItemRef, kFavourites> favourites{};
  std::array<ItemRef, kDislikes> dislikes{};  ///< The latest that were refused outright, newest first.

  FRESHET_FIELDS(Context, latest, weights, length, session_length, unlearned, is_general, listener,
                 follow_rate, repeat_rate, taste_weight, taste, favourites, dislikes)
};

}  // namespace freshet::sequence
