#pragma once

#include <string>

#include "online_models/ratings/lists/trending.hpp"
#include "online_models/ratings/methods/method.hpp"

namespace freshet {
class SettingsReader;
}

namespace freshet::ratings {

/// The settings that do not depend on the method.
struct Settings {
  double lowest;
  double highest;
  std::string range_path;  ///< How the user names `range`.
  std::size_t factors;
  std::size_t publish_top;
  bool sequence_lists;
  Trending::HalfLife half_life;
  float rating_weight;

  /// Why `rating` is refused, if it is.
  [[nodiscard]] std::optional<std::string> range_problem(double rating) const;
};

/// The default first.
std::vector<std::string> method_names();

Settings read_settings(SettingsReader& reader);
/// Reads the method's name and its own settings.
std::unique_ptr<Method> read_method(SettingsReader& reader, std::size_t factors);

}  // namespace freshet::ratings
