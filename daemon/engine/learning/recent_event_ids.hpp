#pragma once

#include "daemon/engine/learning/hash_key.hpp"
#include "online_models/core/archive.hpp"
#include "online_models/core/id_table.hpp"

namespace freshet::engine {

/// The hashes of the latest event ids, by which a producer's retries are known.
class RecentEventIds {
 public:
  [[nodiscard]] bool contains(std::uint64_t hash) const { return hashes_.find(bytes_of(hash)).has_value(); }

  void add(std::uint64_t hash, Index window) {
    hashes_.intern(bytes_of(hash), ++added_);
    while (hashes_.size() > window) hashes_.erase(static_cast<Index>(hashes_.least_recent().index));
  }

  void transfer(Archive& archive) {
    archive.section("event ids", 1);
    archive(hashes_, added_);
  }

 private:
  IdTable hashes_;
  std::uint64_t added_ = 0;
};

}  // namespace freshet::engine
