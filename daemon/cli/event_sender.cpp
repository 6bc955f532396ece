#include "daemon/cli/event_sender.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "stream/partitioner.hpp"

namespace freshet::cli {

EventSender::EventSender(engine::SpecPointer spec, stream::Log& log, std::string topic, int partitions)
    : spec_(std::move(spec)), log_(&log), topic_(std::move(topic)), partitions_(log.partition_count(topic_)) {
  if (partitions_ > 0) return;
  partitions_ = log.ensure_topic(topic_, partitions, stream::Retention::log_default);
  spdlog::info("created the topic {}", topic_);
}

EventSender::EventSender(engine::SpecPointer spec, Send daemon)
    : spec_(std::move(spec)), daemon_(std::move(daemon)) {}

void EventSender::add(const stream::Reading& event) {
  // No more than a daemon may reject in one request, and far below its limit of size.
  constexpr std::size_t kBatchEvents = 10'000;
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  entries_.push_back({text_.view().size(), text_.view().size() + event.key.size()});
  engine::write_canonical(text_.raw(event.key), spec_->kind->fields, event);
  if (entries_.size() == kBatchEvents || text_.view().size() >= kBatchBytes) flush();
}

void EventSender::flush() {
  if (entries_.empty()) return;
  std::vector<stream::Outgoing> records;
  records.reserve(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto [key_start, json_start] = entries_[i];
    const std::size_t end = i + 1 < entries_.size() ? entries_[i + 1].key_start : text_.view().size();
    const std::string_view key = text_.view().substr(key_start, json_start - key_start);
    records.push_back(
        {stream::partition_of(key, partitions_), key, text_.view().substr(json_start, end - json_start)});
  }
  if (daemon_) {
    post(records);
  } else {
    log_->append(topic_, records);
    accepted_ += records.size();
  }
  entries_.clear();
  text_.clear();
}

void EventSender::post(std::span<const stream::Outgoing> records) {
  // Waiting keeps the daemon's inbox short, and lets a query that follows see the events.
  http::Message request{"POST", model_path(spec_->name, "events?canonical=true&wait=true")};
  for (const stream::Outgoing& record : records) request.body.append(record.value).push_back('\n');
  const Json answer = require_success(daemon_(std::move(request)));
  accepted_ += answer.at("accepted").get<std::uint64_t>();
  for (const Json& rejection : answer.at("rejected")) {
    ++rejected_;
    rejections_.add(records[rejection.at("index").get<std::size_t>() % records.size()].value,
                    rejection.value("reason", ""));
  }
}

}  // namespace freshet::cli
