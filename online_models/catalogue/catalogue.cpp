#include "online_models/catalogue/catalogue.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/core/archive.hpp"

namespace freshet::catalogue {
namespace {

/// Descriptions are not evicted, so their tables need no real activity stamp.
constexpr std::uint64_t kNoActivity = 1;

/// The fields that a command sets. The others stay as they are.
struct Change {
  std::optional<bool> hidden;
  std::optional<std::string> title;
  std::optional<std::vector<std::string>> tags;

  /// The most that it can add to a catalogue.
  [[nodiscard]] std::size_t most_bytes(std::string_view id) const {
    constexpr std::size_t kRowBytes = 128;  // More than the fixed cost of an entry or of a tag.
    std::size_t bytes = hidden.value_or(false) ? kRowBytes : 0;
    if (title && !title->empty()) bytes += kRowBytes + 2 * title->size();
    if (tags) {
      for (const std::string& tag : *tags) bytes += kRowBytes + 2 * tag.size();
    }
    return bytes == 0 ? 0 : bytes + kRowBytes + 2 * id.size();
  }
};

bool is_given(const Request& request, const std::string& name) {
  return !request.body().value(name, Json()).is_null() ||
         std::ranges::any_of(request.parameters(), [&](const auto& pair) { return pair.first == name; });
}

std::vector<std::string> read_tags(const Request& request) {
  const std::vector<std::string> given = request.texts("tags");
  if (given.size() > Catalogue::kMostTags) {
    throw BadRequest(fmt::format("'tags' must hold at most {} tags", Catalogue::kMostTags));
  }
  std::vector<std::string> tags;
  for (const std::string& tag : given) {
    if (tag.empty() || tag.size() > Catalogue::kMostTagBytes) {
      throw BadRequest(fmt::format("each of 'tags' must be 1 to {} bytes long", Catalogue::kMostTagBytes));
    }
    if (std::ranges::find(tags, tag) == tags.end()) tags.push_back(tag);
  }
  return tags;
}

Change read_change(const Command& command) {
  if (command.remove) return {.hidden = false, .title = "", .tags = std::vector<std::string>()};
  const Request& request = command.arguments;
  Change change{.hidden = {}, .title = request.text("title"), .tags = {}};
  if (change.title && change.title->size() > Catalogue::kMostTitleBytes) {
    throw BadRequest(fmt::format("'title' must be at most {} bytes long", Catalogue::kMostTitleBytes));
  }
  if (is_given(request, "hidden")) change.hidden = request.flag("hidden", false);
  if (is_given(request, "tags")) change.tags = read_tags(request);
  if (!change.hidden && !change.title && !change.tags) throw BadRequest("give 'hidden', 'title' or 'tags'");
  return change;
}

}  // namespace

std::vector<CommandSpec> item_commands() {
  using enum Parameter::Type;
  const auto check = [](const Command& command) { read_change(command); };
  return {
      {.collection = "items",
       .summary = "Sets an item's title or tags, or hides it from lists. Fields not given stay as they are.",
       .parameters = {{"hidden", flag, "Whether lists leave the item out."},
                      {"title", text, "Shown beside the item in lists."},
                      {"tags", texts, "Replaces the item's tags, which lists can be narrowed to."}},
       .example = R"json({"title":"Metropolis (1927)","tags":["Drama","Sci-Fi"],"hidden":false})json",
       .check = check},
      {.collection = "items",
       .remove = true,
       .summary = "Clears an item's title and tags, and shows it again. What was learned stays.",
       .parameters = {},
       .example = "{}",
       .check = check},
  };
}

void Catalogue::link(Index item, Index entry) {
  Entry& described = entries_.write(entry);
  described.item = item;
  links_.reach(item);
  links_.write(item) = {entry + 1, described.hidden};
}

void Catalogue::item_evicted(Index item) {
  const Link old = link_of(item);
  if (old.entry_plus_one == 0) return;
  entries_.write(old.entry_plus_one - 1).item = kUnseen;
  links_.clear(item);
}

std::optional<Refusal> Catalogue::apply(const Command& command, const IdTable& items,
                                        std::size_t memory_limit) {
  const Change change = read_change(command);
  if (const std::size_t added = change.most_bytes(command.id);
      added > 0 && bytes() + added > memory_limit / 2) {
    return Refusal{"memory", "item descriptions may take half of 'max_memory': raise it, or delete some"};
  }
  const auto [entry, added] = described_.intern(command.id, kNoActivity);
  entries_.reach(entry);
  if (added) entries_.write(entry).item = kUnseen;
  if (change.hidden) set_hidden(entry, *change.hidden);
  if (change.title) titles_.assign(entry, *change.title);
  if (change.tags) set_tags(entry, *change.tags);

  const auto item = items.find(command.id);
  if (item) link(*item, entry);
  if (entries_.read(entry).hidden == 0 && titles_.size(entry) == 0 && tags_.size(entry) == 0) {
    if (item) links_.clear(*item);
    entries_.clear(entry);
    described_.erase(entry);
  }
  return std::nullopt;
}

void Catalogue::take(const Catalogue& other, const IdTable& items) {
  *this = other;
  links_ = Rows<Link>();
  for (Index entry = 0; entry < described_.end(); ++entry) {
    if (!described_.live(entry)) continue;
    entries_.write(entry).item = kUnseen;
    if (const auto item = items.find(described_.name(entry))) link(*item, entry);
  }
}

void Catalogue::set_hidden(Index entry, bool hidden) {
  std::uint32_t& stored = entries_.write(entry).hidden;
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
    described["tags"].push_back(tag_names_.name(membership.tag));
  }
  return described;
}

std::size_t Catalogue::bytes() const {
  return described_.bytes() + described_.size() * (sizeof(Entry) + sizeof(Link)) + titles_.bytes() +
         tags_.bytes() + tag_names_.bytes() + members_.bytes();
}

void Catalogue::transfer(Archive& archive) {
  archive.section("catalogue", 1);
  archive(described_, entries_, titles_, tags_, tag_names_, members_, links_, hidden_count_);
  Archive::require(entries_.size() == described_.end(), "the catalogue's sizes disagree");
}

}  // namespace freshet::catalogue
