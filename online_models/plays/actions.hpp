#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace freshet {
class SettingsReader;
}

namespace freshet::plays {

/// What a listener did with an item.
struct Action {
  enum class Sort : std::uint8_t { play, approval, purchase, skip, dislike, ignored };
  Sort sort = Sort::play;
  float worth = 1;  ///< How much it counts, for or against: above 0, unless it is ignored.

  [[nodiscard]] bool refuses() const { return sort == Sort::skip || sort == Sort::dislike; }
};

/// The actions that have a name: the usual ones, and those of the setting `actions`.
class ActionNames {
 public:
  /// Throws SettingsError.
  explicit ActionNames(SettingsReader& reader);

  /// Case and separators do not matter.
  [[nodiscard]] std::optional<Action> find(std::string_view name) const;

 private:
  std::map<std::string, Action, std::less<>> actions_;
};

}  // namespace freshet::plays
