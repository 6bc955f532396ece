#include <doctest/doctest.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "daemon/engine/clock.hpp"
#include "daemon/http/client.hpp"
#include "stream/kafka/kafka_log.hpp"
#include "stream/scanner.hpp"
#include "tests/support/broker.hpp"

namespace freshet::testing {
namespace {

class DaemonProcess {
 public:
  DaemonProcess(const std::string& name, const std::string& folder) {
    std::vector<std::string> words{
        FRESHET_BINARY, "serve",
        "--brokers",    test_brokers(),
        "--listen",     address_,
        "--data-dir",   folder,
        "--set",        "name=" + name,
        "--set",        "cluster.session_timeout=2s",
        "--set",        fmt::format(R"(models={{"ratings":{{"topics":"{}"}}}})", name)};
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    REQUIRE(posix_spawn(&id_, FRESHET_BINARY, nullptr, nullptr, arguments.data(), environ) == 0);
  }
  DaemonProcess(const DaemonProcess&) = delete;
  DaemonProcess& operator=(const DaemonProcess&) = delete;
  ~DaemonProcess() {
    if (id_ != 0) end(SIGKILL);
  }

  /// Returns the status as `wait` gives it.
  int end(int signal) {
    int status = 0;
    kill(id_, signal);
    waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

  /// Null until it answers.
  [[nodiscard]] Json ask(const std::string& query) const {
    try {
      const http::Response answer =
          http::Client(address_).send({"GET", "/v1/models/ratings/" + query}, std::chrono::seconds(10));
      return answer.status == 200 ? Json::parse(answer.body) : Json();
    } catch (const http::Unreachable&) {
      return {};
    }
  }

  void await_events(int count) const {
    for (const engine::Stopwatch waited; ask("stats")["events"] != count;
         std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      REQUIRE(waited.seconds() < 120);
  }

  /// Queries may see one commit ahead, but a command is answered only once it is committed.
  void await_commit() const {
    REQUIRE(http::Client(address_).send({"DELETE", "/v1/users/nobody"}, std::chrono::seconds(30)).status ==
            200);
  }

 private:
  std::string address_ = fmt::format("127.0.0.1:{}", random_port());
  pid_t id_ = 0;
};

TEST_CASE("OnKafka, the daemon goes on where it stopped: after a clean stop, a kill and a lost disk") {
  constexpr int kPerRound = 2000;
  const std::string name = unique_name();
  const ScratchFolder folder;
  const auto log = stream::open_kafka_log({test_brokers(), {}});
  log->ensure_topic(name, 4, stream::Retention::log_default);

  int sent = 0;
  Json last_answer;
  for (const int signal : {SIGTERM, SIGKILL, SIGKILL, SIGTERM}) {
    if (sent == 3 * kPerRound) std::filesystem::remove_all(folder.path());
    DaemonProcess daemon(name, folder.path());
    daemon.await_events(sent);
    if (sent > 0) CHECK(daemon.ask("predict?user=1&item=1") == last_answer);

    std::vector<std::string> events(kPerRound);
    std::vector<stream::Outgoing> records;
    for (std::string& event : events) {
      event = Json{{"user", sent % 50}, {"item", sent % 31}, {"rating", 1 + sent % 5}}.dump();
      records.push_back({sent++ % 4, "", event});
    }
    log->append(name, records);
    daemon.await_events(sent);
    daemon.await_commit();
    last_answer = daemon.ask("predict?user=1&item=1");
    CHECK(daemon.end(signal) == (signal == SIGTERM ? 0 : signal));
  }

  std::multiset<std::string> ids;
  stream::Scanner scanner(*log, {{name + ".ratings.predictions", 0}, 0});
  while (const stream::Record* record = scanner.next())
    ids.insert(Json::parse(record->value)["id"].get<std::string>());
  CHECK(ids.size() == sent);
  CHECK(std::ranges::adjacent_find(ids) == ids.end());
}

}  // namespace
}  // namespace freshet::testing
