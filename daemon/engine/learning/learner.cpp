#include "daemon/engine/learning/learner.hpp"

#include <simdjson.h>

#include <boost/beast/core/detail/base64.hpp>
#include <nlohmann/json.hpp>

#include "daemon/engine/journal/inbox.hpp"
#include "online_models/core/settings_reader.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

/// Even fully escaped or encoded, these fit into a record of 1 MB.
constexpr std::size_t kLongestOriginalText = std::size_t{128} << 10;
constexpr std::size_t kLongestOriginal = std::size_t{640} << 10;

void write_original(JsonWriter& writer, std::string_view original) {
  if (original.size() <= kLongestOriginalText && simdjson::validate_utf8(original)) {
    writer.raw(R"(,"original":)").text(original);
    return;
  }
  namespace base64 = boost::beast::detail::base64;
  const std::string_view kept = original.substr(0, kLongestOriginal);
  std::string encoded(base64::encoded_size(kept.size()), '\0');
  base64::encode(encoded.data(), kept.data(), kept.size());
  writer.raw(R"(,"original_base64":)").text(encoded);
  if (kept.size() < original.size()) writer.raw(R"(,"truncated":true)");
}

}  // namespace

std::optional<Refusal> validate(const ModelSpec& spec, const Lineage& place, const Model& model,
                                const Event& event) {
  if (place.shards > 1 && stream::partition_of(event.key, place.shards) != place.shard) {
    return Refusal{
        "misplaced",
        fmt::format(
            "it is misplaced, in another shard's partition: with shards, a record's key must be its {}, "
            "placed by the murmur2 partitioner",
            spec.kind->fields.key.name)};
  }
  if (event.ts_ms > event.now_ms + spec.max_future_ms) {
    return Refusal{"future", fmt::format("ts {} is {} s in the future, more than models.{}.max_future allows",
                                         event.ts_ms, (event.ts_ms - event.now_ms) / 1000, spec.name)};
  }
  return model.check(event);
}

Learner::Learner(ShardState& state, Outputs outputs)
    : state_(state), journaling_(outputs.journal), predictions_(outputs.predictions) {}

bool Learner::erased(const Arrival& arrival) const {
  const Erasure* erasure = state_.erasures.find(arrival.reading.key);
  if (erasure == nullptr) return false;
  if (arrival.source->inbox) return arrival.offset < erasure->inbox_offset;
  const bool stamped = arrival.record_ms != stream::kNoTimestamp;
  return (stamped ? arrival.record_ms : arrival.reading.ts_ms) <= erasure->through_record_ms;
}

void Learner::offer(const Arrival& arrival) {
  using Verdict = stream::Reading::Verdict;
  const stream::Reading& reading = arrival.reading;
  Progress& progress = state_.progress;
  if (reading.verdict == Verdict::skipped) return count_one(progress.counts.skipped, reading.cause);
  if (reading.verdict == Verdict::rejected) return reject(arrival, reading.cause, reading.reason);
  if (erased(arrival)) return count_one(progress.counts.skipped, "erased");
  const std::uint64_t id_hash = reading.event_id.empty() ? 0 : hash_bytes(reading.event_id);
  if (id_hash != 0 && state_.event_ids.contains(id_hash))
    return count_one(progress.counts.skipped, "duplicate");

  const Event event = event_of(reading, now_ms_);
  if (const auto rejection = validate(*state_.spec, state_.lineage, *state_.model, event)) {
    return reject(arrival, rejection->cause, rejection->reason);
  }
  predictions_.set_origin(arrival.source->prefix, arrival.offset);
  learn(event, id_hash);
  ++progress.counts.learned;
  if (arrival.source->inbox) {
    progress.first_posted = std::min(progress.first_posted, arrival.offset);
  } else if (arrival.record_ms <= now_ms_ + state_.spec->max_future_ms) {
    progress.newest_record_ms = std::max(progress.newest_record_ms, arrival.record_ms);
  }
}

void Learner::reject(const Arrival& arrival, std::string_view cause, std::string_view reason) {
  count_one(state_.progress.counts.rejected, cause);
  rejections_.set_origin(arrival.source->prefix, arrival.offset);
  JsonWriter& record = rejections_.open(arrival.reading.key, now_ms_);
  record.raw(R"(,"cause":)").text(cause).raw(R"(,"reason":)").text(reason);
  write_original(record, arrival.original);
  record.raw("}");
}

void Learner::learn(const Event& event, std::uint64_t id_hash) {
  state_.model->learn(event, predictions_);
  if (id_hash != 0) state_.event_ids.add(id_hash, state_.spec->event_id_window);
  if (journaling_) batches_.learn(event, id_hash);
  if (replay_turn_ != nullptr) replay_turn_->share();
}

void Learner::advance() {
  state_.model->advance(now_ms_, predictions_);
  if (journaling_) batches_.advance();
}

void Learner::erase(std::string_view key, Erasure erasure) {
  state_.model->forget(key);
  state_.erasures.add(key, erasure, now_ms_);
  if (journaling_) batches_.erase(key, erasure);
}

void Learner::command(std::string_view json) {
  const Json order = Json::parse(json, nullptr, false);
  if (!order.is_object()) throw BadRequest("a command must be a JSON object");
  if (const auto refusal = state_.model->apply(inbox::command_in(order, *state_.spec->kind))) {
    throw BadRequest(refusal->reason);
  }
  if (journaling_) batches_.command(json);
}

void Learner::settings(std::string_view block) {
  SpecPointer wanted = stored_model_spec(state_.spec->name, block);
  if (wanted->block == state_.spec->block) return;
  if (const auto problem = conflict(*state_.spec, *wanted)) throw SettingsError(*problem);
  state_.reconfigure(std::move(wanted));
  if (journaling_) batches_.settings(block);
}

void Learner::replay(const journal::Record& batch, Turn& turn) {
  replay_turn_ = &turn;
  set_time(batch.time_ms);
  try {
    journal::read_batch(batch, *this);
  } catch (const BadRequest& error) {
    throw DamagedState(fmt::format("a command in the journal is refused: {}", error.what()));
  } catch (const SettingsError& error) {
    throw DamagedState(fmt::format("the settings in the journal are refused: {}", error.what()));
  }
}

void Learner::clear() {
  predictions_.clear();
  rejections_.clear();
  batches_.clear();
}

}  // namespace freshet::engine
