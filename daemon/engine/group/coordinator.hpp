#pragma once

#include <deque>

#include "daemon/engine/group/instance.hpp"
#include "daemon/engine/roles/shard.hpp"

namespace freshet::engine {

/// One model as this instance runs it.
struct RunningModel {
  RunningModel(const Shard::Host& host, const SpecPointer& settings, int shard_count, bool replicate);

  /// The same record, which it views, for each shard's inbox.
  [[nodiscard]] std::vector<stream::Outgoing> to_every_shard(std::string_view record) const;

  SpecPointer spec;  ///< This instance's settings.
  Topics topics;
  std::deque<Shard> shards;
  std::unique_ptr<Model> empty;  ///< Checks posted events while the shard is held elsewhere.
  /// The inbox offset that this instance's posts have reached, by shard. Any thread sets it.
  mutable std::deque<std::atomic<std::int64_t>> last_posted;
};

/// This instance's part in the group: when it joins, which shards it asks for and may take, and whether its
/// settings come into force. One thread calls `step` and `leave`; any may call the rest.
class Coordinator final : public Group {
 public:
  /// `changed` is called on any thread when there is news for `step`.
  Coordinator(stream::Log& log, const Options& options, const std::vector<SpecPointer>& specs,
              MemoryPool& memory, std::function<void()> changed);

  /// Looks who is in the group. Call it before the shards start. Throws LogError.
  void survey();
  /// Throws LogError, after which it may be called again, or SettingsError if this instance must not run.
  void step(std::deque<RunningModel>& models);
  /// Once the shards have stopped.
  void leave();

  [[nodiscard]] Mandate mandate(const ShardId& shard) const override;
  void renew(std::uint64_t round) override;
  [[nodiscard]] bool joined() const { return joined_; }
  [[nodiscard]] const Instance& self() const { return self_; }

 private:
  /// What has been decided for one round.
  struct Decision {
    std::uint64_t round = 0;
    std::set<stream::Partition> owned;
    std::vector<std::uint64_t> memory_shares;

    bool operator==(const Decision&) const = default;
  };

  std::optional<JournalHead> head_of(const Shard& shard);
  void check_topics(const RunningModel& model);
  bool defers(const Shard& shard, bool to_competitors_only);
  [[nodiscard]] bool leaves_to_others(const Shard& shard) const;
  std::vector<std::string> wanted_topics(const std::deque<RunningModel>& models);
  void join(std::deque<RunningModel>& models);
  void agree_on_settings(const std::deque<RunningModel>& models);
  void decide(std::deque<RunningModel>& models, const stream::Assignment& assignment);

  stream::Log& log_;
  const Options& options_;
  const Instance self_;
  MemoryPool& memory_;
  std::function<void()> changed_;

  std::set<std::string> topics_checked_;                           // Of these models.
  std::map<stream::Partition, std::optional<JournalHead>> heads_;  // Read from the log in this round.
  std::set<stream::Partition> deferred_;
  std::vector<std::string> subscription_;
  std::vector<Instance> instances_;
  std::uint64_t described_round_ = 0;
  std::atomic<bool> joined_ = false;
  std::atomic<bool> settings_agreed_ = false;

  mutable std::mutex mutex_;  // To change these two, or to read them on another thread.
  std::unique_ptr<stream::Membership> membership_;
  Decision decision_;
};

}  // namespace freshet::engine
