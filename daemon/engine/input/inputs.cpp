#include "daemon/engine/input/inputs.hpp"

#include <spdlog/spdlog.h>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"

namespace freshet::engine {
namespace {

constexpr std::int64_t kReopenMs = 1000;
constexpr std::int64_t kWatchMs = 5000;
constexpr std::int64_t kWatchMissingMs = 500;
/// Records fetched this soon after a survey are from the topics that it saw.
constexpr std::int64_t kSurveyHoldsMs = stream::kPauseAfterLossMs * 4 / 5;

/// What is not an event goes first, so that it holds nothing up.
std::int64_t merge_time(const Arrival& arrival) {
  const bool timed = !arrival.is_order && arrival.reading.verdict == stream::Reading::Verdict::event;
  return timed ? arrival.reading.ts_ms : std::numeric_limits<std::int64_t>::min();
}

}  // namespace

struct Inputs::Lane {
  Lane(stream::Partition which, std::int64_t& place, bool is_inbox)
      : partition(std::move(which)), next(place) {
    source.prefix = fmt::format("{}/{}/", partition.topic, partition.number);
    source.inbox = is_inbox;
    source.hash = hash_bytes(source.prefix);
  }

  stream::Partition partition;
  std::int64_t& next;  // In the state.
  Source source;
  ArrivalBuffer buffer;
  std::span<const stream::Record> records;  // One for each of the buffer's arrivals.
  std::size_t taken = 0;
  bool at_end = false;
  std::int64_t end_offset = 0;
};

Inputs::Inputs(ShardContext& context, bool with_topics)
    : context_(context),
      with_topics_(with_topics),
      topic_decoder_(context.state->spec->kind->fields, context.state->spec->input),
      inbox_decoder_(context.state->spec->kind->fields, canonical_input()) {}

Inputs::~Inputs() = default;

bool Inputs::place() {
  surveyed_ms_ = context_.options.clock();
  survey_ = survey_topics(context_, *context_.state->spec);
  Progress placed = context_.state->progress;
  try {
    place_cursors(context_, survey_, context_.options.read_from.value_or(ReadFrom::start), placed);
  } catch (const Halt& halt) {
    problem_ = halt.what();
    return false;
  }
  problem_.clear();
  const std::scoped_lock lock(context_.lock);
  std::swap(context_.state->progress, placed);
  return context_.state->progress.topics != placed.topics;
}

void Inputs::open() {
  Progress& progress = context_.state->progress;
  const stream::Partition inbox{context_.topics.inbox, context_.shard};
  if (const stream::Extent extent = context_.log.extent(inbox);
      progress.inbox_next < extent.low || progress.inbox_next > extent.high) {
    throw Halt(fmt::format(
        "{} no longer holds offset {}, so posted events were lost. Restore it, or delete all the topics {}.* "
        "to start again from a snapshot file",
        inbox.topic, progress.inbox_next, context_.topics.group));
  }
  lanes_.push_back(std::make_unique<Lane>(inbox, progress.inbox_next, true));
  std::vector<stream::Position> positions{{inbox, progress.inbox_next}};
  std::vector<std::string> missing;
  for (auto& [topic, read] : progress.topics) {
    if (!with_topics_ || !problem_.empty()) break;
    // A topic that the settings no longer name keeps its cursors, or naming it again would learn it twice.
    if (!survey_.contains(topic)) continue;
    if (survey_[topic].partitions == 0) missing.push_back(topic);
    for (auto& [number, next] : read.next) {
      positions.push_back({{topic, number}, next});
      lanes_.push_back(std::make_unique<Lane>(positions.back().partition, next, false));
    }
  }
  if (!missing.empty() && missing != context_.status().missing_topics) {
    spdlog::info("{}: waiting for the topic {}, which does not exist yet", context_.label,
                 fmt::join(missing, ", "));
  }
  context_.update_status([&](ShardStatus& status) { status.missing_topics = missing; });
  context_.set_problem(problem_);
  reader_ = context_.log.read(positions, context_.wakeup);
  watch_ms_ = missing.empty() ? kWatchMs : kWatchMissingMs;
}

void Inputs::close(std::string problem, std::int64_t retry_at_ms) {
  reader_.reset();
  lanes_.clear();
  next_open_ms_ = retry_at_ms;
  if (!problem.empty()) context_.set_problem(problem_ = std::move(problem));
}

void Inputs::watch_topics(std::int64_t now_ms) {
  surveyed_ms_ = now_ms;
  if (!problem_.empty() || survey_topics(context_, *context_.state->spec) != survey_) close("", now_ms);
}

Inputs::Run Inputs::next(std::size_t limit, std::int64_t now_ms) {
  Run run;
  try {
    if (!reader_ && now_ms >= next_open_ms_) {
      run.moved = place();
      open();
    }
    for (std::size_t number = 0; number < lanes_.size(); ++number) run.moved |= refill(number, now_ms);
    const bool fetched = std::ranges::any_of(
        lanes_, [](const auto& lane) { return !lane->source.inbox && !lane->records.empty(); });
    now_ms = context_.options.clock();
    if (reader_ && std::abs(now_ms - surveyed_ms_) >= (fetched ? kSurveyHoldsMs : watch_ms_))
      watch_topics(now_ms);
  } catch (const stream::LogError& error) {
    close(error.what(), now_ms + kReopenMs);
  }
  const auto drained = [](const auto& lane) { return lane->taken == lane->records.size(); };
  // A lane with more on its way may hold the earliest event.
  if (!reader_ ||
      std::ranges::any_of(lanes_, [&](const auto& lane) { return drained(lane) && !lane->at_end; }))
    return run;
  merge(limit);
  run.arrivals = merged_;
  run.caught_up = merged_.empty();
  return run;
}

bool Inputs::refill(std::size_t number, std::int64_t now_ms) {
  Lane& lane = *lanes_[number];
  if (lane.taken < lane.records.size()) return false;
  const stream::Fetch fetch = reader_->fetch(number);
  if (fetch.lost) {
    close("", now_ms + kReopenMs / 10);
    return false;
  }
  lane.records = fetch.records;
  lane.taken = 0;
  lane.at_end = fetch.at_end;
  lane.end_offset = fetch.end_offset;
  lane.buffer.clear();
  for (const stream::Record& record : lane.records) decode(lane, record, now_ms);
  if (!lane.records.empty() || fetch.next_offset <= lane.next) return false;
  const std::scoped_lock lock(context_.lock);
  lane.next = fetch.next_offset;  // Past transaction markers, which retention may delete.
  return true;
}

void Inputs::decode(Lane& lane, const stream::Record& record, std::int64_t now_ms) {
  using Verdict = stream::Reading::Verdict;
  const char mark = lane.source.inbox && !record.value.empty() ? record.value.front() : '{';
  const bool is_event = mark != inbox::kOrderMark && mark != inbox::kRejectionMark;
  static const stream::Reading kNoReading = [] {
    stream::Reading reading;
    reading.verdict = Verdict::rejected;
    return reading;
  }();
  stream::Decoder& decoder = lane.source.inbox ? inbox_decoder_ : topic_decoder_;
  Arrival& arrival =
      lane.buffer.add(is_event ? decoder.decode(record) : kNoReading, lane.source, record.offset);
  arrival.record_ms = record.timestamp_ms;
  arrival.original = record.value;
  arrival.is_order = mark == inbox::kOrderMark;
  if (mark == inbox::kRejectionMark) {
    const inbox::Refused refused = inbox::decode_refused(record.value);
    std::tie(arrival.reading.cause, arrival.reading.reason, arrival.original) =
        std::tie(refused.cause, refused.reason, refused.original);
  }
  // An event from the future would hold its partition back until all the others were drained.
  arrival.merge_ms =
      merge_time(arrival) > now_ms + context_.state->spec->max_future_ms ? 0 : merge_time(arrival);
}

void Inputs::merge(std::size_t limit) {
  const auto later = [](const Lane* a, const Lane* b) {
    const Arrival& first = a->buffer.arrivals()[a->taken];
    const Arrival& second = b->buffer.arrivals()[b->taken];
    return std::tie(first.merge_ms, first.record_ms, a->source.hash) >
           std::tie(second.merge_ms, second.record_ms, b->source.hash);
  };
  std::vector<Lane*> heap;
  for (const auto& lane : lanes_) {
    if (lane->taken < lane->records.size()) heap.push_back(lane.get());
  }
  const std::vector<Lane*> used = heap;
  merged_.clear();
  std::ranges::make_heap(heap, later);
  while (!heap.empty() && merged_.size() < limit) {
    std::ranges::pop_heap(heap, later);
    Lane& lane = *heap.back();
    const Arrival& arrival = lane.buffer.arrivals()[lane.taken];
    if (arrival.is_order && !merged_.empty()) break;
    merged_.push_back(arrival);
    if (++lane.taken == lane.records.size() || arrival.is_order) break;
    std::ranges::push_heap(heap, later);
  }
  const std::scoped_lock lock(context_.lock);
  for (Lane* lane : used) {
    if (lane->taken > 0) lane->next = lane->records[lane->taken - 1].offset + 1;
  }
}

std::int64_t Inputs::lag() const {
  std::int64_t lag = 0;
  for (const auto& lane : lanes_) {
    const std::int64_t waiting = std::ssize(lane->records) - static_cast<std::int64_t>(lane->taken);
    lag += lane->at_end ? waiting : std::max(waiting, lane->end_offset - lane->next);
  }
  return lag;
}

std::vector<stream::Position> Inputs::topic_positions() const {
  std::vector<stream::Position> positions;
  for (const auto& lane : lanes_) {
    if (!lane->source.inbox) positions.push_back({lane->partition, lane->next});
  }
  return positions;
}

}  // namespace freshet::engine
