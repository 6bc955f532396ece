#pragma once

#include "online_models/core/id_table.hpp"
#include "online_models/core/kind.hpp"
#include "online_models/patterns/pattern.hpp"

namespace freshet::patterns {

/// A model's labelled examples: at most kMostPatterns, in at most kMostBytes.
template <class Element>
class PatternStore {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{16} << 20;

  /// PUT and DELETE of `patterns/{name}`, for a Kind's `commands`.
  static std::vector<CommandSpec> commands();

  /// Carries out one of `commands()`. Deleting what is not there is no fault.
  std::optional<Refusal> apply(const Command& command);

  /// In the order of their names.
  [[nodiscard]] std::vector<Pattern<Element>> all() const;
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] std::size_t bytes() const { return names_.bytes() + labels_.bytes() + sequences_.bytes(); }

  void transfer(Archive& archive);

 private:
  IdTable names_;
  Lists<char> labels_;
  Lists<char> sequences_;
};

}  // namespace freshet::patterns
