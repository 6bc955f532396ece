#pragma once

#include "online_models/core/layout.hpp"
#include "online_models/sequence/items.hpp"

namespace freshet::sequence {

/// What is known of a listener when the next item is predicted. All zeros is the start symbol.
struct Context {
  static constexpr std::size_t kLongestHistory = 24;

  [[nodiscard]] std::span<const ItemRef> history() const { return std::span(latest).first(length); }
  [[nodiscard]] bool at_start() const { return length == 0; }

  std::array<ItemRef, kLongestHistory> latest{};  ///< Newest first.
  std::uint32_t length = 0;
  Serial listener = 0;    ///< 0 for a sequence that belongs to nobody.
  float follow_rate = 0;  ///< How often, lately, an item was a known successor of the one before.
  float repeat_rate = 0;  ///< How often, lately, an item was already in the history.

  FRESHET_FIELDS(Context, latest, length, listener, follow_rate, repeat_rate)
};

}  // namespace freshet::sequence
