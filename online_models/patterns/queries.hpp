#pragma once

#include "online_models/patterns/pattern_store.hpp"

namespace freshet::patterns {

/// What a model offers so that the `patterns` and `classify` queries work on it.
template <class Element>
class PatternHolder {
 public:
  [[nodiscard]] virtual const PatternStore<Element>& patterns() const = 0;
  /// Up to `length` of the latest elements of a series or user, oldest first. Empty if it is unknown.
  [[nodiscard]] virtual std::vector<Element> latest(std::string_view key, std::size_t length) const = 0;

 protected:
  ~PatternHolder() = default;
};

/// `patterns` and `classify`, for the `queries` of a Kind whose models derive from PatternHolder<Element>.
/// The key is called `series` for values and `user` for items.
template <class Element>
std::vector<QuerySpec> queries();

}  // namespace freshet::patterns
