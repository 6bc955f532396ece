// Posting events, and withdrawing one.

#include <nlohmann/json.hpp>

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"
#include "daemon/http/delivery.hpp"
#include "stream/file/event_files.hpp"

namespace freshet::http {
namespace {

/// With more, the body is plainly not events, and would only flood the rejected topic.
constexpr std::size_t kMostRejections = 10'000;
/// Posting faster than the model learns would otherwise grow the inbox without bound.
constexpr std::int64_t kLongestInbox = 10'000'000;
constexpr std::size_t kEventsPerLock = 512;
constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

/// Checks the events of one body, and sends them to the inbox. A large body is read twice: first to find out
/// whether it is accepted at all, and then to send it, a piece at a time.
class Posting {
 public:
  Posting(const Call& call, Delivery& delivery, std::string_view body, bool is_canonical)
      : call_(call),
        body_(body),
        is_canonical_(is_canonical),
        delivery_(delivery),
        record_limit_(call.service.log().record_limit(call.model->topics.inbox)),
        waiting_(call.model->shards.size()) {
    const auto head = call.model->shards.front().status().head;
    spec_ = head ? head->spec : call.model->spec;
  }

  Json post() {
    read();
    if (accepted_ + skipped_ + rejected_.size() == 0) throw BadRequest("the body holds no event");
    if (overflowed_) {
      clear_piece();
      accepted_ = skipped_ = 0;
      rejected_.clear();
      sending_ = true;
      read();
    }
    send_piece();
    std::ranges::sort(rejected_, {},
                      [](const Json& rejection) { return rejection["index"].get<std::int64_t>(); });
    Json answer{{"accepted", accepted_}, {"rejected", rejected_}};
    if (skipped_ > 0) answer["skipped"] = skipped_;
    return answer;
  }

 private:
  struct Start {
    int shard;
    std::size_t at;
  };

  void read() {
    stream::read_body(body_, decoder(), now_ms_,
                      [this](const auto& reading, const auto& place) { add(reading, place); });
    for (const engine::Shard& shard : call_.model->shards) check_waiting(shard);
  }

  /// Making one costs more than decoding a small body.
  stream::Decoder& decoder() const {
    thread_local std::map<std::pair<std::string, bool>,
                          std::pair<engine::SpecPointer, std::unique_ptr<stream::Decoder>>>
        decoders;
    auto& [spec, made] = decoders[{spec_->name, is_canonical_}];
    if (std::exchange(spec, spec_) != spec_)
      made = std::make_unique<stream::Decoder>(spec_->kind->fields,
                                               is_canonical_ ? engine::canonical_input() : spec_->input);
    return *made;
  }

  void add(const stream::Reading& reading, const stream::Place& place) {
    if (reading.verdict == stream::Reading::Verdict::skipped) {
      ++skipped_;
    } else if (reading.verdict == stream::Reading::Verdict::rejected) {
      reject(0, place.index, {reading.cause, std::string(reading.reason)}, place.original);
    } else {
      const engine::Shard& shard = call_.shard_of(reading.key);
      engine::ArrivalBuffer& buffer = waiting_[shard.id().number];
      buffer.add(reading, source_, place.index).original = place.original;
      if (buffer.arrivals().size() == kEventsPerLock) check_waiting(shard);
    }
  }

  void check_waiting(const engine::Shard& shard) {
    const int number = shard.id().number;
    const auto arrivals = waiting_[number].arrivals();
    if (arrivals.empty()) return;
    if (!sending_ && shard.state().ready() &&
        call_.model->last_posted[number] - shard.status().inbox_done > kLongestInbox)
      throw BadRequest(fmt::format("over {} posted events wait to be learned", kLongestInbox), 503);
    std::vector<std::optional<Refusal>> refusals(arrivals.size());
    const auto check_all = [&](const Model& model, const engine::RecentEventIds* seen) {
      for (std::size_t i = 0; i < arrivals.size(); ++i) {
        const stream::Reading& reading = arrivals[i].reading;
        // A retry may look late by now, but is dropped and not rejected.
        if (seen != nullptr && !reading.event_id.empty() && seen->contains(hash_bytes(reading.event_id)))
          continue;
        refusals[i] = engine::validate(*spec_, {}, model, engine::event_of(reading, now_ms_));
      }
    };
    if (!shard.state().read(
            [&](const engine::ShardState& state) { check_all(*state.model, &state.event_ids); }))
      check_all(*call_.model->empty, nullptr);
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
      if (refusals[i]) {
        reject(number, arrivals[i].offset, *refusals[i], arrivals[i].original);
        continue;
      }
      ++accepted_;
      if (start_record(number)) engine::write_canonical(text_, spec_->kind->fields, arrivals[i].reading);
    }
    waiting_[number].clear();
  }

  void reject(int shard, std::int64_t index, const Refusal& refusal, std::string_view original) {
    if (rejected_.size() < kMostRejections) {
      rejected_.push_back({{"index", index}, {"reason", refusal.reason}});
    } else if (!sending_) {
      throw BadRequest(fmt::format("over {} events would be rejected, so none is accepted. One reason: {}",
                                   kMostRejections, refusal.reason));
    }
    if (start_record(shard)) text_.raw(engine::inbox::encode_rejection(refusal, original, record_limit_));
  }

  /// False if the record is not wanted yet.
  bool start_record(int shard) {
    if (text_.view().size() >= kPieceBytes) {
      overflowed_ = true;
      if (!sending_) return false;
      send_piece();
    }
    starts_.push_back({shard, text_.view().size()});
    return true;
  }

  void send_piece() {
    std::vector<stream::Outgoing> records;
    records.reserve(starts_.size());
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const std::size_t end = i + 1 < starts_.size() ? starts_[i + 1].at : text_.view().size();
      records.push_back({starts_[i].shard, "", text_.view().substr(starts_[i].at, end - starts_[i].at)});
    }
    delivery_.send(records);
    clear_piece();
  }

  void clear_piece() {
    text_.clear();
    starts_.clear();
  }

  const Call& call_;
  std::string_view body_;
  bool is_canonical_;
  Delivery& delivery_;
  const std::size_t record_limit_;
  const std::int64_t now_ms_ = engine::wall_clock_ms();
  const engine::Source source_;
  engine::SpecPointer spec_;
  std::deque<engine::ArrivalBuffer> waiting_;
  bool overflowed_ = false;
  bool sending_ = false;
  JsonWriter text_;
  std::vector<Start> starts_;
  std::vector<Json> rejected_;
  std::size_t accepted_ = 0;
  std::size_t skipped_ = 0;
};

Response post_events(const Call& call) {
  const bool wait = call.arguments.flag("wait", false);
  Delivery delivery(call, *call.model);
  const Json answer =
      Posting(call, delivery, call.message->body, call.arguments.flag("canonical", false)).post();
  const bool in_time = !wait || delivery.await(std::chrono::steady_clock::now() + kWaitLimit);
  return json_response(answer, in_time ? 200 : 202);
}

Response withdraw(const Call& call) {
  const EventShape& shape = call.model->spec->kind->fields;
  Json event{{shape.withdrawal, true}};
  for (const std::string& name : {shape.key.name, shape.item.name}) {
    event[name] = call.arguments.required_text(name);
    engine::commands::require_valid_id(event[name].get<std::string>());
  }
  const bool wait = call.arguments.flag("wait", true);
  Delivery delivery(call, *call.model);
  const Json answer = Posting(call, delivery, event.dump(), true).post();
  if (!answer["rejected"].empty()) throw BadRequest(answer["rejected"][0]["reason"].get<std::string>());
  return command_response(std::move(event),
                          wait && delivery.await(std::chrono::steady_clock::now() + kWaitLimit));
}

}  // namespace

std::vector<Route> event_routes(const Kind& kind) {
  std::vector<Route> routes{{"POST",
                             "events",
                             Right::admin,
                             "Learn one event, an array of them, or JSON Lines",
                             waiting(post_events),
                             {wait_parameter(false),
                              {"canonical", Parameter::Type::flag,
                               "The events are in canonical form: set the model's input block aside."}},
                             Route::Body::events}};
  const EventShape& shape = kind.fields;
  if (shape.withdrawal.empty()) return routes;
  routes.push_back({"DELETE",
                    shape.value.name + "s",
                    Right::admin,
                    fmt::format("Withdraw a {}, as of now", shape.value.name),
                    waiting(withdraw),
                    {{shape.key.name, Parameter::Type::text, "Whose it is.", true},
                     {shape.item.name, Parameter::Type::text, "What it is of.", true},
                     wait_parameter(true)},
                    Route::Body::none,
                    Json{{shape.key.name, "u1"}, {shape.item.name, "m1"}}.dump()});
  return routes;
}

}  // namespace freshet::http
