#include "daemon/settings/memory_budget.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace freshet::settings {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;
/// The program, its threads and its allocator's slack.
constexpr std::uint64_t kProgramBytes = 64 * kMiB;
/// Less slows a shard down, and more gains nothing.
constexpr std::uint64_t kLeastQueueBytes = 8 * kMiB;
constexpr std::uint64_t kMostQueueBytes = 192 * kMiB;

}  // namespace

std::uint64_t available_memory_bytes() {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto lower_to = [&bytes](const std::filesystem::path& file) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (std::filesystem::path group = line.substr(line.rfind(':') + 1);; group = group.parent_path()) {
      for (const char* limit : {"memory.max", "memory.high"})
        lower_to("/sys/fs/cgroup" / group.relative_path() / limit);
      lower_to("/sys/fs/cgroup/memory" / group.relative_path() / "memory.limit_in_bytes");
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

MemoryBudget::MemoryBudget(std::uint64_t available_bytes, std::size_t model_count, std::size_t shards,
                           std::uint64_t max_body_bytes)
    : request_bytes(std::max(2 * max_body_bytes, std::min(available_bytes / 8, 1024 * kMiB))),
      queue_bytes(std::clamp(available_bytes / 5 / shards, kLeastQueueBytes, kMostQueueBytes)) {
  const std::uint64_t beside_models = kProgramBytes + request_bytes + queue_bytes * shards;
  const std::uint64_t left = available_bytes - std::min(beside_models, available_bytes / 8 * 7);
  // An eighth is for the pages that are copied while a snapshot is written.
  models.room_bytes = std::max(left / 8 * 7, available_bytes / 2);
  // It is better to run short under a backlog than to refuse state that has fitted before.
  models.last_resort_bytes = std::max(models.room_bytes, available_bytes / 4 * 3);
  // Tables take more than the rows in use. A large machine also keeps half for whatever else it runs.
  models.share_bytes = std::min(left / 3 * 2, available_bytes / 2) / model_count;
  models.least_copy_bytes = queue_bytes / 6;
}

}  // namespace freshet::settings
