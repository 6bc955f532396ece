#include "stream/file/file_rows.hpp"

#include <fmt/format.h>

#include <charconv>

#include "stream/file/cell_splitter.hpp"
#include "stream/file/json_splitter.hpp"
#include "stream/input/field_map.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/text.hpp"

namespace freshet::stream {
namespace {

class TableRows final : public FileRows {
 public:
  TableRows(const FilePlan& plan, std::int64_t now_ms)
      : table_(*plan.table),
        now_ms_(now_ms),
        window_(plan.file, plan.settings.encoding),
        splitter_(window_, table_.delimiter),
        map_(plan.settings),
        builder_(plan.shape, plan.settings, plan.traits) {
    const auto located = FieldNames(plan.shape, plan.settings).locate(table_.columns);
    for (std::size_t field = 0; field < located.size(); ++field) {
      if (located[field] != NameTable::kNone) bind(fields_.extend_to(field), located[field]);
    }
    map_.take_metadata({.timestamp_ms = now_ms});
    for (FieldMap::Slot& slot : map_.slots()) {
      if (slot.source.from != Source::From::constant) bind(slot.value, table_.column_named(slot.plain_name));
    }
    while (splitter_.line() < table_.header_line && splitter_.next()) header_ = splitter_.row();
  }

  const Reading* next(Place& place) override {
    if (!next_row()) return nullptr;
    place.line = splitter_.line();
    place.index = index_++;
    place.original = splitter_.row();
    if (!is_well_formed()) return &reject_row();
    return fill_fields() ? &builder_.build(fields_, now_ms_)
                         : &builder_.skip("where", "left out by input.where");
  }

  bool scan(Depth /*depth*/, const Fields*& fields) override {
    if (!next_row()) return false;
    fields = is_well_formed() && fill_fields() ? &fields_ : nullptr;
    return true;
  }

  [[nodiscard]] std::int64_t line() const override { return splitter_.line(); }

 private:
  struct Binding {
    Value* value;
    std::size_t column;
  };

  void bind(Value& value, std::size_t column) {
    if (column == NameTable::kNone) return;
    value = {.type = Value::Type::cell, .name = table_.columns[column]};
    bindings_.push_back({&value, column});
  }

  bool next_row() {
    while (splitter_.next()) {
      // Files that were joined end to end repeat their header.
      if (splitter_.row() != header_) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_well_formed() const {
    return !splitter_.overflows(table_.columns.size()) && !splitter_.has_open_quote() &&
           splitter_.row().size() <= kMaxEventBytes;
  }

  const Reading& reject_row() {
    const std::string_view row = splitter_.row();
    if (row.size() > kMaxEventBytes) {
      return builder_.reject(
          "size", fmt::format("the row has {} bytes; the limit is {}", row.size(), kMaxEventBytes));
    }
    if (splitter_.has_open_quote()) return builder_.reject("row", "a quote is not closed in " + excerpt(row));
    return builder_.reject(
        "row",
        fmt::format("the row has {} cells for {} columns; a cell that holds the delimiter needs quotes: {}",
                    splitter_.cells().size(), table_.columns.size(), excerpt(row)));
  }

  /// False if `where` leaves the row out.
  bool fill_fields() {
    const auto cells = splitter_.cells();
    for (const auto [value, column] : bindings_) value->text = column < cells.size() ? cells[column] : "";
    if (map_.empty()) return true;
    map_.apply(fields_);
    return map_.passes_where(true) && map_.passes_where(false);
  }

  const TableLayout& table_;
  std::int64_t now_ms_;
  TextWindow window_;
  CellSplitter splitter_;
  FieldMap map_;
  ReadingBuilder builder_;
  std::string header_;
  Fields fields_;
  std::vector<Binding> bindings_;
  std::int64_t index_ = 0;
};

/// The whole number in `ts`, if the text is a flat object that has one. Far cheaper than parsing, and wrong
/// only for a text that parsing would reject.
[[gnu::flatten]] std::optional<std::int64_t> canonical_time_in(std::string_view json) {
  constexpr std::string_view kName = R"("ts":)";
  std::size_t colon = json.rfind(':');
  while (colon != std::string_view::npos && !json.substr(0, colon + 1).ends_with(kName)) {
    colon = json.substr(0, colon).rfind(':');
  }
  if (colon == std::string_view::npos || json.substr(0, colon).ends_with(R"(\"ts")") ||
      json.find('{', 1) != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view rest = trimmed(json.substr(colon + 1));
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  return error == std::errc() && end != rest.end() && (*end == ',' || *end == '}') ? std::optional(number)
                                                                                   : std::nullopt;
}

class JsonRows final : public FileRows {
 public:
  JsonRows(const FilePlan& plan, std::int64_t now_ms)
      : now_ms_(now_ms),
        window_(plan.file, plan.settings.encoding),
        splitter_(window_),
        decoder_(plan.shape, plan.settings, &plan.traits),
        ts_decides_(plan.settings.where.empty() &&
                    !unmapped_fields(plan.shape, plan.settings)[kTimeField].name.empty()) {}

  const Reading* next(Place& place) override {
    if (!splitter_.next()) return nullptr;
    place.line = splitter_.line();
    place.index = index_++;
    place.original = splitter_.value();
    return &decoder_.decode(record());
  }

  bool scan(Depth depth, const Fields*& fields) override {
    if (!splitter_.next()) return false;
    const auto time =
        depth == Depth::time_and_mark && ts_decides_ ? canonical_time_in(splitter_.value()) : std::nullopt;
    time_alone_[kTimeField].type = Value::Type::integer;
    time_alone_[kTimeField].integer = time.value_or(0);
    fields = time ? &time_alone_ : decoder_.locate(record());
    return true;
  }

  [[nodiscard]] std::int64_t line() const override { return splitter_.line(); }

 private:
  [[nodiscard]] Record record() const { return {.value = splitter_.value(), .timestamp_ms = now_ms_}; }

  std::int64_t now_ms_;
  TextWindow window_;
  JsonSplitter splitter_;
  Decoder decoder_;
  bool ts_decides_;  ///< Whether a member called `ts` is always the event's time.
  Fields time_alone_;
  std::int64_t index_ = 0;
};

}  // namespace

std::unique_ptr<FileRows> FileRows::open(const FilePlan& plan, std::int64_t now_ms) {
  if (plan.table) return std::make_unique<TableRows>(plan, now_ms);
  return std::make_unique<JsonRows>(plan, now_ms);
}

}  // namespace freshet::stream
