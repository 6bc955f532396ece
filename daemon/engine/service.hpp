#pragma once

#include <set>
#include <thread>

#include "daemon/engine/group/coordinator.hpp"

namespace freshet::engine {

/// Makes the models' topics, and gives each shard and the coordinator a thread of its own.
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
  [[nodiscard]] const std::deque<RunningModel>& models() const;
  /// Why it is not ready: empty if it is.
  [[nodiscard]] std::string obstacle() const;
  /// It must not run, and `stop` will throw why.
  [[nodiscard]] bool failed() const { return failed_; }
  /// For how long no shard has got on with anything.
  [[nodiscard]] std::int64_t silent_ms() const;
  [[nodiscard]] std::vector<Instance> instances() const { return instances_in(log_, options_.name); }
  [[nodiscard]] const Instance& self() const { return coordinator_.self(); }
  [[nodiscard]] stream::Log& log() const { return log_; }
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  void run();
  /// Repeats `work` while the log is away. False if stopped first.
  bool retry(const std::function<void()>& work);
  void prepare_models();
  int count_shards(const ModelSpec& spec, const Topics& topics);
  void make_topics(const ModelSpec& spec, const Topics& topics, int shards);
  void for_each_shard(const std::function<void(Shard&)>& visit);
  void shut_down();

  stream::Log& log_;
  const Options options_;
  const std::vector<SpecPointer> specs_;
  const std::set<std::string> unreplicated_;
  Observer* observer_;
  stream::Wakeup wakeup_;
  MemoryPool memory_;
  Coordinator coordinator_;

  std::deque<RunningModel> models_;
  std::atomic<bool> prepared_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> shard_threads_;
  std::jthread coordinator_thread_;
};

}  // namespace freshet::engine
