#include "daemon/cli/items.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/remote.hpp"
#include "daemon/engine/journal/commands.hpp"
#include "stream/file/named_rows.hpp"

namespace freshet::cli {
namespace {

constexpr const char* kItemCollection = "items";

Json tags_in(std::string_view cell) {
  std::vector<std::string> tags;
  boost::split(tags, cell, boost::is_any_of(cell.find('|') == std::string_view::npos ? ",;" : "|"));
  for (std::string& tag : tags) boost::trim(tag);
  std::erase_if(tags, [](const std::string& tag) { return tag.empty() || tag == "(no genres listed)"; });
  return tags;
}

/// Visits each row as the id and body of a valid command.
void read_items(
    const std::string& path, const engine::ModelSpec& spec,
    const std::function<void(const std::string&, const Json&, const engine::commands::Describe&)>& visit) {
  const CommandSpec* command = engine::commands::find_command(*spec.kind, kItemCollection, false);
  if (command == nullptr) throw UsageError(fmt::format("a {} model has no items", spec.kind->name));
  FieldShape id = spec.kind->fields.item;
  std::erase_if(id.aliases, [](const std::string& alias) { return alias == "title" || alias == "name"; });
  id.aliases.emplace_back("id");
  const std::vector<FieldShape> columns{id,
                                        {"title", {"name"}, true},
                                        {"tags", {"genres", "genre", "categories", "category", "tag"}, true},
                                        {"hidden", {}, true}};
  std::size_t rows = 0;
  stream::read_named_rows(
      path, columns, spec.input.encoding, [&](std::span<const std::string_view> cells, std::int64_t line) {
        try {
          Json body = Json::object();
          if (!cells[1].empty()) body["title"] = cells[1];
          if (!cells[2].empty()) body["tags"] = tags_in(cells[2]);
          if (!cells[3].empty())
            body["hidden"] =
                Request({{"hidden", boost::to_lower_copy(std::string(cells[3]))}}).flag("hidden", false);
          if (body.empty()) return;
          const std::string item(cells[0]);
          const auto describe = engine::commands::Describe::of(*command, item, body);
          std::ignore = describe.for_kind(*spec.kind);
          visit(item, body, describe);
          ++rows;
        } catch (const BadRequest& error) {
          throw std::runtime_error(fmt::format("{}, line {}: {}", path, line, error.what()));
        }
      });
  if (rows == 0) throw std::runtime_error(path + " has no row with a title, tags or hidden");
}

}  // namespace

void apply_items(const std::string& path, engine::Backtest& backtest) {
  read_items(path, *backtest.state().spec, [&](const auto&, const auto&, const auto& describe) {
    backtest.learner().command(describe.json);
  });
}

void run_items(const Settings& settings, const Arguments& arguments) {
  constexpr std::size_t kItemsPerRequest = 1000;
  // Read it all first, so that a bad row sends nothing.
  std::vector<Json> requests;
  std::size_t count = 0;
  read_items(arguments.items, *settings.model(arguments.model),
             [&](const std::string& item, const Json& body, const auto&) {
               if (count++ % kItemsPerRequest == 0) requests.emplace_back();
               requests.back()[item].update(body);
             });
  const Send send = remote_daemon(settings, arguments.url);
  ProgressLine progress("sending");
  for (std::size_t i = 0; i < requests.size(); ++i) {
    require_success(send({"PUT", model_path(arguments.model, kItemCollection), requests[i].dump()}));
    progress.update(static_cast<double>(i + 1) / static_cast<double>(requests.size()));
  }
  print_line(fmt::format("{} items sent", count));
}

}  // namespace freshet::cli
