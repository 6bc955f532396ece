#include "stream/file/event_files.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

namespace freshet::stream {
namespace {

struct Row {
  std::string key;
  std::string item;
  Reading reading;
  Place place;
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

Reading read_cells(const std::vector<std::string_view>& names, std::string_view line,
                   const EventShape& shape) {
  Reading reading;
  const auto cells = split(line, ',');
  for (std::size_t i = 0; i < std::min(names.size(), cells.size()); ++i) {
    if (names[i] == shape.key.name) reading.key = cells[i];
    if (names[i] == shape.item.name) reading.item = cells[i];
    if (names[i] == shape.value.name) std::from_chars(cells[i].begin(), cells[i].end(), reading.value);
    if (names[i] == "ts") std::from_chars(cells[i].begin(), cells[i].end(), reading.ts_ms);
  }
  if (reading.ts_ms < 100'000'000'000) reading.ts_ms *= 1000;
  return reading;
}

}  // namespace

void read_files(const std::vector<std::string>& paths, const EventShape& shape, const InputSettings& settings,
                Order order, std::int64_t now_ms, const ReadingVisitor& visit) {
  Decoder decoder(shape, settings);
  std::vector<Row> rows;
  for (std::size_t file = 0; file < paths.size(); ++file) {
    std::ifstream input(paths[file] == "-" ? "/dev/stdin" : paths[file]);
    if (!input) throw InputError("cannot open " + paths[file]);
    std::string header;
    const bool json = input.peek() == '{';
    if (!json) std::getline(input, header);
    const auto names = split(header, ',');
    Place place{file, json ? 1 : 2, 0, {}, 0};
    for (std::string line; std::getline(input, line); ++place.line, ++place.index) {
      const Reading reading =
          json ? decoder.decode({.value = line, .timestamp_ms = now_ms}) : read_cells(names, line, shape);
      rows.push_back({std::string(reading.key), std::string(reading.item), reading, place});
    }
  }
  if (order == Order::time)
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.reading.ts_ms; });
  for (Row& row : rows) {
    row.reading.key = row.key;
    row.reading.item = row.item;
    row.reading.event_id = {};
    visit(row.reading, row.place);
  }
}

void read_body(std::string_view body, Decoder& decoder, std::int64_t now_ms, const ReadingVisitor& visit) {
  Place place;
  for (const std::string_view line : split(body, '\n')) {
    ++place.line;
    if (line.empty()) continue;
    place.original = line;
    visit(decoder.decode({.value = line, .timestamp_ms = now_ms}), place);
    ++place.index;
  }
}

}  // namespace freshet::stream
