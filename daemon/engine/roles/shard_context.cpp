#include "daemon/engine/roles/shard_context.hpp"

#include <spdlog/spdlog.h>

namespace freshet::engine {

ShardContext::ShardContext(stream::Log& shared_log, const Options& shared_options, SpecPointer configured,
                           int number, int count, Observer* commit_observer)
    : log(shared_log),
      options(shared_options),
      spec(std::move(configured)),
      shard(number),
      shards(count),
      observer(commit_observer),
      label(shards == 1 ? spec->name : fmt::format("{} shard {}", spec->name, shard)),
      topics(options.name, spec->name),
      journal{topics.journal, shard},
      snapshots(log, topics, spec->name, stopping),
      file(options.data_dir, spec->name, shard) {}

ShardStatus ShardContext::status() const {
  const std::scoped_lock guard(status_mutex_);
  return status_;
}

bool ShardContext::await_inbox(std::int64_t offset, std::chrono::steady_clock::time_point deadline) const {
  std::unique_lock guard(status_mutex_);
  const auto reached = [&] { return status_.whole && status_.inbox_done > offset; };
  status_changed_.wait_until(guard, deadline, [&] { return reached() || stopping; });
  return reached();
}

void ShardContext::update_status(const std::function<void(ShardStatus&)>& change) {
  const std::scoped_lock guard(status_mutex_);
  change(status_);
  whole_ = status_.whole;
  status_changed_.notify_all();
}

void ShardContext::set_problem(const std::string& problem) {
  if (problem == status().problem) return;
  if (problem.empty()) {
    spdlog::info("{}: going on", label);
  } else {
    spdlog::error("{}: {}", label, problem);
  }
  update_status([&](ShardStatus& status) { status.problem = problem; });
}

void ShardContext::replace_state(std::unique_ptr<ShardState> replacement) {
  if (!replacement) update_status([](ShardStatus& status) { status.whole = false; });
  const std::scoped_lock guard(lock);
  state.swap(replacement);
}

}  // namespace freshet::engine
