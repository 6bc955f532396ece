#pragma once

#include "daemon/engine/snapshots/snapshot_format.hpp"
#include "tests/daemon/engine/world.hpp"

namespace freshet::testing {

/// The only `max_memory` that the simulated user ever sets.
constexpr std::uint64_t kStatedLimit = 200'000;

/// An event that a simulation has sent. Its key and time are its own.
struct Sent {
  std::string id_prefix;
  std::int64_t offset;
  std::int64_t sent_ms;
  bool posted;
};
using EventName = std::pair<std::string, std::int64_t>;
using SentEvents = std::map<EventName, Sent>;
using RecordsByKey = std::map<std::string, std::vector<std::string>>;

/// What a shard would hold and would have published had nothing ever failed: a bare model that is given all
/// that the journal has ever held, in its order. It works out for
/// itself what a rollback, rebuild or split must leave.
class UnbrokenRun final : private engine::journal::Changes {
 public:
  struct State {
    engine::SpecPointer spec;
    std::shared_ptr<Model> model;
    std::uint64_t memory_limit = 0;
    int shards = 1;
    std::set<EventName> learned{};
    std::set<EventName> dropped{};                      ///< A command has allowed these to be left out.
    std::map<std::string, std::set<EventName>> held{};  ///< Learned since their key was last erased.
    std::map<std::uint64_t, int> erasures{};            ///< How many have taken effect, by the user's hash.
    engine::Erasures covers{};

    [[nodiscard]] State copy() const {
      State other = *this;
      other.model = model->clone();
      return other;
    }
  };

  UnbrokenRun(const World& world, const SentEvents& sent) : world_(world), sent_(sent) {
    for (shard_ = 0; shard_ < world.spec->shards; ++shard_) {
      run_shard();
      shards.push_back(std::move(now_));
    }
  }

  std::vector<State> shards;
  RecordsByKey published;
  std::map<std::string, int> exercised;  ///< How often each kind of change was made.

 private:
  [[nodiscard]] const auto& records(const std::string& topic, int number) const {
    return world_.cluster.shelves.at({topic, number}).records;
  }

  void run_shard() {
    std::set<std::uint64_t> snapshot_sequences;
    lists_.clear();
    for (const auto& stored : records(world_.topics.manifests, shard_)) {
      load_from_string(lists_.emplace_back(), stored.value);
      for (const engine::Manifest& manifest : lists_.back())
        snapshot_sequences.insert(manifest.lineage.sequence);
    }
    past_.clear();
    for (const auto& stored : records(world_.topics.journal, shard_)) {
      const engine::journal::Record record = engine::journal::decode(stored.value);
      if (record.type == engine::journal::Type::takeover) continue;
      now_ms_ = record.time_ms;
      record.type == engine::journal::Type::batch ? read_batch(record, *this) : restart(record);
      if (snapshot_sequences.contains(record.sequence)) past_.emplace(record.sequence, now_.copy());
      for (std::size_t i = 0; i < outbox_.size(); ++i)
        published[std::string(outbox_[i].key)].emplace_back(outbox_[i].json);
      outbox_.clear();
    }
  }

  void restart(const engine::journal::Record& record) {
    engine::Manifest manifest;
    load_from_string(manifest, record.body);
    std::string bytes;
    for (const auto& chunk : records(world_.topics.snapshots, 2 * shard_)) {
      if (chunk.key == engine::bytes_of(manifest.token)) bytes += chunk.value;
    }
    // Only to tell which restart it is, and under which settings the first began.
    const engine::ShardState told = engine::read_snapshot(world_.spec->name, source_of(bytes));
    if (told.lineage.generation == 1) {
      now_ = {told.spec, told.spec->make_model()};
      set_limit(told.memory_limit());
    } else if (past_.empty()) {
      now_ = std::move(children_.at(shard_));
    } else if (told.lineage.shards != now_.shards) {
      split(told.lineage.shards);
    } else if (told.progress.commands_done == progress_.commands_done) {
      REQUIRE(progress_.relearning.pending != 0);
      // With no memory for two models it has started over in place, and will learn all again.
      if (told.progress.counts.learned == 0 && told.progress.cursors != progress_.cursors)
        rebuild({engine::store_settings(*told.spec)});
      relearn(told);
    } else {
      const auto command =
          commands::decode(records(world_.topics.inbox, shard_).at(told.progress.commands_done - 1).value);
      std::holds_alternative<commands::Rebuild>(command)
          ? rebuild(std::get<commands::Rebuild>(command))
          : restore(std::get<commands::Restore>(command), manifest);
    }
    progress_ = told.progress;
  }

  void split(int count) {
    const State parent = now_.copy();
    exercised["splits"] += parent.learned.empty() ? 0 : 1;
    for (int shard = shard_; shard < count; shard += parent.shards) {
      now_ = parent.copy();
      now_.shards = count;
      if (shard != shard_) {
        now_.model->reset_report();
        now_.covers.leave_inbox();
      }
      const auto elsewhere = [&](std::string_view key) { return stream::partition_of(key, count) != shard; };
      forget_if(elsewhere);
      std::erase_if(now_.learned, [&](const EventName& event) { return elsewhere(event.first); });
      set_limit(parent.memory_limit);
      children_.insert_or_assign(shard, std::move(now_));
    }
    now_ = std::move(children_.at(shard_));
  }

  void rebuild(const commands::Rebuild& command) {
    ++exercised["rebuilds"];
    const std::shared_ptr<Model> before = now_.model;
    now_.spec = engine::load_settings(world_.spec->name, command.settings);
    now_.model = now_.spec->make_model();
    set_limit(now_.spec->max_memory_bytes.value_or(now_.memory_limit));
    now_.model->take_descriptions(*before);
    now_.learned.clear();
    now_.held.clear();
    now_.dropped.clear();
    for (const auto& [event, sent] : sent_) {
      if (sent.sent_ms <= now_ms_ && (sent.posted || command.from == engine::ReadFrom::end))
        now_.dropped.insert(event);
    }
  }

  /// The order in which the input was merged again is in no journal, so this one state is taken on trust. But
  /// it must have met all that was learned from topics, and nothing may be learned or published a second time
  /// after it.
  void relearn(const engine::ShardState& told) {
    ++exercised[progress_.relearning.is_rebuild() ? "rebuilds beside the live model" : "backfills"];
    const engine::Counts& counts = told.progress.counts;
    const auto is_from_topic = [this](const EventName& event) { return !sent_.at(event).posted; };
    REQUIRE(std::cmp_greater_equal(
        counts.learned + engine::total(counts.skipped) + engine::total(counts.rejected),
        std::ranges::count_if(now_.learned, is_from_topic)));
    if (!progress_.relearning.is_rebuild()) REQUIRE((told.progress.cursors == progress_.cursors));
    now_.spec = told.spec;
    now_.model = told.model->clone();
    set_limit(told.memory_limit());
  }

  void restore(const commands::Restore& command, const engine::Manifest& restart) {
    ++exercised[command.relearn ? "rollbacks that learn again" : "rollbacks"];
    engine::Manifests before = *std::ranges::find(
        lists_, restart.token, [](const engine::Manifests& list) { return list.back().token; });
    before.pop_back();
    const State present = now_;
    now_ = past_.at(engine::find_snapshot(before, command.id)->lineage.sequence).copy();
    use_settings(present.spec);
    set_limit(present.memory_limit);
    forget_if([&](std::string_view key) {
      return present.erasures.contains(hash_bytes(key)) &&
             present.erasures.at(hash_bytes(key)) > now_.erasures[hash_bytes(key)];
    });
    now_.model->take_descriptions(*present.model);
    now_.erasures = present.erasures;
    now_.covers = present.covers;
    if (command.relearn) return;
    now_.model->resume_after(*present.model);
    now_.dropped.insert(present.dropped.begin(), present.dropped.end());
    now_.dropped.insert(present.learned.begin(), present.learned.end());
  }

  void forget_if(const std::function<bool(std::string_view)>& unwanted) {
    std::vector<std::string> keys;
    now_.model->keys().for_each([&](std::string_view key) { keys.emplace_back(key); });
    for (const std::string& key : keys) {
      if (unwanted(key)) now_.model->forget(key);
    }
    std::erase_if(now_.held, [&](const auto& entry) { return unwanted(entry.first); });
  }

  void use_settings(const engine::SpecPointer& spec) {
    const std::string bytes = save_to_string(*now_.model);
    now_.spec = spec;
    now_.model = spec->make_model();
    load_from_string(*now_.model, bytes);
  }

  void set_limit(std::uint64_t bytes) {
    now_.memory_limit = bytes;
    now_.model->limit_memory(bytes / now_.shards);
  }

  void learn(const Event& event, std::uint64_t) override {
    const EventName name(event.key, event.ts_ms);
    REQUIRE_MESSAGE(now_.learned.insert(name).second, "learned twice: ", name.first, " at ", name.second);
    now_.held[name.first].insert(name);
    outbox_.set_origin(sent_.at(name).id_prefix, sent_.at(name).offset);
    now_.model->learn(event, outbox_);
  }

  void advance(std::int64_t through_ms) override {
    ++exercised["steps of the clock"];
    now_.model->advance(through_ms, outbox_);
  }

  void erase(const engine::Erasure& erasure) override {
    const bool later = now_.covers.is_later(erasure);
    now_.covers.add(erasure, now_ms_);
    if (!later) return;
    ++exercised["erasures"];
    ++now_.erasures[erasure.key_hash];
    forget_if([&](std::string_view key) { return hash_bytes(key) == erasure.key_hash; });
  }

  void command(std::string_view json) override {
    now_.model->apply(commands::Describe{std::string(json)}.for_kind(*now_.spec->kind));
  }

  void settings(std::string_view stored) override {
    ++exercised["changes of settings"];
    use_settings(engine::load_settings(world_.spec->name, stored));
    set_limit(now_.spec->max_memory_bytes.value_or(now_.memory_limit));
  }

  void limit_memory(std::uint64_t bytes) override {
    ++exercised["changes of the memory limit"];
    // A machine's default may never shrink what is stored.
    if (bytes != kStatedLimit)
      REQUIRE(bytes >= std::min<std::uint64_t>(now_.memory_limit, now_.model->memory_bytes() * now_.shards));
    set_limit(bytes);
  }

  void digest(const engine::journal::Digest& digest) override {
    ++exercised["digests"];
    REQUIRE(digest_of(*now_.model, digest.slice, digest.slices) == digest.value);
  }

  void leave_inbox() override { FAIL("no inbox was lost"); }
  void progress(engine::Progress progress) override { progress_ = std::move(progress); }

  const World& world_;
  const SentEvents& sent_;
  int shard_ = 0;
  std::int64_t now_ms_ = 0;
  State now_;
  engine::Progress progress_;
  std::map<std::uint64_t, State> past_;  // By sequence, where snapshots were taken.
  std::map<int, State> children_;
  std::vector<engine::Manifests> lists_;
  Outbox outbox_;
};

}  // namespace freshet::testing
