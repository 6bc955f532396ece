#include "daemon/cli/console.hpp"

#include <fmt/chrono.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "daemon/http/arguments.hpp"

namespace freshet::cli {
namespace {

class JsonMessageFlag final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&, spdlog::memory_buf_t& out) override {
    out.append(http::to_text(std::string(message.payload.begin(), message.payload.end())));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessageFlag>();
  }
};

/// Messages quote users' text, which must not start a line of its own or steer the terminal.
class OneLineFlag final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&, spdlog::memory_buf_t& out) override {
    for (const char c : message.payload)
      out.push_back(std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c);
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<OneLineFlag>();
  }
};

[[noreturn]] void fail_file(std::string_view action, const std::string& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {} {}", action, path));
}

std::string score_row(std::string_view name, const Json& figures, const std::vector<std::string>& measures) {
  std::string row = fmt::format("\n  {:<22}", name);
  for (const std::string& measure : measures) {
    if (!figures.contains(measure)) {
      row += fmt::format("{:>22}", "");
    } else {
      row += fmt::format("{:>22}", fmt::format("{:#.4g} ({:#.4g})", figures[measure].get<double>(),
                                               figures["recent"][measure].get<double>()));
    }
  }
  return row.erase(row.find_last_not_of(' ') + 1);
}

}  // namespace

void set_up_logging(bool json, const std::string& level) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMessageFlag>('j').add_flag<OneLineFlag>('v');
  formatter->set_pattern(json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%j})"
                              : "%Y-%m-%d %T.%e %^%l%$: %v");
  auto logger = std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger->set_formatter(std::move(formatter));
  logger->set_level(spdlog::level::from_str(level));
  spdlog::set_default_logger(std::move(logger));
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? stdout : std::fopen(path_.c_str(), "ae"),
            path_ == "-" ? &std::fflush : &std::fclose),
      holds_old_contents_(path_ != "-") {
  if (!file_) fail_file("create", path_);
}

OutputFile::~OutputFile() {
  if (!pending_.empty()) std::ignore = flush();
}

void OutputFile::write_line(std::string_view line) {
  constexpr std::size_t kBufferBytes = std::size_t{128} << 10;
  pending_.append(line).push_back('\n');
  if (pending_.size() >= kBufferBytes && !flush()) fail_file("write", path_);
}

bool OutputFile::flush() {
  // Pipes and devices cannot be truncated, and need not be.
  const bool emptied =
      !std::exchange(holds_old_contents_, false) || ftruncate(fileno(file_.get()), 0) == 0 || errno == EINVAL;
  const bool written =
      emptied && std::fwrite(pending_.data(), 1, pending_.size(), file_.get()) == pending_.size();
  pending_.clear();
  return written;
}

void OutputFile::close() {
  if (!flush() || file_.get_deleter()(file_.release()) != 0) fail_file("write", path_);
}

void print_line(std::string_view line) {
  OutputFile output("-");
  output.write_line(line);
  output.close();
}

std::string read_text(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path);
  if (!file) fail_file("read", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

ProgressLine::ProgressLine(std::string activity)
    : activity_(std::move(activity)),
      terminal_(isatty(STDERR_FILENO) != 0),
      next_seconds_(terminal_ ? 0.5 : 2) {}

ProgressLine::~ProgressLine() {
  if (shown_ && terminal_) std::fputs("\r\33[K", stderr);
}

void ProgressLine::update(double share) {
  const double seconds = stopwatch_.seconds();
  if (seconds < next_seconds_) return;
  next_seconds_ = seconds + (terminal_ ? 0.2 : 10);
  shown_ = true;
  const std::string line = fmt::format("{}: {:.0f}% after {:.0f} s", activity_, 100 * share, seconds);
  if (terminal_) return fmt::print(stderr, "\r\33[K{}", line);
  spdlog::info(line);
}

std::string utc_time(std::int64_t ts_ms) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::milliseconds(ts_ms));
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(seconds.count())));
}

std::string scoreboard_text(const Json& stats) {
  std::string text = fmt::format("{}: {} learned", stats.value("model", ""), stats.at("events").dump());
  for (const auto& [outcome, causes] : stats.at("causes").items()) {
    for (const auto& [cause, count] : causes.items())
      text += fmt::format(", {} {} ({})", count.dump(), outcome, cause);
  }
  for (const auto& [name, size] : stats.at("sizes").items())
    text += fmt::format(", {} {}", size.dump(), name);
  const auto counter = [&](const char* name) { return stats.at("counters").value(name, std::uint64_t{0}); };
  if (counter("evictions") + counter("cramped_values") > 0) {
    text += fmt::format("\n  max_memory was reached: {} evictions", counter("evictions"));
    if (counter("cramped_values") > 0)
      text += fmt::format(", and {} values with no room for their method", counter("cramped_values"));
  }
  const Json& accuracy = stats.at("accuracy");
  if (accuracy.empty()) return text;
  std::vector<std::string> measures;
  text += fmt::format("\n  {:<22}", "lifetime (recent)");
  for (const auto& measure : accuracy.at("recent").items()) {
    measures.push_back(measure.key());
    text += fmt::format("{:>22}", measure.key());
  }
  text += score_row(stats.value("method", "") + " (model)", accuracy, measures);
  for (const auto& [name, figures] : stats.at("baselines").items())
    text += score_row(name, figures, measures);
  return text;
}

}  // namespace freshet::cli
