#include "daemon/cli/learn_files.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/descriptions.hpp"

namespace freshet::cli {

void RejectionLog::add(std::string_view place, std::string_view reason) {
  if (full()) return;
  spdlog::warn("{}: {}", place, reason);
  if (++count_ == kMostShown)
    spdlog::warn("further rejected rows are only counted; 'freshet inspect' sums them up");
}

void refuse_to_overwrite(const Arguments& arguments, const std::string& output) {
  for (const std::string& input : arguments.files) {
    if (std::error_code missing; std::filesystem::equivalent(input, output, missing))
      throw UsageError(fmt::format("{} is both read and written", output));
  }
}

std::unique_ptr<engine::Backtest> learn_files(const engine::SpecPointer& spec, int shards,
                                              const engine::ModelMemory& memory, const Arguments& arguments,
                                              engine::Backtest::Listeners listeners) {
  listeners.rejection = [log = RejectionLog(),
                         also = std::move(listeners.rejection)](std::string_view json) mutable {
    if (also) also(json);
    if (log.full()) return;
    const Json record = Json::parse(json);
    std::string place = record.value("id", "");
    log.add(place.replace(place.rfind("/0/"), 3, ", line "), record.value("reason", ""));
  };
  auto backtest = std::make_unique<engine::Backtest>(spec, shards, memory, std::move(listeners));
  if (!arguments.calendar.empty()) read_calendar(arguments.calendar, *spec).apply(*backtest);
  if (!arguments.items.empty()) read_items(arguments.items, *spec).apply(*backtest);
  ProgressLine progress("learning");
  backtest->learn_files(arguments.files, [&](double share) { progress.update(share); });
  const engine::Counts counts = backtest->stats().counts;
  if (counts.learned == 0 && !(counts.rejected.empty() && counts.skipped.empty())) {
    throw std::runtime_error(fmt::format(
        "no usable event: {} rejected and {} skipped; see 'freshet inspect {} {}'",
        engine::total(counts.rejected), engine::total(counts.skipped), spec->name, arguments.files.front()));
  }
  return backtest;
}

}  // namespace freshet::cli
