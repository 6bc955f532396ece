#include "online_models/sequence/context.hpp"

#include <algorithm>
#include <cmath>

namespace freshet::sequence {
namespace {

void remove(std::span<ItemRef> items, ItemRef item) {
  std::ranges::fill(std::ranges::remove(items, item.serial, &ItemRef::serial), ItemRef{});
}

}  // namespace

void Context::push(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit) {
  std::shift_right(latest.begin(), latest.end(), 1);
  std::shift_right(weights.begin(), weights.end(), 1);
  latest[0] = item;
  set_weight(0, liking);
  length = std::min<std::uint32_t>(length + 1, kLongestHistory);
  session_length = std::min<std::uint16_t>(session_length + 1, length);
  unlearned = std::min<std::uint8_t>(unlearned + 1, length);
  is_general = 0;
  like(item, liking, exit);
}

void Context::push_late(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit) {
  const bool had_session = !at_start();
  push(item, liking, exit);
  session_length = had_session ? 1 : 0;
  unlearned = 0;
  if (length == 1) return;
  std::swap(latest[0], latest[1]);
  std::swap(weights[0], weights[1]);
}

void Context::like(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit) {
  if (liking <= 0) return;
  if (liking > 1) remove(dislikes, item);
  constexpr float kMostTasteWeight = 100;  // So that a taste can still change.
  taste_weight = std::min(taste_weight + liking, kMostTasteWeight);
  const float share = liking / taste_weight;
  for (std::size_t i = 0; i < taste.size(); ++i) taste[i] += share * (exit[i] - taste[i]);
  Random luck(std::uint64_t{item.serial} << 32 | (latest[1].serial ^ listener));
  for (ItemRef& favourite : favourites) {
    if (luck.uniform() < share) favourite = item;
  }
}

void Context::erase(std::size_t age) {
  std::shift_left(latest.begin() + age, latest.end(), 1);
  std::shift_left(weights.begin() + age, weights.end(), 1);
  latest.back() = {};
  weights.back() = 0;
  --length;
  if (age < session_length) --session_length;
}

void Context::unlike(ItemRef item, float liking, const std::array<float, kMostDimensions>& exit) {
  remove(favourites, item);
  if (liking <= 0) return;
  constexpr float kLeastTasteWeight = 0.25F;
  taste_weight = taste_weight - liking < kLeastTasteWeight ? 0 : taste_weight - liking;
  const float share = taste_weight == 0 ? 0 : std::min(liking / taste_weight, 1.0F);
  for (std::size_t i = 0; i < taste.size(); ++i) taste[i] -= share * (exit[i] - taste[i]);
}

void Context::dislike(ItemRef item) {
  for (std::size_t age = length; age-- > 0;) {
    if (latest[age].serial == item.serial) erase(age);
  }
  remove(favourites, item);
  remove(dislikes, item);
  std::shift_right(dislikes.begin(), dislikes.end(), 1);
  dislikes[0] = item;
}

Context Context::without_dislikes() const {
  Context rest = *this;
  for (std::size_t age = length; age-- > 0;) {
    if (weights[age] < 0) rest.dislike(latest[age]);
  }
  return rest;
}

bool Context::likes_any() const { return taste_weight > 0 || std::ranges::max(weights) > 0; }

bool Context::dislikes_any() const { return dislikes[0].serial != 0 || std::ranges::min(weights) < 0; }

}  // namespace freshet::sequence
