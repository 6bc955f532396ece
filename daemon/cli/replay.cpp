#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/learn_files.hpp"
#include "daemon/engine/snapshots/data_folder.hpp"
#include "daemon/engine/snapshots/snapshot_file.hpp"
#include "daemon/http/arguments.hpp"
#include "daemon/web/page.hpp"

namespace freshet::cli {
namespace {

/// Opens `path`, if it is given, and returns the function that writes to it.
std::function<void(std::string_view)> open_lines(std::optional<OutputFile>& file, const std::string& path,
                                                 const Arguments& arguments) {
  if (path.empty()) return nullptr;
  refuse_to_overwrite(arguments, path);
  file.emplace(path);
  return [&file](std::string_view line) { file->write_line(line); };
}

}  // namespace

void run_replay(const Settings& settings, const Arguments& arguments) {
  const engine::SpecPointer& spec = settings.model(arguments.model);
  if (arguments.sweeps > 0 && !spec->make_model()->refit(arguments.sweeps)) {
    throw UsageError(fmt::format("--sweeps: the method '{}' has no fit by sweeps", spec->method));
  }
  std::optional<engine::DataFolder> folder;
  const engine::SnapshotFile snapshot(settings.engine.data_dir, spec->name, 0);
  if (arguments.data_dir_given) {
    folder.emplace(settings.engine.data_dir);
    if (snapshot.exists()) {
      throw std::runtime_error(
          fmt::format("{} already holds what this model has learned; choose an empty --data-dir",
                      snapshot.path().string()));
    }
  }
  std::optional<OutputFile> predictions;
  std::optional<OutputFile> rejections;
  std::optional<OutputFile> page;
  open_lines(page, arguments.report, arguments);
  Json first_rejections = Json::array();
  const auto note_rejection =
      [&, write = open_lines(rejections, arguments.rejected, arguments)](std::string_view line) {
        constexpr std::size_t kShownOnPage = 10;
        if (write) write(line);
        if (first_rejections.size() < kShownOnPage) first_rejections.push_back(Json::parse(line));
      };
  const engine::Stopwatch stopwatch;
  // The daemon splits a kept state into shards itself.
  const auto backtest = learn_files(spec, folder ? 1 : spec->shards, settings.engine.memory, arguments,
                                    {open_lines(predictions, arguments.output, arguments), note_rejection});
  if (backtest->stats().counts.learned == 0)
    throw std::runtime_error("no usable event: the input has no rows");
  if (arguments.sweeps > 0) backtest->learner().refit(arguments.sweeps);
  if (folder) snapshot.save(backtest->state());
  backtest->finish();
  if (predictions) predictions->close();
  if (rejections) rejections->close();

  Json stats = engine::describe(*spec, backtest->stats());
  stats.erase("lag");
  stats["seconds"] = stopwatch.seconds();
  if (page) {
    page->write_line(web::report_page(*spec, *backtest->state().model, stats, first_rejections));
    page->close();
  }
  const std::string report = arguments.json ? http::to_text(stats) : scoreboard_text(stats);
  if (arguments.output == "-" || arguments.rejected == "-" || arguments.report == "-")
    return fmt::print(stderr, "{}\n", report);
  print_line(report);
}

}  // namespace freshet::cli
