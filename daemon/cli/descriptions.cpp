#include "daemon/cli/descriptions.hpp"

#include "daemon/cli/console.hpp"
#include "daemon/cli/remote.hpp"
#include "daemon/engine/journal/commands.hpp"

namespace freshet::cli {

Descriptions::Descriptions(const engine::ModelSpec& spec, const std::string& collection)
    : kind_(*spec.kind), command_(engine::commands::find_command(kind_, collection, false)) {
  if (command_ == nullptr) throw UsageError(fmt::format("a {} model has no {}", kind_.name, collection));
}

void Descriptions::add(const std::string& id, Json body) {
  std::ignore = engine::commands::Describe::of(*command_, id, body).for_kind(kind_);
  rows_.emplace_back(id, std::move(body));
}

void Descriptions::apply(engine::Backtest& backtest) const {
  for (const auto& [id, body] : rows_)
    backtest.command(engine::commands::Describe::of(*command_, id, body).json);
}

void Descriptions::send(const Settings& settings, const Arguments& arguments) const {
  constexpr std::size_t kRowsPerRequest = 1000;
  const Send send = remote_daemon(settings, arguments.url);
  ProgressLine progress("sending");
  for (std::size_t sent = 0; sent < size();) {
    Json bodies;
    for (const std::size_t end = std::min(sent + kRowsPerRequest, size()); sent < end; ++sent)
      bodies[rows_[sent].first].update(rows_[sent].second);
    require_success(send({"PUT", model_path(arguments.model, command_->collection), bodies.dump()}));
    progress.update(static_cast<double>(sent) / static_cast<double>(size()));
  }
}

}  // namespace freshet::cli
