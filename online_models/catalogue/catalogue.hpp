#pragma once

#include "online_models/catalogue/item_commands.hpp"
#include "online_models/core/id_table.hpp"

namespace freshet::catalogue {

/// What users have said about items: a title, tags, an artist, and whether lists must leave them out.
/// Wherever tags are not named, an artist is the last of them.
///
/// Descriptions are kept by id, so they may come before an item's first event and outlive its eviction.
/// `items` is always the model's own table, and an `item` an index in it. The model reports each index
/// that it gives out or takes back.
class Catalogue {
 public:
  static constexpr std::size_t kMostTitleBytes = 1024;
  static constexpr std::size_t kMostTagBytes = 256;
  static constexpr std::size_t kMostTags = 64;
  static constexpr std::size_t kMostArtistBytes = 512;

  struct Membership {
    Index tag;
    Index position;  // Among the tag's members, which makes leaving a large tag quick.
    FRESHET_LAYOUT(Membership, 0, 492103, tag, position)
  };
  using Tags = std::span<const Membership>;
  /// A described item, which may have had no event.
  struct Described {
    std::string_view id;
    Index item;  ///< Or kUnknown.
    Tags tags;
    bool is_new;  ///< As against one that has had events, and may have been evicted since.
  };

  void item_added(Index item, std::string_view id) {
    if (described_.size() == 0) return;
    if (const auto entry = described_.find(id)) link(item, *entry);
  }
  void item_evicted(Index item);

  /// Carries out one of `item_commands`. Descriptions are never evicted, so those that would take more
  /// than half of `memory_limit` are refused.
  std::optional<Refusal> apply(const Command& command, const IdTable& items, std::size_t memory_limit);

  /// Gives an item the artist that an event names, unless it has one. If that is all its description, it goes
  /// when the item is evicted.
  void note_artist(Index item, std::string_view id, std::string_view artist);

  /// Becomes a copy of another model's catalogue, whose indices mean nothing in `items`.
  void take(const Catalogue& other, const IdTable& items);

  /// Reads no table while nothing is hidden.
  [[nodiscard]] bool hidden(Index item) const { return hidden_count_ > 0 && link_of(item).hidden != 0; }

  [[nodiscard]] bool has_tags() const { return tag_names_.size() > 0; }
  [[nodiscard]] Tags tags_of(Index item) const {
    const Link found = link_of(item);
    return found.entry_plus_one == 0 ? Tags() : tags_.read(found.entry_plus_one - 1);
  }
  [[nodiscard]] Tags tags_of(std::string_view id) const {
    const auto entry = described_.find(id);
    return entry ? tags_.read(*entry) : Tags();
  }
  [[nodiscard]] std::optional<Index> find_tag(std::string_view name) const { return tag_names_.find(name); }
  [[nodiscard]] std::optional<Index> find_artist(std::string_view name) const;
  /// As a tag, or kUnknown.
  [[nodiscard]] Index artist_of(Index item) const;
  [[nodiscard]] bool has_tag(Index item, Index tag) const;
  [[nodiscard]] std::size_t count_tagged(Index tag) const { return members_.size(tag); }
  /// Visits each of the model's items that has `tag`.
  template <class Visit>
  void for_each_tagged(Index tag, Visit visit) const {
    for (const Index entry : members_.read(tag)) {
      if (const Index item = entries_.read(entry).item; item != kUnknown) visit(item);
    }
  }
  /// One of the `count_tagged(tag)` items with a tag. Those tagged last mostly come last.
  [[nodiscard]] Described member(Index tag, std::size_t position) const {
    const Index entry = members_.read(tag)[position];
    const Entry& found = entries_.read(entry);
    return {described_.name(entry), found.item, tags_.read(entry),
            found.item == kUnknown && found.was_evicted == 0};
  }

  /// A list's entry: `{"item":id}`, with `title`, `tags` and `artist` if it has them. The caller adds its
  /// figures.
  [[nodiscard]] Json describe(std::string_view id) const;
  [[nodiscard]] bool hidden(std::string_view id) const;
  [[nodiscard]] bool has_tag(std::string_view id, Index tag) const;

  [[nodiscard]] const IdTable& ids() const { return described_; }
  [[nodiscard]] std::size_t size() const { return described_.size(); }
  [[nodiscard]] std::size_t bytes() const;
  void transfer(Archive& archive);

 private:
  struct Entry {
    Index item;  // Or kUnknown.
    std::uint16_t hidden;
    std::uint8_t only_from_events;
    std::uint8_t was_evicted;
    static Migration migration_from(std::uint32_t layout);
    FRESHET_LAYOUT(Entry, 1, 113791, item, hidden, only_from_events, was_evicted)
  };
  struct Link {
    std::uint32_t entry_plus_one : 31;  // So that a new row is no link.
    std::uint32_t hidden : 1;
    FRESHET_BIT_LAYOUT(Link, 0, 363672, entry_plus_one, hidden)
  };

  [[nodiscard]] Link link_of(Index item) const { return item < links_.size() ? links_.read(item) : Link{}; }
  [[nodiscard]] bool entry_has_tag(Index entry, Index tag) const;
  [[nodiscard]] bool is_artist(Index tag) const;
  [[nodiscard]] std::vector<std::string> tag_names_after(const ItemChange& change, Index entry) const;
  void make(const ItemChange& change, std::string_view id, std::optional<Index> item, bool from_event);
  void erase(Index entry);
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
