#include "daemon/cli/csv.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "daemon/cli/console.hpp"
#include "daemon/http/arguments.hpp"

namespace freshet::cli {
namespace {

using CsvRow = std::map<std::string, std::string>;

bool is_table(const Json& value) { return value.is_array() && !value.empty() && value.front().is_object(); }

void gather_rows(const Json& entry, CsvRow row, std::vector<CsvRow>& rows) {
  const auto inner = std::ranges::find_if(entry, is_table);
  for (auto member = entry.begin(); member != entry.end(); ++member) {
    if (member == inner || (member->is_array() && member->empty())) continue;
    row[member.key()] = csv_cell(*member);
    // As `freshet items` reads them.
    if (member.key() == "tags")
      row["tags"] = csv_cell(boost::join(member->get<std::vector<std::string>>(), "|"));
    if (member.key() == "ts" && member->is_number()) row["time"] = utc_time(*member);
  }
  if (inner == entry.end()) return rows.push_back(std::move(row));
  for (const Json& next : *inner) gather_rows(next, row, rows);
}

}  // namespace

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_string() && value.is_primitive()) return value.dump();
  std::string text = value.is_string() ? value.get<std::string>() : http::to_text(value);
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  return text.find_first_of(",;\"\r\n") == std::string::npos
             ? text
             : '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::vector<std::string> csv_lines(const std::vector<Json>& answers) {
  std::vector<CsvRow> rows;
  for (Json answer : answers) {
    answer.erase("next");
    if (std::ranges::none_of(answer, &Json::is_array) || std::ranges::any_of(answer, is_table))
      gather_rows(answer, {}, rows);
  }
  std::vector<std::string> columns{"series", "user",      "item",  "time", "ts",
                                   "value",  "predicted", "lower", "upper"};
  std::erase_if(columns, [&](const std::string& name) {
    return std::ranges::none_of(rows, [&](auto& row) { return row.contains(name); });
  });
  for (const CsvRow& row : rows) {
    for (const auto& cell : row) {
      if (std::ranges::count(columns, cell.first) == 0) columns.push_back(cell.first);
    }
  }
  std::vector<std::string> lines;
  const auto add_line = [&](const auto& cell_of) {
    std::string& line = lines.emplace_back();
    for (const std::string& column : columns)
      line.append(&column == &columns.front() ? "" : ",").append(cell_of(column));
  };
  if (!rows.empty()) add_line([](const std::string& column) { return csv_cell(column); });
  for (CsvRow& row : rows) add_line([&](const std::string& column) { return row[column]; });
  return lines;
}

}  // namespace freshet::cli
