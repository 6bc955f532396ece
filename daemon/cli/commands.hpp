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
  bool data_dir_given = false;
  bool settings_given = false;  ///< The models' settings are not mere defaults.

  std::string output;
  std::string rejected;
  std::string report;
  int sweeps = 0;

  std::string query;
  std::vector<std::string> pairs;
  std::string body;
  std::string items;
  std::string calendar;
  bool csv = false;

  std::string topic;
  double rate = 0;
  bool events = false;

  std::uint64_t seed = 1;
  std::uint64_t event_count = 30'000;
  bool stay = false;
  bool feed_only = false;

  std::int64_t snapshot = 0;
  bool relearn = false;
  bool force = false;
  std::string from = "start";
};

using settings::Settings;

void run_serve(const Settings& settings, const Arguments& arguments);
void run_demo(const Settings& settings, const Arguments& arguments);
void run_check(const Settings& settings, const Arguments& arguments);
void run_produce(const Settings& settings, const Arguments& arguments);
void run_calendar(const Settings& settings, const Arguments& arguments);
void run_items(const Settings& settings, const Arguments& arguments);
void run_snapshot_list(const Settings& settings, const Arguments& arguments);
void run_snapshot_save(const Settings& settings, const Arguments& arguments);
void run_snapshot_restore(const Settings& settings, const Arguments& arguments);
void run_rebuild(const Settings& settings, const Arguments& arguments);
void run_backfill(const Settings& settings, const Arguments& arguments);
void run_resume(const Settings& settings, const Arguments& arguments);
void run_replay(const Settings& settings, const Arguments& arguments);
void run_query(const Settings& settings, const Arguments& arguments);
void run_export(const Settings& settings, const Arguments& arguments);
void run_inspect(const Settings& settings, const Arguments& arguments);

}  // namespace freshet::cli
