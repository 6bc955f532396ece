// Prints JSON lines: the CPU cost of reading one rating, with no model behind the reader, from each sort of
// file and from a record.

#include <algorithm>
#include <ctime>
#include <random>

#include "tests/stream/file/files.hpp"

namespace freshet::stream {
namespace {

constexpr int kRows = 1'000'000;
constexpr int kTrials = 7;

constexpr std::string_view kHeader = "user,item,rating,ts\n";
constexpr std::string_view kTableRow = "{},{},{},{}\n";
constexpr std::string_view kCanonicalRow = R"({{"user":"{}","item":"{}","rating":{},"ts":{}}})";
constexpr std::string_view kUsualNamesRow = R"({{"userId":{},"movieId":{},"stars":{},"timestamp":{}}})";

std::vector<std::string> made_up_rows(std::string_view format) {
  std::mt19937 random(1);
  std::vector<std::string> rows(kRows);
  for (int row = 0; row < kRows; ++row) {
    const auto user = random() % 6000;
    const auto item = random() % 4000;
    const double rating = static_cast<double>(2 + random() % 9) / 2;
    rows[row] = fmt::format(fmt::runtime(format), user, item, rating, testing::kMorningMs / 1000 + row);
  }
  return rows;
}

/// `read` returns how many events it found.
void report(std::string_view source, const std::function<int()>& read) {
  std::vector<double> costs_ns;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::clock_t start = std::clock();
    if (read() != kRows) throw std::runtime_error("some rows were not read as events");
    costs_ns.push_back(1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kRows);
  }
  std::ranges::sort(costs_ns);
  fmt::print(R"({{"bench":"reading","source":"{}","ns_per_row":{:.0f},"least_ns":{:.0f}}})"
             "\n",
             source, costs_ns[kTrials / 2], costs_ns.front());
}

int one_if_event(const Reading& reading) { return reading.verdict == Reading::Verdict::event ? 1 : 0; }

void time_file(std::string_view source, const std::string& contents) {
  const testing::ScratchFile file(contents);
  report(source, [&] {
    int events = 0;
    read_files({file.path()}, testing::kRating, {}, Order::time, testing::kNowMs,
               [&](const Reading& reading, const Place&) { events += one_if_event(reading); });
    return events;
  });
}

void time_json(std::string_view form, std::string_view format) {
  const std::vector<std::string> rows = made_up_rows(format);
  time_file(fmt::format("JSON Lines, {}", form), fmt::format("{}\n", fmt::join(rows, "\n")));
  Decoder decoder(testing::kRating, {});
  report(fmt::format("records, {}", form), [&] {
    int events = 0;
    for (const std::string& row : rows) events += one_if_event(decoder.decode({.value = row}));
    return events;
  });
}

void time_tables() {
  std::vector<std::string> rows = made_up_rows(kTableRow);
  time_file("CSV", fmt::format("{}{}", kHeader, fmt::join(rows, "")));
  std::ranges::shuffle(rows, std::mt19937(1));
  time_file("CSV, shuffled", fmt::format("{}{}", kHeader, fmt::join(rows, "")));
}

}  // namespace
}  // namespace freshet::stream

int main() try {
  using namespace freshet::stream;
  time_tables();
  time_json("canonical", kCanonicalRow);
  time_json("usual names", kUsualNamesRow);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
