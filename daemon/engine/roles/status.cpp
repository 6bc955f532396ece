#include "daemon/engine/roles/status.hpp"

#include <spdlog/spdlog.h>

namespace freshet::engine {

ShardStatus StatusBoard::get() const {
  const std::scoped_lock guard(mutex_);
  ShardStatus status = status_;
  if (const std::int64_t silent = silent_ms(); silent >= options_.stall_limit_ms()) {
    status.problem = fmt::format("has made no progress for {} s: it is stuck on a broker or on the disk{}{}",
                                 silent / 1000, status_.problem.empty() ? "" : ", after: ", status_.problem);
  }
  return status;
}

void StatusBoard::update(const std::function<void(ShardStatus&)>& change) {
  const std::scoped_lock guard(mutex_);
  change(status_);
  changed_.notify_all();
}

void StatusBoard::set_problem(const std::string& problem) {
  {
    const std::scoped_lock guard(mutex_);
    if (status_.problem == problem) return;
    status_.problem = problem;
  }
  if (problem.empty()) {
    spdlog::info("{}: going on", shard_.label);
  } else if (!closed_) {
    spdlog::error("{}: {}", shard_.label, problem);
  }
}

bool StatusBoard::await_inbox(std::int64_t offset, std::chrono::steady_clock::time_point deadline) const {
  std::unique_lock guard(mutex_);
  const auto reached = [&] { return status_.ready && status_.inbox_done > offset; };
  changed_.wait_until(guard, deadline, [&] { return reached() || closed_; });
  return reached();
}

void StatusBoard::close() {
  update([this](ShardStatus&) { closed_ = true; });
}

}  // namespace freshet::engine
