#pragma once

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/engine/learning/backtest.hpp"

namespace freshet::cli {

/// The rows of a file that describes things to a model, each a valid PUT to one collection.
class Descriptions {
 public:
  /// Throws UsageError if the model has no such collection.
  Descriptions(const engine::ModelSpec& spec, const std::string& collection);

  /// Throws BadRequest.
  void add(const std::string& id, Json body);
  [[nodiscard]] const CommandSpec& command() const { return *command_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  void apply(engine::Backtest& backtest) const;
  /// To a daemon.
  void send(const Settings& settings, const Arguments& arguments) const;

 private:
  const Kind& kind_;
  const CommandSpec* command_;
  std::vector<std::pair<std::string, Json>> rows_;
};

/// Items' titles and tags. In items.cpp.
Descriptions read_items(const std::string& path, const engine::ModelSpec& spec);
/// Named days, from a table or iCalendar. In calendar.cpp.
Descriptions read_calendar(const std::string& path, const engine::ModelSpec& spec);

}  // namespace freshet::cli
