#pragma once

#include "online_models/catalogue/tag_profile.hpp"
#include "online_models/sequence/neighbours.hpp"
#include "online_models/sequence/support.hpp"

namespace freshet::sequence {

/// What a listener's items, and their tags, say for all other items. Meant for the stack.
class Evidence {
 public:
  /// `support` keeps room for so many more items.
  static constexpr std::size_t kSpare = 256;

  /// `catalogue` may be null.
  Evidence(const Items& items, const Neighbours& neighbours, const Context& context,
           const catalogue::Catalogue* catalogue);

  Support support;
  /// Both are set if any item has tags.
  std::optional<catalogue::TagProfile> last_tags;
  std::optional<catalogue::TagProfile> recent_tags;

 private:
  void add_companions_of(Index item, Support::Lane after, Support::Lane before, float weight, float liking);
  std::size_t add_session();
  void add_lasting(std::size_t wanted);
  void add_dislikes();
  void add_tags(const catalogue::Catalogue& catalogue);
  [[nodiscard]] bool lives(ItemRef item) const { return item.serial != 0 && items_.current(item); }

  const Items& items_;
  const Neighbours& neighbours_;
  const Context& context_;
};

}  // namespace freshet::sequence
