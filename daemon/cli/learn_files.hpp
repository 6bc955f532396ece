#pragma once

#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/engine/learning/backtest.hpp"

namespace freshet::cli {

/// Logs the first few rejected rows, and then says that there are more.
class RejectionLog {
 public:
  void add(std::string_view place, std::string_view reason);
  [[nodiscard]] bool full() const { return count_ == kMostShown; }

 private:
  static constexpr int kMostShown = 5;
  int count_ = 0;
};

/// Learns the files, after the calendar if one is given, with a progress line and a word on rejected rows.
/// Throws if there were rows, but none usable.
std::unique_ptr<engine::Backtest> learn_files(const engine::SpecPointer& spec, int shards,
                                              const engine::ModelMemory& memory, const Arguments& arguments,
                                              engine::Backtest::Listeners listeners);

/// Throws UsageError if `output` is one of the files to learn.
void refuse_to_overwrite(const Arguments& arguments, const std::string& output);

}  // namespace freshet::cli
