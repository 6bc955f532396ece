#pragma once

#include <csignal>

#include "daemon/cli/watchdog.hpp"
#include "daemon/engine/snapshots/data_folder.hpp"
#include "daemon/http/api.hpp"
#include "daemon/http/server.hpp"
#include "daemon/settings/settings.hpp"

namespace freshet::cli {

/// A folder that is deleted again.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Turns SIGTERM and SIGINT into something to wait for. Make it before any other thread starts.
class StopSignal {
 public:
  StopSignal();
  /// Whether it has come. After that, a second signal ends the process at once.
  bool wait(std::chrono::milliseconds at_most);
  void wait();

 private:
  sigset_t signals_{};
  bool received_ = false;
};

/// The engine on its log and data folder, with the API but no socket.
class Node {
 public:
  explicit Node(const settings::Settings& settings);

  [[nodiscard]] http::Response send(http::Message request) const;

  engine::DataFolder folder;
  std::unique_ptr<stream::Log> log;
  metrics::Metrics metrics;
  engine::Service service;
  http::Api api;

 private:
  std::string admin_token_;
};

/// A Node that answers HTTP.
class Daemon {
 public:
  explicit Daemon(settings::Settings settings);

  /// False if the signal came first, or the engine failed.
  bool await_ready(StopSignal& signal) const;
  /// Returns when the signal comes, or the engine fails.
  void await_end(StopSignal& signal) const;
  /// Throws if the engine had failed. If it gets stuck, it ends the process.
  void stop();
  [[nodiscard]] Node& node() { return *node_; }
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::optional<Watchdog> exit_watchdog_;  // First, so that it also bounds the time to destroy the rest.
  std::optional<Node> node_;
  std::optional<http::Server> server_;
  std::string url_;
};

std::unique_ptr<stream::Log> open_log(const settings::Settings& settings, const engine::DataFolder& folder);

}  // namespace freshet::cli
