#include <spdlog/spdlog.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/event_sender.hpp"
#include "daemon/cli/node.hpp"

namespace freshet::cli {
namespace {

/// After the first burst each model gets 20 events a second, for about three hours.
constexpr std::uint64_t kTrickleEvents = 200'000;
constexpr std::chrono::milliseconds kTricklePause{250};
constexpr std::uint64_t kEventsPerTrickle = 5;
constexpr int kDemoPartitions = 4;

struct Feed {
  EventGenerator next;
  EventSender sender;

  void send(std::uint64_t count) {
    for (; count > 0; --count) sender.add(stream::Reading{next()});
    sender.flush();
  }
};

/// Sends each model its first burst: to its topic if there is a log, and otherwise to the daemon.
std::deque<Feed> start_feeds(const Settings& settings, const Arguments& arguments, bool stay,
                             stream::Log* log, const Send& daemon) {
  std::deque<Feed> feeds;
  for (const engine::SpecPointer& spec : settings.models) {
    const Population population{.seed = arguments.seed,
                                .events = arguments.event_count + (stay ? kTrickleEvents : 0),
                                .end_ms = engine::wall_clock_ms()};
    feeds.emplace_back(spec->kind->make_up(population),
                       log != nullptr && !spec->topics.empty()
                           ? EventSender(spec, *log, spec->topics.front(), kDemoPartitions * spec->shards)
                           : EventSender(spec, daemon));
    feeds.back().send(arguments.event_count);
  }
  return feeds;
}

void trickle(std::deque<Feed>& feeds, StopSignal& stop) {
  for (std::uint64_t sent = 0; sent < kTrickleEvents && !stop.wait(kTricklePause);
       sent += kEventsPerTrickle) {
    for (Feed& feed : feeds) feed.send(kEventsPerTrickle);
  }
}

/// Made-up events must never reach a real deployment's topics or state.
Settings set_apart(Settings settings) {
  settings.engine.name += fmt::format("-demo-{}", engine::wall_clock_ms());
  settings.engine.read_from.reset();
  for (engine::SpecPointer& spec : settings.models) {
    Json block = Json::parse(spec->block);
    block["topics"] = Json::array({settings.engine.name + "." + spec->name + ".input"});
    block.erase("input");
    spec = engine::read_model_spec(spec->name, block);
  }
  return settings;
}

/// Prints a model's scoreboard and newest prediction once it has dealt with `events`.
void show_model(const Send& daemon, const std::string& model, std::uint64_t events, StopSignal& stop) {
  for (; !stop.wait(std::chrono::milliseconds(0)); stop.wait(std::chrono::milliseconds(50))) {
    const Json stats = require_success(daemon({"GET", model_path(model, "stats")}));
    if (stats.contains("problem")) throw std::runtime_error(stats["problem"]);
    if (stats["events"].get<std::uint64_t>() + stats["rejected"].get<std::uint64_t>() < events) continue;
    const Json page = require_success(daemon({"GET", model_path(model, "predictions?newest=true")}));
    if (page["records"].empty() && stats["events"] > 0) continue;
    print_line("\n" + scoreboard_text(stats));
    if (!page["records"].empty()) print_line("  a prediction: " + page["records"].back().dump());
    return;
  }
}

}  // namespace

void run_demo(const Settings& given, const Arguments& arguments) {
  StopSignal stop;
  const bool on_kafka = !given.kafka.brokers.empty() && arguments.url.empty();
  if (arguments.feed_only) {
    const auto log = on_kafka ? stream::open_kafka_log(given.kafka) : nullptr;
    auto feeds = start_feeds(given, arguments, true, log.get(), remote_daemon(given, arguments.url));
    spdlog::info("sent {} made-up events to each model, and sending more", arguments.event_count);
    return trickle(feeds, stop);
  }
  if (!arguments.url.empty()) throw UsageError("--url goes with --feed-only");
  Settings settings = set_apart(given);
  std::optional<ScratchFolder> scratch;
  if (!arguments.data_dir_given) settings.engine.data_dir = scratch.emplace().path();
  if (std::filesystem::exists(settings.engine.data_dir) &&
      !std::filesystem::is_empty(settings.engine.data_dir)) {
    throw UsageError("the demo needs an empty --data-dir");
  }
  // In a folder of its own it may keep the usual name, so that 'serve' can go on from there.
  if (!on_kafka) settings.engine.name = given.engine.name;
  Daemon daemon(settings);
  const Send send = [&](http::Message request) { return daemon.node().send(std::move(request)); };
  if (!daemon.await_ready(stop)) return daemon.stop();
  const bool stay = arguments.stay || isatty(STDOUT_FILENO) != 0;
  auto feeds = start_feeds(settings, arguments, stay, on_kafka ? daemon.node().log.get() : nullptr, send);
  for (const engine::SpecPointer& spec : settings.models)
    show_model(send, spec->name, arguments.event_count, stop);
  print_line(fmt::format("\nThe page is at {}/ {}", daemon.url(),
                         stay ? "(Ctrl-C stops the demo)" : "while 'freshet demo --stay' runs"));
  if (stay) {
    trickle(feeds, stop);
    stop.wait();
  }
  daemon.stop();
}

}  // namespace freshet::cli
