#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "daemon/engine/clock.hpp"
#include "online_models/core/json.hpp"

namespace freshet::cli {

/// Sends the log to standard error, as text or as one JSON object a line.
void set_up_logging(bool json, const std::string& level);

/// A file of results, or standard output for "-". Throws system_error, so that a full disk is never missed.
/// An existing file keeps its contents until the first line is written, so a run that fails early loses
/// nothing.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Without `close`, as after a failure, it still writes the lines that it was given.
  ~OutputFile();

  void write_line(std::string_view line);
  void close();

 private:
  [[nodiscard]] bool flush();

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string pending_;
  bool holds_old_contents_;
};

/// Writes one line to standard output.
void print_line(std::string_view line);

/// All of a file, or of standard input for "-".
std::string read_text(const std::string& path);

/// Shows on standard error how long work is getting on. Work that is soon over shows nothing.
class ProgressLine {
 public:
  explicit ProgressLine(std::string activity);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(double share);

 private:
  std::string activity_;
  bool terminal_;
  bool shown_ = false;
  engine::Stopwatch stopwatch_;
  double next_seconds_;
};

/// ISO 8601, to the second.
std::string utc_time(std::int64_t ts_ms);

/// A model's accuracy beside its baselines', from the answer to `stats`.
std::string scoreboard_text(const Json& stats);

}  // namespace freshet::cli
