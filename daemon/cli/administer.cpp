// snapshot, rebuild and resume: each is a request to a daemon, or to an engine that is run just for it.

#include "daemon/cli/administer.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/console.hpp"
#include "daemon/cli/node.hpp"
#include "daemon/http/client.hpp"

namespace freshet::cli {
namespace {

using Work = std::function<void(const Send&)>;

/// The address of the daemon that runs these models, if one does.
std::optional<std::string> running_daemon(const Settings& settings, const Arguments& arguments) {
  if (!arguments.url.empty()) return arguments.url;
  const bool has_folder = std::filesystem::exists(settings.engine.data_dir);
  try {
    if (has_folder) std::ignore = engine::DataFolder(settings.engine.data_dir);
  } catch (const engine::FolderInUse& in_use) {
    if (in_use.url.empty()) throw;
    return in_use.url;
  }
  if (settings.kafka.brokers.empty()) {
    if (!has_folder && arguments.data_dir_given)
      throw UsageError("there is no data folder " + settings.engine.data_dir.string());
    return has_folder ? std::nullopt : std::optional(settings.http.url());
  }
  const auto log = stream::open_kafka_log(settings.kafka);
  for (const engine::Instance& instance : engine::instances_in(*log, settings.engine.name)) {
    if (!instance.url.empty()) return instance.url;
  }
  return std::nullopt;
}

/// Running one of the others would fix its settings at what may be mere defaults.
void keep_models_that_have_run(Settings& settings) {
  const engine::DataFolder folder(settings.engine.data_dir);
  const auto log = open_log(settings, folder);
  const std::string first = settings.models.front()->name;
  std::erase_if(settings.models, [&](const engine::SpecPointer& spec) {
    const bool awaits_import = settings.kafka.brokers.empty() &&
                               engine::SnapshotFile(settings.engine.data_dir, spec->name, 0).exists();
    return !awaits_import &&
           log->partition_count(engine::Topics(settings.engine.name, spec->name).journal) == 0;
  });
  if (settings.models.empty()) {
    throw std::runtime_error(fmt::format("{} has never run here: there is no topic {}", first,
                                         engine::Topics(settings.engine.name, first).journal));
  }
}

bool has_problem(const engine::Service& service) {
  return std::ranges::any_of(service.models(), [](const engine::RunningModel& model) {
    return std::ranges::any_of(model.shards, [](const engine::Shard& shard) {
      const engine::ShardStatus status = shard.status();
      return status.recoveries > 2 || status.unfit != engine::ShardStatus::Unfit::no;
    });
  });
}

void with_engine(Settings settings, const Work& work) {
  std::optional<ScratchFolder> scratch;
  if (!std::filesystem::exists(settings.engine.data_dir)) settings.engine.data_dir = scratch.emplace().path();
  keep_models_that_have_run(settings);
  settings.engine.commands_only = true;
  settings.http.admin_token = settings.http.read_token = "";
  if (settings.log_level == "info") spdlog::set_level(spdlog::level::warn);
  Node node(settings);
  while (!node.service.obstacle().empty() && !has_problem(node.service) && !node.service.failed()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (node.service.failed()) node.service.stop();
  work([&](http::Message request) {
    if (const std::string obstacle = node.service.obstacle(); !obstacle.empty() && request.method != "GET")
      throw std::runtime_error(obstacle);
    return node.send(std::move(request));
  });
  node.service.stop();
}

/// Prints the snapshots that a request for each model answers with.
void show_snapshots(const Settings& settings, const Arguments& arguments, const std::string& method) {
  administer(settings, arguments, [&](const Send& send) {
    Json models = Json::array({{{"name", arguments.model}}});
    if (arguments.model.empty()) models = require_success(send({"GET", "/v1/models"})).at("models");
    Json all = Json::array();
    std::string table = fmt::format("{:<16} {:>5} {:>14} {:<20} {:>12} {:>10}", "model", "shard", "id",
                                    "time", "events", "MB");
    for (const Json& model : models) {
      const std::string name = model.at("name");
      for (Json snapshot :
           require_success(send({method, model_path(name, "snapshots")})).value("snapshots", Json::array())) {
        table +=
            fmt::format("\n{:<16} {:>5} {:>14} {:<20} {:>12} {:>10.1f}{}", name, snapshot["shard"].dump(),
                        snapshot["id"].dump(), utc_time(snapshot["id"]), snapshot["events"].dump(),
                        snapshot["bytes"].get<double>() / 1e6, snapshot["saved"] == true ? " saved" : "");
        snapshot["model"] = name;
        all.push_back(std::move(snapshot));
      }
    }
    print_line(arguments.json ? Json{{"snapshots", all}}.dump() : table);
  });
}

void post_command(const Send& send, const Arguments& arguments, const std::string& route,
                  const std::string& done) {
  const Json answer = require_success(send({"POST", model_path(arguments.model, route)}));
  if (answer.at("applied") != true)
    throw std::runtime_error("the command is stored in the log, but has yet to be carried out");
  print_line(arguments.json ? answer.dump() : fmt::format("{} {}", arguments.model, done));
}

}  // namespace

Settings only_model(Settings settings, const std::string& model) {
  std::erase_if(settings.models,
                [&](const engine::SpecPointer& spec) { return !model.empty() && spec->name != model; });
  return settings;
}

void administer(const Settings& all, const Arguments& arguments, const Work& work) {
  Settings settings = only_model(all, arguments.model);
  if (const auto url = running_daemon(settings, arguments)) return work(remote_daemon(settings, *url));
  if (settings.models.empty())
    throw UsageError(fmt::format("the settings have no model '{}'", arguments.model));
  with_engine(std::move(settings), work);
}

engine::SpecPointer running_spec(const Send& send, const std::string& model) {
  const Json models = require_success(send({"GET", "/v1/models"})).at("models");
  for (const Json& each : models) {
    if (each.at("name") == model) return engine::read_model_spec(model, each.at("settings"));
  }
  throw UsageError(fmt::format("the daemon runs no model '{}'", model));
}

Json ask_until(const Send& send, const http::Message& request,
               const std::function<bool(const Json&)>& final) {
  constexpr double kRestartSeconds = 120;
  for (engine::Stopwatch since_answer;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
    const bool patient = since_answer.seconds() < kRestartSeconds;
    try {
      const http::Response response = send(request);
      if (response.status == 503 && patient) continue;
      if (Json answer = require_success(response); final(answer)) return answer;
      since_answer = {};
    } catch (const http::Unreachable& error) {
      if (!patient)
        throw std::runtime_error(fmt::format("{}. The work goes on once a daemon runs again", error.what()));
    }
  }
}

void run_snapshot_list(const Settings& settings, const Arguments& arguments) {
  show_snapshots(settings, arguments, "GET");
}

void run_snapshot_save(const Settings& settings, const Arguments& arguments) {
  show_snapshots(settings, arguments, "POST");
}

void run_snapshot_restore(const Settings& settings, const Arguments& arguments) {
  administer(settings, arguments, [&](const Send& send) {
    post_command(send, arguments,
                 fmt::format("snapshots/{}/restore?relearn={}", arguments.snapshot, arguments.relearn),
                 fmt::format("is rolled back to the snapshot {}", arguments.snapshot));
  });
}

void run_rebuild(const Settings& settings, const Arguments& arguments) {
  administer(settings, arguments, [&](const Send& send) {
    Json body{{"from", arguments.from}, {"force", arguments.force}};
    if (arguments.settings_given) {
      const engine::SpecPointer& wanted = settings.model(arguments.model);
      const engine::SpecPointer running = running_spec(send, arguments.model);
      // Most often a --config that was forgotten, which would leave the model with nothing to learn.
      if (wanted->topics != running->topics ||
          Json::parse(wanted->block)["input"] != Json::parse(running->block)["input"])
        throw UsageError(
            "a daemon runs this model with other 'topics' or 'input' than these; give the same, or stop it "
            "first");
      body["settings"] = wanted->block;
    }
    Json answer = require_success(send({"POST", model_path(arguments.model, "rebuild"), body.dump()}));
    if (answer.at("applied") != true) {
      const Json stats = ask_until(send, {"GET", model_path(arguments.model, "stats")},
                                   [](const Json& each) { return !each.contains("relearning"); });
      if (stats.contains("relearning_refused")) throw std::runtime_error(stats["relearning_refused"]);
      answer["applied"] = true;
    }
    print_line(arguments.json
                   ? answer.dump()
                   : fmt::format("{} is rebuilt, from the {} of its input", arguments.model, arguments.from));
  });
}

void run_resume(const Settings& settings, const Arguments& arguments) {
  administer(settings, arguments, [&](const Send& send) {
    post_command(send, arguments, "resume?from=" + arguments.from,
                 fmt::format("goes on from the {} of any input that was lost", arguments.from));
  });
}

}  // namespace freshet::cli
