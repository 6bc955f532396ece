#include "online_models/kinds.hpp"

#include <algorithm>

#if __has_include("online_models/plays/kind.hpp")
#include "online_models/plays/kind.hpp"
#endif
#if __has_include("online_models/ratings/kind.hpp")
#include "online_models/ratings/kind.hpp"
#endif
#if __has_include("online_models/traffic/kind.hpp")
#include "online_models/traffic/kind.hpp"
#endif

namespace freshet {

const std::vector<const Kind*>& all_kinds() {
  static const std::vector<const Kind*> kinds{
#if __has_include("online_models/ratings/kind.hpp")
      &ratings::kind(),
#endif
#if __has_include("online_models/traffic/kind.hpp")
      &traffic::kind(),
#endif
#if __has_include("online_models/plays/kind.hpp")
      &plays::kind(),
#endif
  };
  return kinds;
}

const Kind* find_kind(std::string_view name) {
  const auto found = std::ranges::find(all_kinds(), name, &Kind::name);
  return found == all_kinds().end() ? nullptr : *found;
}

}  // namespace freshet
