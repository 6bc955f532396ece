#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "online_models/core/json.hpp"

namespace freshet::patterns {

constexpr std::size_t kMostPatterns = 5000;
constexpr std::size_t kLongestSequence = 5000;
/// For a name, a label or an item.
constexpr std::size_t kLongestText = 512;

/// A labelled example. `Element` is `double` for a series' values, or `std::string` for items played.
template <class Element>
struct Pattern {
  std::string name;
  std::string label;
  std::vector<Element> sequence;
};

template <class Element>
constexpr bool kNumeric = std::is_same_v<Element, double>;

/// What requests call a pattern's sequence.
template <class Element>
constexpr const char* kSequenceField = kNumeric<Element> ? "values" : "items";

/// Throws BadRequest, which names the array as `what`.
template <class Element>
std::vector<Element> read_sequence(const Json& array, const std::string& what);

/// From an object with `label` and `values` or `items`. Throws BadRequest.
template <class Element>
Pattern<Element> read_pattern(std::string name, const Json& object);

}  // namespace freshet::patterns
