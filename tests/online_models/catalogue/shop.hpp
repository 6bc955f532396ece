#pragma once

#include <cmath>

#include "online_models/catalogue/item_space.hpp"
#include "tests/support/models.hpp"

namespace freshet::catalogue {

/// The least that a model does with a catalogue.
struct Shop {
  IdTable items;
  Catalogue catalogue;
  std::vector<std::vector<float>> vectors;
  std::size_t memory_limit = 1 << 30;

  Index add(const std::string& id, std::vector<float> vector = {}) {
    const auto [item, added] = items.intern(id, 1);
    if (added) catalogue.item_added(item, id);
    vectors.resize(items.end());
    vectors[item] = std::move(vector);
    return item;
  }
  void evict(const std::string& id) {
    const Index item = *items.find(id);
    catalogue.item_evicted(item);
    items.erase(item);
  }
  std::optional<Refusal> put(const std::string& id, const Json& fields) {
    return catalogue.apply({"items", id, false, Request({}, fields)}, items, memory_limit);
  }
  std::optional<Refusal> remove(const std::string& id) {
    return catalogue.apply({"items", id, true, Request()}, items, memory_limit);
  }
  /// Earlier items are more active.
  [[nodiscard]] ItemSpace space() const {
    const auto find_similar = [this](Index item, const ListFilter& filter, std::size_t /*count*/,
                                     TopK& nearest) {
      filter.for_each_candidate([&](Index other) {
        if (filter.allows(other))
          nearest.offer(
              -std::hypot(vectors[item][0] - vectors[other][0], vectors[item][1] - vectors[other][1]), other);
      });
    };
    return {items, catalogue, [this](Index item) { return std::span(vectors[item]); },
            [this](Index item) { return static_cast<float>(items.end() - item); }, find_similar};
  }
};

}  // namespace freshet::catalogue
