#include "online_models/catalogue/item_commands.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/catalogue/catalogue.hpp"

namespace freshet::catalogue {
namespace {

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

std::optional<std::string> bounded_text(const Request& request, std::string_view name,
                                        std::size_t most_bytes) {
  auto text = request.text(name);
  if (text && text->size() > most_bytes)
    throw BadRequest(fmt::format("'{}' must be at most {} bytes long", name, most_bytes));
  return text;
}

}  // namespace

ItemChange ItemChange::of(const Command& command) {
  if (command.remove) return {.hidden = false, .title = "", .tags = std::vector<std::string>(), .artist = ""};
  const Request& request = command.arguments;
  ItemChange change{.title = bounded_text(request, "title", Catalogue::kMostTitleBytes),
                    .artist = bounded_text(request, "artist", Catalogue::kMostArtistBytes)};
  if (is_given(request, "hidden")) change.hidden = request.flag("hidden", false);
  if (is_given(request, "tags")) change.tags = read_tags(request);
  if (!change.hidden && !change.title && !change.tags && !change.artist)
    throw BadRequest("give 'hidden', 'title', 'tags' or 'artist'");
  return change;
}

DescriptionShape item_shape(FieldShape item) {
  std::erase(item.aliases, "title");
  item.aliases.emplace_back("id");
  return {.collection = "items",
          .topics_setting = "item_topics",
          .input_setting = "item_input",
          .id = std::move(item),
          .fields = {{"title", {"name"}, true},
                     {"tags", {"genres", "genre", "categories", "category", "tag"}, true},
                     {"hidden", {"ishidden", "isdeleted"}, true},
                     {"artist", {"artistname"}, true}},
          .unless_given = R"({"hidden":false})",
          .for_deletion = R"({"hidden":true})"};
}

std::vector<CommandSpec> item_commands() {
  using enum Parameter::Type;
  const auto check = [](const Command& command) { ItemChange::of(command); };
  return {
      {.collection = "items",
       .summary =
           "Sets an item's title, tags or artist, or hides it from lists. Fields not given stay as they are.",
       .parameters = {{"hidden", flag, "Whether lists leave the item out."},
                      {"title", text, "Shown beside the item in lists."},
                      {"tags", texts, "Replaces the item's tags, which lists can be narrowed to."},
                      {"artist", text, "Who made it. A playlist does not have one artist twice running."}},
       .example = R"json({"title":"Metropolis (1927)","tags":["Drama","Sci-Fi"],"hidden":false})json",
       .check = check},
      {.collection = "items",
       .remove = true,
       .summary = "Clears an item's description, and shows it again. What was learned stays.",
       .parameters = {},
       .example = "{}",
       .check = check},
  };
}

}  // namespace freshet::catalogue
