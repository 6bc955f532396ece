// What the engine assumes of a log, held against each back end.

#include <doctest/doctest.h>

#include <fstream>
#include <thread>

#include "stream/embedded/embedded_log.hpp"
#include "stream/kafka/kafka_log.hpp"
#include "stream/partitioner.hpp"
#include "tests/support/broker.hpp"
#include "tests/support/memory_log.hpp"

namespace freshet::testing {
namespace {

using stream::Retention;
using Values = std::vector<std::string>;

struct OnKafka {
  std::unique_ptr<stream::Log> log = stream::open_kafka_log({test_brokers(), {}});
};

struct Embedded {
  ScratchFolder folder;
  std::unique_ptr<stream::Log> log = stream::open_embedded_log(folder.path() / "log");
};

struct InMemory {
  MemoryCluster cluster;
  std::unique_ptr<stream::Log> log = std::make_unique<MemoryLog>(cluster);
};

template <class Condition>
bool eventually(const Condition& condition) {
  for (int i = 0; i < 6000; ++i) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

/// Each record's key and value from an offset to the end, then "lost" if reading broke off.
Values read_to_end(stream::Log& log, const stream::Position& from) {
  stream::Wakeup wakeup;
  const auto reader = log.read({from}, wakeup);
  Values values;
  REQUIRE(eventually([&] {
    const stream::Fetch fetch = reader->fetch(0);
    for (const stream::Record& record : fetch.records)
      values.push_back(fmt::format("{}{}", record.key, record.value));
    if (fetch.lost) values.emplace_back("lost");
    return fetch.at_end || fetch.lost;
  }));
  return values;
}

TEST_CASE_TEMPLATE_DEFINE("the log's contract", BackEnd, contract) {
  const BackEnd back_end;
  stream::Log& log = *back_end.log;
  const std::string topic = unique_name();
  const stream::Partition first{topic, 0};
  const stream::Partition second{topic, 1};
  CHECK(log.partition_count(topic) == 0);
  REQUIRE(log.ensure_topic(topic, 2, Retention::until_trimmed) == 2);

  SUBCASE("only a topic that exists has an id") {
    CHECK(log.topic_id(topic + "-not").empty());
    CHECK_FALSE(log.topic_id(topic).empty());
  }

  SUBCASE("topics grow, and never shrink") {
    CHECK(log.ensure_topic(topic, 1, Retention::until_trimmed) == 2);
    CHECK(log.ensure_topic(topic, 3, Retention::until_trimmed) == 3);
    CHECK(read_to_end(log, {{topic, 2}, 0}).empty());
  }

  SUBCASE("appended records are read in order, from any offset") {
    CHECK(log.append(topic, {{{0, "k", "a"}, {1, "", "b"}, {0, "", "c"}}}) ==
          std::map<int, std::int64_t>{{0, 1}, {1, 0}});
    CHECK(log.extent(first).high == 2);
    CHECK(read_to_end(log, {first, 0}) == Values{"ka", "c"});
    CHECK(read_to_end(log, {first, 1}) == Values{"c"});
  }

  SUBCASE("a reader at the end gets what comes later") {
    stream::Wakeup wakeup;
    const auto reader = log.read({{first, 0}, {second, 0}}, wakeup);
    REQUIRE(eventually([&] { return reader->fetch(1).at_end; }));
    log.append(topic, {{{1, "", "a"}}});
    CHECK(eventually([&] { return reader->fetch(1).records.size() == 1; }));
  }

  SUBCASE("a transaction shows whole or not at all, and a fenced writer cannot commit") {
    const auto old_writer = log.fence(topic, {topic});
    old_writer->write(topic, {{{0, "", "a"}, {1, "", "b"}}});
    old_writer->commit();
    old_writer->write(topic, {{{0, "", "never"}}});
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Long enough to reach a broker.
    const auto new_writer = log.fence(topic, {topic});
    CHECK_THROWS_AS(old_writer->commit(), stream::LogError);
    new_writer->write(topic, {{{0, "", "c"}}});
    new_writer->commit();
    CHECK(eventually([&] { return read_to_end(log, {first, 0}) == Values{"a", "c"}; }));
    CHECK(read_to_end(log, {second, 0}) == Values{"b"});
  }

  SUBCASE("a reader reaches the ends that the log tells, markers and all, and its records outlive it") {
    const auto writer = log.fence(topic, {topic});
    writer->write(topic, {{{1, "", "a"}, {1, "", "b"}}});
    writer->commit();
    std::vector<std::int64_t> ends;
    REQUIRE(eventually([&] { return (ends = log.ends({first, second})).at(1) >= 2; }));
    CHECK(ends == std::vector{log.extent(first).high, log.extent(second).high});
    stream::Fetch kept;
    {
      stream::Wakeup wakeup;
      const auto reader = log.read({{second, 0}}, wakeup);
      CHECK(eventually([&] {
        const stream::Fetch fetch = reader->fetch(0);
        if (!fetch.records.empty()) kept = fetch;
        return fetch.next_offset == ends[1];
      }));
    }
    CHECK(kept.records.back().value == "b");
  }

  SUBCASE("reading what was trimmed, or past the end, is never silent") {
    log.append(topic, {{{0, "", "a"}, {0, "", "b"}, {0, "", "c"}}});
    log.trim({first, 2});
    log.trim({first, 1});
    CHECK(log.extent(first).low == 2);
    CHECK(read_to_end(log, {first, 2}) == Values{"c"});
    CHECK(read_to_end(log, {first, 1}) == Values{"lost"});
    CHECK(read_to_end(log, {first, 9}) == Values{"lost"});
  }
}

TEST_CASE_TEMPLATE_DEFINE("a lone member gets every partition, and a new round when it asks", BackEnd,
                          membership) {
  const BackEnd back_end;
  const std::string name = unique_name();
  back_end.log->ensure_topic(name, 2, Retention::until_trimmed);
  const auto member = back_end.log->join({name, {name}, "a label", 6000}, [] {});
  REQUIRE(eventually([&] { return member->assignment().current; }));
  const stream::Assignment before = member->assignment();
  CHECK(before.partitions.size() == 2);
  CHECK(back_end.log->members(name).at(0).label == "a label");
  member->renew(before.round);
  CHECK(eventually([&] { return member->assignment().round > before.round; }));
  back_end.log->ensure_topic(name + "-other", 1, Retention::until_trimmed);
  member->subscribe({name + "-other"});
  CHECK(eventually([&] {
    return member->assignment().partitions == std::vector<stream::Partition>{{name + "-other", 0}};
  }));
}

TEST_CASE_TEMPLATE_INVOKE(contract, OnKafka, Embedded, InMemory);
TEST_CASE_TEMPLATE_INVOKE(membership, OnKafka, Embedded);

TEST_CASE("the embedded log opens again whole, and keeps only the newest of what is not state") {
  const ScratchFolder folder;
  const std::string value(1000, 'x');
  std::string identity;
  for (int round = 1; round <= 2; ++round) {
    const auto log = stream::open_embedded_log(folder.path() / "log", 5000);
    log->ensure_topic("state", 1, Retention::until_trimmed);
    log->ensure_topic("output", 1, Retention::log_default);
    for (int i = 0; i < 10; ++i) {
      for (const char* topic : {"state", "output"}) log->append(topic, {{{0, "", value}}});
    }
    CHECK(read_to_end(*log, {{"state", 0}, 0}) == Values(10 * round, value));
    CHECK(log->extent({"output", 0}).low == 10 * round - 4);
    CHECK((std::exchange(identity, log->identity()) == log->identity()) == (round == 2));
  }
}

TEST_CASE("the embedded log redacts records in place, and leaves no byte of them in its files") {
  const ScratchFolder folder;
  const auto log = stream::open_embedded_log(folder.path() / "log");
  log->ensure_topic("output", 1, Retention::log_default);
  for (int run = 0; run < 2; ++run)
    log->append("output", {{{0, "a", "1"}, {0, "somebody", "2"}, {0, "b", "3"}}});
  log->redact("output", [](const stream::Record& record) { return record.key == "somebody"; });
  CHECK(read_to_end(*log, {{"output", 0}, 0}) == Values{"a1", "", "b3", "a1", "", "b3"});
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().string().ends_with("-shm")) continue;  // Closing it would drop SQLite's locks.
    std::ifstream file(entry.path());
    CHECK(std::string(std::istreambuf_iterator<char>(file), {}).find("somebody") == std::string::npos);
  }
}

TEST_CASE("keys are placed as Kafka's Java producer places them") {
  // The hashes in Apache Kafka's own test of murmur2.
  for (const auto& [key, hash] : {std::pair("21", -973932308), {"foobar", -790332482}, {"abc", 479470107}})
    CHECK(stream::partition_of(key, 1000) == (hash & 0x7fffffff) % 1000);
}

TEST_CASE("OnKafka, a state topic that the broker would expire is refused") {
  const OnKafka kafka;
  const std::string topic = unique_name();
  kafka.log->ensure_topic(topic, 1, Retention::log_default);
  CHECK_THROWS_AS(kafka.log->ensure_topic(topic, 1, Retention::until_trimmed), stream::LogRefusal);
}

}  // namespace
}  // namespace freshet::testing
