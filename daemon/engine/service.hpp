#pragma once

#include <deque>
#include <set>
#include <thread>

#include "daemon/engine/roles/shard.hpp"

namespace freshet::engine {

/// One model as this instance runs it.
struct RunningModel {
  SpecPointer spec;  ///< This instance's settings.
  Topics topics;
  std::deque<Shard> shards;
  std::unique_ptr<Model> empty;  ///< Checks posted events while the shard is held elsewhere.
};

/// Another instance, or this one, as the group describes it.
struct Instance {
  std::string url;
  std::string settings;  ///< A hash of its models' settings.
  std::vector<stream::Partition> journals;
};

/// Throws LogError.
std::vector<Instance> instances_in(stream::Log& log, const std::string& group);

/// Runs every shard of every model on a thread of its own, as a member of the group.
class Service {
 public:
  /// Starts at once, and waits in the background for the log.
  Service(stream::Log& log, Options options, std::vector<SpecPointer> specs,
          std::set<std::string> unreplicated, Observer* observer);
  ~Service();

  /// Commits, leaves the group, and then writes local snapshots.
  void stop();

  /// The rest is thread-safe.
  [[nodiscard]] const std::vector<SpecPointer>& specs() const { return specs_; }
  /// Empty until the log has been reached.
  [[nodiscard]] std::span<const std::unique_ptr<RunningModel>> models() const;
  /// Why it is not ready: empty if it is.
  [[nodiscard]] std::string obstacle() const;
  /// It cannot start, and `stop` will throw why.
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] std::vector<Instance> instances() const { return instances_in(log_, options_.name); }
  [[nodiscard]] const std::string& settings_hash() const { return settings_hash_; }
  [[nodiscard]] stream::Log& log() const { return log_; }
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  void start_up();
  /// Repeats `work` while the log is away. False if stopped first.
  bool persist(const std::function<void()>& work);
  bool await(const std::function<bool()>& condition);
  void prepare_models();
  int prepare_topics(const ModelSpec& spec, const Topics& topics);
  /// Returns whether this instance's settings are to be in force.
  bool agree_on_settings();
  void refuse_conflicts() const;
  [[nodiscard]] bool is_loading(const Shard& shard) const;
  void run_shard(Shard& shard);
  void shut_down();

  stream::Log& log_;
  const Options options_;
  const std::vector<SpecPointer> specs_;
  const std::set<std::string> unreplicated_;
  Observer* observer_;
  std::string settings_hash_;

  std::vector<std::unique_ptr<RunningModel>> models_;
  std::atomic<bool> prepared_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> joined_ = false;
  std::atomic<bool> stopping_ = false;
  stream::Wakeup wakeup_;
  std::unique_ptr<stream::Membership> membership_;
  std::exception_ptr failure_;
  std::vector<std::jthread> shard_threads_;
  std::jthread start_up_thread_;
};

}  // namespace freshet::engine
