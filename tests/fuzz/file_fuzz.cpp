#include <algorithm>
#include <map>

#include "stream/file/named_rows.hpp"
#include "tests/fuzz/reading_rules.hpp"
#include "tests/stream/file/files.hpp"

using namespace freshet::stream;
using namespace freshet::stream::testing;

namespace {

/// The events in time order must be those in input order, stably sorted.
void read_both_ways(const std::string& path, const Setup& setup) {
  using Row = std::pair<std::int64_t, std::string>;
  const EventFiles files({path}, setup.shape, setup.settings, kNowMs);
  insist(!files.findings(0).format.empty());
  const auto events_in = [&](Order order) {
    std::vector<Row> rows;
    files.read(order, [&](const Reading& reading, const Place& place) {
      insist_on_sound(reading, setup.shape);
      if (reading.verdict == Reading::Verdict::event)
        rows.emplace_back(reading.ts_ms, fmt::format("{} {}", place.line, summary(reading)));
    });
    return rows;
  };
  const std::vector<Row> given = events_in(Order::input);
  const std::multimap<std::int64_t, std::string> by_time(given.begin(), given.end());
  insist(events_in(Order::time) == std::vector<Row>(by_time.begin(), by_time.end()));
}

void read_as_titles(const std::string& path, const Setup& setup) {
  read_named_rows(path, {{"item", {}}, {"user", {}, true}}, setup.settings.encoding,
                  [](std::span<const std::string_view> cells, std::int64_t) {
                    insist(!cells[0].empty() && std::ranges::all_of(cells, is_utf8));
                  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const ScratchFile file({reinterpret_cast<const char*>(data), size - 1});
  for (const auto read : {read_both_ways, read_as_titles}) {
    try {
      read(file.path(), setups()[data[size - 1] % setups().size()]);
    } catch (const InputError& error) {
      insist(is_utf8(error.what()));
    }
  }
  return 0;
}
