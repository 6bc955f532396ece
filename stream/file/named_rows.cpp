#include "stream/file/named_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stream/file/cell_splitter.hpp"
#include "stream/file/json_splitter.hpp"
#include "stream/file/table_layout.hpp"
#include "stream/input/json_parser.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

std::string member_text(simdjson::dom::element element) {
  Digits digits;
  const auto scalar_text = [&](simdjson::dom::element scalar) {
    const Value value = value_of(name_within(scalar), "");
    return value.type == Value::Type::nested ? "" : text_of(value, digits);
  };
  simdjson::dom::array items;
  if (element.get(items) != simdjson::SUCCESS) return std::string(scalar_text(element));
  std::string joined;
  for (const simdjson::dom::element item : items)
    joined.append(joined.empty() ? "" : "|").append(scalar_text(item));
  return joined;
}

class NamedRowReader {
 public:
  NamedRowReader(TextWindow& window, const std::vector<FieldShape>& wanted, const NamedRowVisitor& visit)
      : window_(window), wanted_(wanted), names_(wanted), visit_(visit), cells_(wanted.size()) {}

  void read_table() {
    TableLayout table = find_table_layout(window_.view(), wanted_, "");
    if (table.names_known == 0) {
      std::vector<std::string> in_order(wanted_.size());
      std::ranges::transform(wanted_, in_order.begin(), &FieldShape::name);
      table.use_columns(std::move(in_order));
    }
    const std::vector<std::size_t> positions = names_.locate(table.columns);
    for (CellSplitter splitter(window_, table.delimiter); splitter.next();) {
      if (splitter.line() <= table.header_line) continue;
      if (splitter.has_open_quote()) window_.fail(splitter.line(), "a quote is not closed");
      if (table.header_line != 0 && splitter.overflows(table.columns.size())) {
        window_.fail(splitter.line(), "the row has more cells than the header");
      }
      give(table.columns, splitter.cells(), positions, splitter.line());
    }
  }

  void read_json() {
    JsonParser parser;
    for (JsonSplitter splitter(window_); splitter.next();) {
      const auto root = parser.parse(splitter.value());
      if (!root) window_.fail(splitter.line(), root.error().reason);
      simdjson::dom::object object;
      if (root->get(object) != simdjson::SUCCESS) window_.fail(splitter.line(), "a row is a JSON object");
      std::vector<std::string> columns;
      std::vector<std::string> texts;
      for (const auto [name, element] : object) {
        columns.emplace_back(name);
        texts.push_back(member_text(element));
      }
      give(columns, std::vector<std::string_view>(texts.begin(), texts.end()), names_.locate(columns),
           splitter.line());
    }
  }

 private:
  void give(const std::vector<std::string>& columns, std::span<const std::string_view> row,
            const std::vector<std::size_t>& positions, std::int64_t line) {
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      cells_[i] = positions[i] < row.size() ? row[positions[i]] : "";
      if (cells_[i].empty() && !wanted_[i].optional) {
        window_.fail(line,
                     fmt::format("{} is missing; the columns are {}", wanted_[i].name, excerpts(columns)));
      }
      if (!is_utf8(cells_[i])) {
        window_.fail(
            line,
            fmt::format("{} is {}, which is not UTF-8; set the file's encoding, for example to windows-1252",
                        wanted_[i].name, excerpt(cells_[i])));
      }
    }
    visit_(cells_, line);
  }

  TextWindow& window_;
  const std::vector<FieldShape>& wanted_;
  NameTable names_;
  const NamedRowVisitor& visit_;
  std::vector<std::string_view> cells_;
};

}  // namespace

void read_named_rows(const std::string& path, const std::vector<FieldShape>& wanted,
                     const std::string& encoding, const NamedRowVisitor& visit) {
  const InputFile file(path);
  TextWindow window(file, encoding);
  NamedRowReader reader(window, wanted, visit);
  if (starts_like_json(window.view())) {
    reader.read_json();
  } else {
    reader.read_table();
  }
}

}  // namespace freshet::stream
