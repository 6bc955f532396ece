#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/event_sender.hpp"
#include "daemon/engine/journal/canonical_event.hpp"

namespace freshet::cli {
namespace {

/// A model whose `input` block describes another shape would reject or skip all that is sent.
void require_readable(const engine::ModelSpec& spec, const stream::Reading& event) {
  JsonWriter canonical;
  engine::write_canonical(canonical, spec.kind->fields, event);
  stream::Decoder decoder(spec.kind->fields, spec.input);
  const stream::Reading& read =
      decoder.decode({.key = event.key, .value = canonical.view(), .timestamp_ms = event.ts_ms});
  if (read.verdict == stream::Reading::Verdict::event && read.key == event.key && read.item == event.item &&
      read.ts_ms == event.ts_ms && read.extras == event.extras)
    return;
  throw UsageError(fmt::format(
      "with its input block, {} would not read the canonical form back from its topic; send to a daemon "
      "with --url, or name a topic with --topic",
      spec.name));
}

}  // namespace

void run_produce(const Settings& settings, const Arguments& arguments) {
  const engine::SpecPointer& spec = settings.model(arguments.model);
  const bool to_kafka = arguments.url.empty() && !settings.kafka.brokers.empty();
  if (!to_kafka && !arguments.topic.empty()) throw UsageError("--topic needs --brokers");
  if (to_kafka && arguments.topic.empty() && spec->topics.empty())
    throw UsageError("the model reads no topic; give --topic or --url");
  const stream::EventFiles files(arguments.files, spec->kind->fields, spec->input, engine::wall_clock_ms());
  const auto log = to_kafka ? stream::open_kafka_log(settings.kafka) : nullptr;
  const std::string topic = to_kafka && arguments.topic.empty() ? spec->topics.front() : arguments.topic;
  EventSender sender = to_kafka ? EventSender(spec, *log, topic, spec->shards > 1 ? spec->shards : 0)
                                : EventSender(spec, remote_daemon(settings, arguments.url));
  RejectionLog unreadable;
  std::uint64_t unread = 0;
  std::uint64_t sent = 0;
  ProgressLine progress("sending");
  const engine::Stopwatch stopwatch;
  files.read(stream::Order::time, [&](const stream::Reading& reading, const stream::Place& place) {
    constexpr double kShortestPauseSeconds = 0.005;
    if (reading.verdict == stream::Reading::Verdict::rejected) {
      ++unread;
      unreadable.add(fmt::format("{}, line {}", arguments.files[place.file], place.line), reading.reason);
    }
    if (reading.verdict != stream::Reading::Verdict::event) return;
    if (sent == 0 && to_kafka && arguments.topic.empty()) require_readable(*spec, reading);
    if (const double due = static_cast<double>(sent) / arguments.rate;
        arguments.rate > 0 && due - stopwatch.seconds() > kShortestPauseSeconds) {
      sender.flush();
      std::this_thread::sleep_for(std::chrono::duration<double>(due - stopwatch.seconds()));
    }
    sender.add(reading);
    if (++sent % 256 == 0 || arguments.rate > 0) progress.update(place.progress);
  });
  sender.flush();
  print_line(fmt::format("{} sent to {}, {} rejected", sender.accepted(),
                         to_kafka ? "the topic " + topic : "the daemon", unread + sender.rejected()));
  if (sender.accepted() == 0) throw std::runtime_error("no usable event");
}

}  // namespace freshet::cli
