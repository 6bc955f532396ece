#include "online_models/kinds.hpp"

#include <algorithm>

#include "online_models/plays/kind.hpp"
#include "online_models/ratings/kind.hpp"
#include "online_models/traffic/kind.hpp"

namespace freshet {

const std::vector<const Kind*>& all_kinds() {
  static const std::vector<const Kind*> kinds{
      &ratings::kind(),
      &traffic::kind(),
      &plays::kind(),
  };
  return kinds;
}

const Kind* find_kind(std::string_view name) {
  const auto found = std::ranges::find(all_kinds(), name, &Kind::name);
  return found == all_kinds().end() ? nullptr : *found;
}

}  // namespace freshet
