#include "online_models/catalogue/catalogue.hpp"

#include <nlohmann/json.hpp>

#include "online_models/core/archive.hpp"

namespace freshet::catalogue {
namespace {

/// Descriptions are not evicted, so their tables need no real activity stamp.
constexpr std::uint64_t kNoActivity = 1;

/// An artist is kept as a tag, whose name begins with this. No UTF-8 has the byte.
constexpr char kArtistMark = '\xff';

/// The most that a change can add to a catalogue.
std::size_t most_bytes(const ItemChange& change, std::string_view id) {
  constexpr std::size_t kRowBytes = 128;  // More than the fixed cost of an entry or of a tag.
  const auto cost = [](std::string_view text) { return text.empty() ? 0 : kRowBytes + 2 * text.size(); };
  std::size_t bytes = (change.hidden.value_or(false) ? kRowBytes : 0) +
                      (change.title ? cost(*change.title) : 0) + (change.artist ? cost(*change.artist) : 0);
  if (change.tags) {
    for (const std::string& tag : *change.tags) bytes += cost(tag);
  }
  return bytes == 0 ? 0 : bytes + cost(id);
}

}  // namespace

void Catalogue::link(Index item, Index entry) {
  Entry& described = entries_.write(entry);
  described.item = item;
  links_.reach(item);
  links_.write(item) = {entry + 1, described.hidden};
}

void Catalogue::item_evicted(Index item) {
  const Link old = link_of(item);
  if (old.entry_plus_one == 0) return;
  const Index entry = old.entry_plus_one - 1;
  entries_.write(entry).item = kUnknown;
  entries_.write(entry).was_evicted = 1;
  links_.clear(item);
  if (entries_.read(entry).only_from_events == 0) return;
  set_tags(entry, {});
  erase(entry);
}

void Catalogue::erase(Index entry) {
  entries_.clear(entry);
  described_.erase(entry);
}

std::optional<Refusal> Catalogue::apply(const Command& command, const IdTable& items,
                                        std::size_t memory_limit) {
  const ItemChange change = ItemChange::of(command);
  if (const std::size_t added = most_bytes(change, command.id);
      added > 0 && bytes() + added > memory_limit / 2)
    return Refusal{"memory", "item descriptions may take half of 'max_memory': raise it, or delete some"};
  make(change, command.id, items.find(command.id), false);
  return std::nullopt;
}

void Catalogue::note_artist(Index item, std::string_view id, std::string_view artist) {
  if (artist_of(item) == kUnknown) make({.artist = std::string(artist)}, id, item, true);
}

void Catalogue::make(const ItemChange& change, std::string_view id, std::optional<Index> item,
                     bool from_event) {
  const auto [entry, added] = described_.intern(id, kNoActivity);
  entries_.reach(entry);
  if (added) entries_.write(entry) = {.item = kUnknown, .hidden = 0, .only_from_events = 1, .was_evicted = 0};
  if (!from_event) entries_.write(entry).only_from_events = 0;
  if (change.hidden) set_hidden(entry, *change.hidden);
  if (change.title) titles_.assign(entry, *change.title);
  if (change.tags || change.artist) set_tags(entry, tag_names_after(change, entry));

  if (item) link(*item, entry);
  if (entries_.read(entry).hidden == 0 && titles_.size(entry) == 0 && tags_.size(entry) == 0) {
    if (item) links_.clear(*item);
    erase(entry);
  }
}

std::vector<std::string> Catalogue::tag_names_after(const ItemChange& change, Index entry) const {
  std::vector<std::string> names = change.tags.value_or(std::vector<std::string>());
  for (const Membership membership : tags_.read(entry)) {
    if (is_artist(membership.tag) ? !change.artist : !change.tags)
      names.emplace_back(tag_names_.name(membership.tag));
  }
  if (change.artist && !change.artist->empty()) names.push_back(kArtistMark + *change.artist);
  return names;
}

bool Catalogue::is_artist(Index tag) const { return tag_names_.name(tag).front() == kArtistMark; }

Index Catalogue::artist_of(Index item) const {
  const Tags tags = tags_of(item);
  return !tags.empty() && is_artist(tags.back().tag) ? tags.back().tag : kUnknown;
}

std::optional<Index> Catalogue::find_artist(std::string_view name) const {
  return tag_names_.find(kArtistMark + std::string(name));
}

void Catalogue::take(const Catalogue& other, const IdTable& items) {
  *this = other;
  links_ = Rows<Link>();
  for (Index entry = 0; entry < described_.end(); ++entry) {
    if (!described_.live(entry)) continue;
    entries_.write(entry).item = kUnknown;
    if (const auto item = items.find(described_.name(entry))) link(*item, entry);
  }
}

void Catalogue::set_hidden(Index entry, bool hidden) {
  std::uint16_t& stored = entries_.write(entry).hidden;
  hidden_count_ -= stored;
  stored = hidden ? 1 : 0;
  hidden_count_ += stored;
}

void Catalogue::set_tags(Index entry, const std::vector<std::string>& names) {
  for (const Membership membership : tags_.write(entry)) leave_tag(membership);
  std::vector<Membership> memberships;
  for (const std::string& name : names) {
    const Index tag = tag_names_.intern(name, kNoActivity).index;
    memberships.push_back({tag, static_cast<Index>(members_.size(tag))});
    members_.push_back(tag, entry);
  }
  tags_.assign(entry, memberships);
}

void Catalogue::leave_tag(Membership membership) {
  const auto members = members_.write(membership.tag);
  const Index moved = members[membership.position] = members.back();
  std::ranges::find(tags_.write(moved), membership.tag, &Membership::tag)->position = membership.position;
  if (members_.resize(membership.tag, members.size() - 1).empty()) tag_names_.erase(membership.tag);
}

bool Catalogue::entry_has_tag(Index entry, Index tag) const {
  return std::ranges::count(tags_.read(entry), tag, &Membership::tag) > 0;
}

bool Catalogue::has_tag(Index item, Index tag) const {
  const Link found = link_of(item);
  return found.entry_plus_one != 0 && entry_has_tag(found.entry_plus_one - 1, tag);
}

bool Catalogue::has_tag(std::string_view id, Index tag) const {
  const auto entry = described_.find(id);
  return entry && entry_has_tag(*entry, tag);
}

bool Catalogue::hidden(std::string_view id) const {
  const auto entry = described_.find(id);
  return entry && entries_.read(*entry).hidden != 0;
}

Json Catalogue::describe(std::string_view id) const {
  Json described = {{"item", id}};
  const auto entry = described_.find(id);
  if (!entry) return described;
  const auto title = titles_.read(*entry);
  if (!title.empty()) described["title"] = std::string(title.begin(), title.end());
  for (const Membership membership : tags_.read(*entry)) {
    const std::string_view name = tag_names_.name(membership.tag);
    if (is_artist(membership.tag)) {
      described["artist"] = name.substr(1);
    } else {
      described["tags"].push_back(name);
    }
  }
  return described;
}

std::size_t Catalogue::bytes() const {
  return described_.bytes() + described_.size() * (sizeof(Entry) + sizeof(Link)) + titles_.bytes() +
         tags_.bytes() + tag_names_.bytes() + members_.bytes();
}

/// `hidden` had all four bytes, and was 0 or 1.
Migration Catalogue::Entry::migration_from(std::uint32_t /*layout*/) {
  struct Entry0 {
    Index item;
    std::uint32_t hidden;
  };
  return Migration::of<Entry0>(
      [](const Entry0& old) { return Entry{old.item, static_cast<std::uint16_t>(old.hidden), 0, 0}; });
}

void Catalogue::transfer(Archive& archive) {
  archive.section("catalogue", 1);
  archive(described_, entries_, titles_, tags_, tag_names_, members_, links_, hidden_count_);
  Archive::require(entries_.size() == described_.end(), "the catalogue's sizes disagree");
}

}  // namespace freshet::catalogue
