#include <nlohmann/json.hpp>

#include "daemon/cli/console.hpp"
#include "daemon/cli/descriptions.hpp"
#include "daemon/engine/input/description_body.hpp"
#include "stream/file/named_rows.hpp"

namespace freshet::cli {

Descriptions read_items(const std::string& path, const engine::ModelSpec& spec) {
  Descriptions items(spec, "items");
  const DescriptionShape& shape = spec.kind->descriptions.value();
  std::vector<FieldShape> columns = shape.fields;
  columns.insert(columns.begin(), shape.id);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto& mapping =
        spec.description_input
            .fields[column == 0 ? stream::kKeyField : stream::kFirstExtraField + column - 1];
    for (const stream::Join& join : mapping.value_or(stream::Mapping{})) {
      if (join.parts.size() == 1 && join.parts[0].in_body())
        columns[column].aliases.insert(columns[column].aliases.begin(), join.parts[0].plain_name());
    }
  }
  stream::read_named_rows(
      path, columns, spec.input.encoding, [&](std::span<const std::string_view> texts, std::int64_t line) {
        std::vector<std::optional<stream::RowDecoder::Cell>> cells(shape.fields.size());
        for (std::size_t field = 0; field < cells.size(); ++field) {
          if (!texts[field + 1].empty()) cells[field] = {{std::string(texts[field + 1])}};
        }
        try {
          Json body = engine::description_body(shape, items.command(), cells);
          if (!body.empty()) items.add(std::string(texts[0]), std::move(body));
        } catch (const BadRequest& error) {
          throw std::runtime_error(fmt::format("{}, line {}: {}", path, line, error.what()));
        }
      });
  if (items.size() == 0) throw std::runtime_error(path + " has no row with a title, tags, hidden or artist");
  return items;
}

void run_items(const Settings& settings, const Arguments& arguments) {
  const Descriptions items = read_items(arguments.items, *settings.model(arguments.model));
  items.send(settings, arguments);
  print_line(fmt::format("{} items sent", items.size()));
}

}  // namespace freshet::cli
