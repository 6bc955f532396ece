#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "daemon/cli/console.hpp"
#include "daemon/cli/descriptions.hpp"
#include "stream/file/named_rows.hpp"

namespace freshet::cli {
namespace {

Json tags_in(std::string_view cell) {
  std::vector<std::string> tags;
  boost::split(tags, cell, boost::is_any_of(cell.find('|') == std::string_view::npos ? ",;" : "|"));
  for (std::string& tag : tags) boost::trim(tag);
  std::erase_if(tags, [](const std::string& tag) { return tag.empty() || tag == "(no genres listed)"; });
  return tags;
}

}  // namespace

Descriptions read_items(const std::string& path, const engine::ModelSpec& spec) {
  Descriptions items(spec, "items");
  FieldShape id = spec.kind->fields.item;
  std::erase_if(id.aliases, [](const std::string& alias) { return alias == "title" || alias == "name"; });
  id.aliases.emplace_back("id");
  const std::vector<FieldShape> columns{id,
                                        {"title", {"name"}, true},
                                        {"tags", {"genres", "genre", "categories", "category", "tag"}, true},
                                        {"hidden", {}, true}};
  stream::read_named_rows(
      path, columns, spec.input.encoding, [&](std::span<const std::string_view> cells, std::int64_t line) {
        try {
          Json body = Json::object();
          if (!cells[1].empty()) body["title"] = cells[1];
          if (!cells[2].empty()) body["tags"] = tags_in(cells[2]);
          if (!cells[3].empty())
            body["hidden"] =
                Request({{"hidden", boost::to_lower_copy(std::string(cells[3]))}}).flag("hidden", false);
          if (!body.empty()) items.add(std::string(cells[0]), std::move(body));
        } catch (const BadRequest& error) {
          throw std::runtime_error(fmt::format("{}, line {}: {}", path, line, error.what()));
        }
      });
  if (items.size() == 0) throw std::runtime_error(path + " has no row with a title, tags or hidden");
  return items;
}

void run_items(const Settings& settings, const Arguments& arguments) {
  const Descriptions items = read_items(arguments.items, *settings.model(arguments.model));
  items.send(settings, arguments);
  print_line(fmt::format("{} items sent", items.size()));
}

}  // namespace freshet::cli
