#pragma once

#include "daemon/settings/settings.hpp"

/// Each command prints its result, and throws if it fails.
namespace freshet::cli {

/// The command line is wrong: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the command line gave, beyond settings. Each command uses some of it.
struct Arguments {
  std::string model;
  std::vector<std::string> files;
  std::string url;
  bool json = false;

  std::string output;
  std::string rejected;
  std::string report;
  bool keep_state = false;
  int sweeps = 0;

  std::string query;
  std::vector<std::string> pairs;
  std::string body;
  std::string items;

  std::string topic;
  double rate = 0;
  bool events = false;

  std::uint64_t seed = 1;
  std::uint64_t event_count = 0;
  bool stay = false;

  std::int64_t snapshot = 0;
  bool relearn = false;
  std::string from;
};

using settings::Settings;

void run_replay(const Settings& settings, const Arguments& arguments);
void run_query(const Settings& settings, const Arguments& arguments);
void run_inspect(const Settings& settings, const Arguments& arguments);

}  // namespace freshet::cli
