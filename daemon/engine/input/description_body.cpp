#include "daemon/engine/input/description_body.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "stream/input/flags.hpp"

namespace freshet::engine {
namespace {

std::vector<std::string> list_in(std::string_view text) {
  // Change feeds and database exports write an array as JSON in a text, or in braces.
  if (const Json array = text.starts_with('[') ? Json::parse(text, nullptr, false) : Json();
      array.is_array() &&
      std::all_of(array.begin(), array.end(), [](const Json& part) { return part.is_string(); }))
    return array;
  const bool is_braced = text.starts_with('{') && text.ends_with('}');
  if (is_braced) text = text.substr(1, text.size() - 2);
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(text.find('|') == std::string_view::npos ? ",;" : "|"));
  for (std::string& part : parts)
    boost::trim_if(part, boost::is_space() || boost::is_any_of(is_braced ? "\"" : ""));
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "(no genres listed)"; });
  return parts;
}

Json argument_from(const stream::RowDecoder::Cell& cell, const Parameter& parameter) {
  std::string text = fmt::to_string(fmt::join(cell.texts, ", "));
  if (parameter.type == Parameter::Type::texts) return cell.is_array ? cell.texts : list_in(text);
  if (parameter.type != Parameter::Type::flag) return text;
  const std::optional<bool> flag = text.empty() ? false : stream::parse_flag(text);
  if (!flag)
    throw BadRequest(fmt::format("'{}' must be true or false, yes or no, or 1 or 0", parameter.name));
  return *flag;
}

}  // namespace

Json description_body(const DescriptionShape& shape, const CommandSpec& command,
                      std::span<const std::optional<stream::RowDecoder::Cell>> cells) {
  Json body = Json::object();
  for (std::size_t field = 0; field < cells.size(); ++field) {
    const auto& cell = cells[field];
    // A PUT with no `for_deletion` replaces the whole entry, so an empty field has nothing to clear.
    if (!cell || (cell->texts.empty() && shape.for_deletion.empty())) continue;
    const std::string& name = shape.fields[field].name;
    body[name] = argument_from(*cell, *std::ranges::find(command.parameters, name, &Parameter::name));
  }
  return body;
}

}  // namespace freshet::engine
