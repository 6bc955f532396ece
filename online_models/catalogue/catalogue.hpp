#pragma once

#include <limits>

#include "online_models/core/id_table.hpp"
#include "online_models/core/kind.hpp"

namespace freshet::catalogue {

/// PUT and DELETE of items/{id}, for Kind::commands.
std::vector<CommandSpec> item_commands();

/// What users have said about items: a title, tags, and whether lists must leave them out.
///
/// Descriptions are kept by id, so they may come before an item's first event and outlive its eviction.
/// `items` is always the model's own table, and an `item` an index in it. The model reports each index
/// that it gives out or takes back.
class Catalogue {
 public:
  static constexpr std::size_t kMostTitleBytes = 1024;
  static constexpr std::size_t kMostTagBytes = 256;
  static constexpr std::size_t kMostTags = 64;

  void item_added(Index item, std::string_view id) {
    if (described_.size() == 0) return;
    if (const auto entry = described_.find(id)) link(item, *entry);
  }
  void item_evicted(Index item);

  /// Carries out one of `item_commands`. Descriptions are never evicted, so those that would take more
  /// than half of `memory_limit` are refused.
  std::optional<Refusal> apply(const Command& command, const IdTable& items, std::size_t memory_limit);

  /// Becomes a copy of another model's catalogue, whose indices mean nothing in `items`.
  void take(const Catalogue& other, const IdTable& items);

  /// Reads no table while nothing is hidden.
  [[nodiscard]] bool hidden(Index item) const { return hidden_count_ > 0 && link_of(item).hidden != 0; }

  [[nodiscard]] std::optional<Index> find_tag(std::string_view name) const { return tag_names_.find(name); }
  [[nodiscard]] bool has_tag(Index item, Index tag) const;
  [[nodiscard]] std::size_t count_tagged(Index tag) const { return members_.size(tag); }
  /// Visits each of the model's items that has `tag`.
  template <class Visit>
  void for_each_tagged(Index tag, Visit visit) const {
    for (const Index entry : members_.read(tag)) {
      if (const Index item = entries_.read(entry).item; item != kUnseen) visit(item);
    }
  }

  /// A list's entry: `{"item":id}`, with `title` and `tags` if it has any. The caller adds its figures.
  [[nodiscard]] Json describe(std::string_view id) const;
  [[nodiscard]] bool hidden(std::string_view id) const;
  [[nodiscard]] bool has_tag(std::string_view id, Index tag) const;

  [[nodiscard]] std::size_t size() const { return described_.size(); }
  [[nodiscard]] std::size_t bytes() const;
  void transfer(Archive& archive);

 private:
  static constexpr Index kUnseen = std::numeric_limits<Index>::max();

  struct Entry {
    Index item;  // Or kUnseen.
    std::uint32_t hidden;
    FRESHET_LAYOUT(Entry, 0, 761714, item, hidden)
  };
  struct Link {
    std::uint32_t entry_plus_one : 31;  // So that a new row is no link.
    std::uint32_t hidden : 1;
    FRESHET_BIT_LAYOUT(Link, 0, 363672, entry_plus_one, hidden)
  };
  struct Membership {
    Index tag;
    Index position;  // Among the tag's members, which makes leaving a large tag quick.
    FRESHET_LAYOUT(Membership, 0, 492103, tag, position)
  };

  [[nodiscard]] Link link_of(Index item) const { return item < links_.size() ? links_.read(item) : Link{}; }
  [[nodiscard]] bool entry_has_tag(Index entry, Index tag) const;
  void link(Index item, Index entry);
  void set_hidden(Index entry, bool hidden);
  void set_tags(Index entry, const std::vector<std::string>& names);
  void leave_tag(Membership membership);

  IdTable described_;
  Rows<Entry> entries_;
  Lists<char> titles_;
  Lists<Membership> tags_;
  IdTable tag_names_;
  Lists<Index> members_;  // By tag.
  Rows<Link> links_;      // By item.
  std::uint64_t hidden_count_ = 0;
};

}  // namespace freshet::catalogue
