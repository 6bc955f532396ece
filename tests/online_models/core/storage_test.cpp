#include <doctest/doctest.h>

#include <map>
#include <thread>

#include "online_models/core/archive.hpp"
#include "online_models/core/id_table.hpp"
#include "online_models/core/random.hpp"

namespace freshet {

TEST_CASE("rows of any width keep their values, and a copy keeps the values it was made with") {
  for (const std::size_t width : {1U, 3U, 1000U, 2049U, 20000U}) {
    const auto count = static_cast<Index>(200000 / width);
    Rows<std::uint32_t> rows(width);
    for (Index row = 0; row < count; ++row) {
      rows.reach(row);
      REQUIRE((&rows.read(row))[width - 1] == 0);
      std::fill_n(&rows.write(row), width, row + 1);
    }
    std::size_t wrong = 0;
    std::jthread reader([&wrong, width, frozen = rows] {
      for (Index row = 0; row < frozen.size(); ++row) wrong += (&frozen.read(row))[width - 1] != row + 1;
    });
    for (Index row = 0; row < count; ++row) (&rows.write(row))[width - 1] = 0;
    reader.join();
    CHECK(wrong == 0);
    CHECK((&rows.read(count - 1))[width - 1] == 0);
  }
}

TEST_CASE("lists behave as vectors do, through copies and archives") {
  Random random(1);
  Lists<std::uint16_t> lists;
  std::vector<std::vector<std::uint16_t>> expected(200);
  for (int step = 0; step < 20000; ++step) {
    const Index list = random.below(200);
    const std::size_t size = random.skewed(20000);
    if (step % 3 == 0) {
      lists.resize(list, size);
      expected[list].resize(size);
    } else {
      lists.push_back(list, static_cast<std::uint16_t>(step));
      expected[list].push_back(static_cast<std::uint16_t>(step));
    }
    if (step % 5000 == 0) {
      Lists<std::uint16_t> frozen = lists;
      load_from_string(lists, save_to_string(frozen));
    }
  }
  for (Index list = 0; list < expected.size(); ++list) {
    CHECK(std::ranges::equal(lists.read(list), expected[list]));
    lists.clear(list);
  }
  CHECK(lists.bytes() == 0);
}

TEST_CASE("an id table agrees with a map, and evicts in exact order of activity") {
  Random random(2);
  IdTable table;
  std::map<std::string, std::uint64_t> stamps;
  for (std::uint64_t stamp = 1; stamp <= 20000; ++stamp) {
    const std::uint32_t number = random.below(5000);
    const std::string id = std::string(number % 40, 'x') + std::to_string(number);
    const auto [index, added] = table.intern(id, stamp);
    REQUIRE(added == !stamps.contains(id));
    REQUIRE(table.name(index) == id);
    stamps[id] = stamp;
    if (table.size() <= 1500) continue;
    const auto oldest = std::ranges::min_element(stamps, {}, [](const auto& entry) { return entry.second; });
    const auto victim = static_cast<Index>(table.least_recent().index);
    REQUIRE(table.name(victim) == oldest->first);
    table.erase(victim);
    REQUIRE(!table.find(oldest->first));
    stamps.erase(oldest);
  }
  for (const auto& entry : stamps) CHECK(table.find(entry.first).has_value());
}

TEST_CASE("an erased id leaves no bytes in the saved table") {
  for (const std::string id : {"secret", "secret-and-too-long-to-lie-in-its-entry"}) {
    IdTable table;
    const Index index = table.intern(id, 1).index;
    table.intern("another-id-that-is-too-long-for-an-entry", 2);
    REQUIRE(save_to_string(table).find("secret") != std::string::npos);
    table.erase(index);
    CHECK(save_to_string(table).find("secret") == std::string::npos);
  }
}

TEST_CASE("an archive refuses any cut and any changed byte") {
  std::map<std::string, std::vector<double>> original{{"few", {1, 2}}, {"many", std::vector<double>(600, 3)}};
  const std::string bytes = save_to_string(original);
  decltype(original) loaded;
  load_from_string(loaded, bytes);
  CHECK(loaded == original);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 1;
    REQUIRE_THROWS_AS(load_from_string(loaded, changed), DamagedState);
    REQUIRE_THROWS_AS(load_from_string(loaded, bytes.substr(0, at)), DamagedState);
  }
}

}  // namespace freshet
