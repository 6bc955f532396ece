#include "daemon/engine/learning/learner.hpp"

#include <simdjson.h>

#include "daemon/engine/learning/state_changes.hpp"
#include "stream/input/base64.hpp"
#include "stream/partitioner.hpp"

namespace freshet::engine {
namespace {

/// Writes as much of a rejected record as fits into `record_bytes`, even fully escaped or encoded.
void write_original(JsonWriter& writer, std::string_view original, std::size_t record_bytes) {
  constexpr std::size_t kLongestText = std::size_t{128} << 10;
  constexpr std::size_t kLongestBytes = std::size_t{640} << 10;
  constexpr std::size_t kOtherFieldsBytes = std::size_t{32} << 10;
  constexpr std::size_t kLongestEscape = 6;
  const std::size_t room = record_bytes - kOtherFieldsBytes;
  if (original.size() <= std::min(kLongestText, room / kLongestEscape) && simdjson::validate_utf8(original)) {
    writer.raw(R"(,"original":)").text(original);
    return;
  }
  const std::string_view kept = original.substr(0, std::min(kLongestBytes, room / 4 * 3));
  writer.raw(R"(,"original_base64":)").text(stream::to_base64(kept));
  if (kept.size() < original.size()) writer.raw(R"(,"truncated":true)");
}

}  // namespace

std::optional<Refusal> validate(const ModelSpec& spec, const Lineage& place, const Model& model,
                                const Event& event) {
  if (place.shards > 1 && stream::partition_of(event.key, place.shards) != place.shard) {
    return Refusal{
        "misplaced",
        fmt::format("it is misplaced, in another shard's partition: with shards, a record's key must "
                    "be its {}, placed by the murmur2 partitioner",
                    spec.kind->fields.key.name)};
  }
  if (event.ts_ms > event.now_ms + spec.max_future_ms) {
    return Refusal{"future", fmt::format("ts {} is {} s in the future, more than models.{}.max_future allows",
                                         event.ts_ms, (event.ts_ms - event.now_ms) / 1000, spec.name)};
  }
  return model.check(event);
}

Learner::Learner(GuardedState& state, Outputs outputs)
    : state_(state), outputs_(outputs), predictions_(outputs.predictions) {}

bool Learner::learn(std::span<const Arrival> arrivals, CrashGuard* guard) {
  auto change = state_.change();
  ShardState& state = change.state();
  bool poisoned = false;
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    if (i + Model::kLookAhead < arrivals.size()) {
      const stream::Reading& ahead = arrivals[i + Model::kLookAhead].reading;
      if (ahead.verdict == stream::Reading::Verdict::event) state.model->prefetch(ahead);
    }
    change.yield();
    if (guard == nullptr || guard->enter(arrivals[i])) [[likely]] {
      offer(state, arrivals[i]);
    } else {
      poisoned = true;
      reject(state, arrivals[i], "crash", "learning stopped three times in a row at this event");
    }
  }
  if (guard != nullptr) guard->leave();
  return poisoned;
}

void Learner::offer(ShardState& state, const Arrival& arrival) {
  using Verdict = stream::Reading::Verdict;
  const stream::Reading& reading = arrival.reading;
  Progress& progress = state.progress;
  if (reading.verdict == Verdict::skipped) {
    if (!arrival.is_history()) return count_one(progress.counts.skipped, reading.cause);
    return progress.relearning.note(inbox::upload_of(arrival.original).value(), arrival.offset, reading.ts_ms,
                                    now_ms_);
  }
  if (state.erasures.covers(arrival)) return count_one(progress.counts.skipped, "erased");
  if (reading.verdict == Verdict::rejected) return reject(state, arrival, reading.cause, reading.reason);
  const std::uint64_t id_hash = reading.event_id.empty() ? 0 : hash_bytes(reading.event_id);
  if (id_hash != 0 && state.event_ids.contains(id_hash))
    return count_one(progress.counts.skipped, "duplicate");

  const Event event = event_of(reading, now_ms_);
  if (const auto refusal = validate(*state.spec, state.lineage, *state.model, event))
    return reject(state, arrival, refusal->cause, refusal->reason);
  set_origin(predictions_, arrival);
  StateChanges(state, now_ms_, predictions_).learn(event, id_hash);
  if (outputs_.journal) batches_.learn(event, id_hash);
  ++progress.counts.learned;
  if (arrival.source->role == Source::Role::inbox)
    progress.first_posted = std::min(progress.first_posted, arrival.offset);
}

void Learner::set_origin(Outbox& outbox, const Arrival& arrival) {
  if (arrival.part == 0) [[likely]]
    return outbox.set_origin(arrival.source->prefix, arrival.offset);
  origin_ = fmt::format("{}{}.", arrival.source->prefix, arrival.offset);
  outbox.set_origin(origin_, arrival.part);
}

void Learner::reject(ShardState& state, const Arrival& arrival, std::string_view cause,
                     std::string_view reason) {
  count_one(state.progress.counts.rejected, cause);
  set_origin(rejections_, arrival);
  JsonWriter& record = rejections_.open(arrival.reading.key, now_ms_);
  record.raw(R"(,"cause":)").text(cause).raw(R"(,"reason":)").text(reason);
  write_original(record, arrival.original, outputs_.rejection_bytes);
  record.raw("}");
}

void Learner::refuse(const Arrival& command, const std::string& reason) {
  constexpr std::size_t kKeptRefusals = 32;  // As many as there may be requests that wait to hear of theirs.
  const auto change = state_.change();
  reject(change.state(), command, "command", reason);
  if (command.source->role != Source::Role::inbox) return;
  auto& refusals = change.state().progress.refusals;
  refusals[command.offset] = reason;
  if (refusals.size() > kKeptRefusals) refusals.erase(refusals.begin());
}

void Learner::make(const std::function<void(journal::Changes&)>& change) {
  {
    const auto changing = state_.change();
    StateChanges changes(changing.state(), now_ms_, predictions_);
    change(changes);
  }
  if (outputs_.journal) change(batches_);
}

void Learner::advance(std::int64_t through_ms) {
  make([&](journal::Changes& changes) { changes.advance(through_ms); });
}

void Learner::erase(const Erasure& erasure) {
  make([&](journal::Changes& changes) { changes.erase(erasure); });
}

void Learner::command(std::string_view json) {
  make([&](journal::Changes& changes) { changes.command(json); });
}

void Learner::reconfigure(std::string_view stored_settings) {
  make([&](journal::Changes& changes) { changes.settings(stored_settings); });
}

void Learner::limit_memory(std::uint64_t bytes) {
  make([&](journal::Changes& changes) { changes.limit_memory(bytes); });
}

void Learner::pass(const Batch& batch) {
  if (batch.new_inbox) {
    const bool had_posts = state_->progress.first_posted != Progress::kNothingPosted;
    make([](journal::Changes& changes) { changes.leave_inbox(); });
    if (had_posts) update_progress([](Progress& progress) { progress.first_posted = Progress::kPostsGone; });
  }
  update_progress([&](Progress& progress) {
    if (batch.placed) progress.cursors = *batch.placed;
    for (const auto& [source, next] : batch.ends) {
      std::int64_t& cursor = cursor_of(progress.cursors, *source);
      invariant(next >= cursor);
      cursor = next;
    }
    progress.lag = batch.lag;
  });
}

void Learner::update_progress(const std::function<void(Progress&)>& change) {
  change(state_.change().state().progress);
}

void Learner::set_lineage(const Lineage& lineage) {
  invariant(lineage.sequence >= state_->lineage.sequence);
  state_.change().state().lineage = lineage;
}

void Learner::journal_digest(std::uint32_t slice, std::uint32_t slices) {
  const auto change = state_.change();
  change.state().migrated = false;  // From here on it is what followers must match.
  batches_.digest({slice, slices, digest_of(*state_->model, slice, slices)});
}

class Learner::Replay final : public StateChanges {
 public:
  Replay(GuardedState::Change& change, const journal::Record& batch, Outbox& unwanted)
      : StateChanges(change.state(), batch.time_ms, unwanted),
        change_(change),
        comparable_(batch.version == change.state().spec->version()) {
    change.state().migrated |= !comparable_;
  }

  void learn(const Event& event, std::uint64_t id_hash) override {
    StateChanges::learn(event, id_hash);
    change_.yield();
  }

  void digest(const journal::Digest& owners) override {
    if (!comparable_) return;
    agrees = agrees && digest_of(*change_.state().model, owners.slice, owners.slices) == owners.value;
    change_.state().migrated &= !agrees;
  }

  bool agrees = true;

 private:
  GuardedState::Change& change_;
  bool comparable_;
};

bool Learner::replay(const journal::Record& batch, std::int64_t offset) {
  invariant(!outputs_.journal && batch.sequence == state_->lineage.sequence + 1);
  auto change = state_.change();
  Replay replay(change, batch, predictions_);
  try {
    journal::read_batch(batch, replay);
  } catch (const BadRequest& error) {
    throw DamagedState(fmt::format("a change in the journal is refused: {}", error.what()));
  }
  change.state().lineage.pass(batch.time_ms, batch.body.size());
  change.state().lineage.anchor_offset = offset;
  return replay.agrees;
}

void Learner::flush() {
  invariant(!outputs_.journal);
  state_.change().state().model->flush(predictions_);
}

void Learner::pass_over(const Event& event) {
  invariant(!outputs_.journal);
  state_.change().state().model->pass_over(event);
}

void Learner::refit(int sweeps) {
  invariant(!outputs_.journal);
  state_.change().state().model->refit(sweeps);
}

void Learner::clear() {
  predictions_.clear();
  rejections_.clear();
  batches_.clear();
}

}  // namespace freshet::engine
