#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/settings/layers.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "freshet " FRESHET_VERSION);
    app_.require_subcommand(1);
    app_.footer("Try 'freshet demo', or 'freshet COMMAND --help'.");
    add_file_commands();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) fmt::print(stderr, "{}", app_.help());
      return argc > 1 && app_.exit(error) == 0 ? 0 : kBadUsage;
    }
    layers_.variables = settings::freshet_variables();
    layers_.assignments.insert(layers_.assignments.end(), flags_.begin(), flags_.end());
    const Settings settings = settings::read_settings(settings::merge_layers(layers_));
    set_up_logging(settings.json_log, settings.log_level);
    chosen_(settings, arguments_);
    return 0;
  }

 private:
  using Run = void (*)(const Settings&, const Arguments&);

  CLI::App* add_command(CLI::App* parent, const std::string& name, const std::string& job,
                        const std::string& example, Run action) {
    CLI::App* command = parent->add_subcommand(name, job);
    command->footer("Example:\n  freshet " + example);
    command->callback([this, action] { chosen_ = action; });
    command->add_option("--config", layers_.file, "A settings file: JSON, with comments")->type_name("FILE");
    command->add_option("--set", layers_.assignments, "Change one setting; may be repeated")
        ->type_name("path.to.key=VALUE")
        ->allow_extra_args(false);
    return command;
  }

  /// A flag that stands for a setting.
  CLI::Option* add_setting(CLI::App* command, const std::string& flag, const std::string& path,
                           const std::string& type, const std::string& help) {
    const auto assign = [this, path](const std::string& value) { flags_.push_back(path + "=" + value); };
    return command->add_option_function<std::string>(flag, assign, help)->type_name(type);
  }

  void add_model(CLI::App* command) {
    command->add_option("MODEL", arguments_.model, "A model's name: by default ratings, traffic or plays")
        ->required();
  }

  void add_file_commands() {
    CLI::App* replay =
        add_command(&app_, "replay", "Learn files in time order, and print the accuracy beside baselines",
                    "replay ratings ratings.csv --output predictions.jsonl", run_replay);
    add_model(replay);
    replay->add_option("FILE", arguments_.files, "CSV or JSON, gzipped or not; - is standard input")
        ->required();
    replay->add_option("--output", arguments_.output, "Write the predictions as JSON Lines")
        ->type_name("FILE");
    replay->add_option("--rejected", arguments_.rejected, "Write the rejected rows as JSON Lines")
        ->type_name("FILE");
    replay->add_flag("--json", arguments_.json, "Print the report as JSON");
    add_setting(replay, "--data-dir", "data_dir", "DIR", "Keep what was learned, so that 'serve' starts warm")
        ->each([this](const std::string&) { arguments_.keep_state = true; });
    replay
        ->add_option("--sweeps", arguments_.sweeps,
                     "Then refit by this many sweeps of alternating least squares")
        ->check(CLI::Range(0, 1000));

    CLI::App* query = add_command(&app_, "query", "Ask a daemon, or a model that first learns a file",
                                  "query ratings predict user=7 item=31 --from ratings.csv", run_query);
    add_model(query);
    query->add_option("NAME", arguments_.query, "Such as stats, predict, forecast or next")->required();
    query->add_option("KEY=VALUE", arguments_.pairs, "The query's parameters");
    query->add_option("--body", arguments_.body, "A JSON body")->type_name("FILE");
    query->add_option("--from", arguments_.files, "Learn this file first, with no daemon; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);

    CLI::App* inspect = add_command(&app_, "inspect", "Say how a file, or the model's topic, would be read",
                                    "inspect ratings export.csv", run_inspect);
    add_model(inspect);
    inspect->add_option("FILE", arguments_.files, "Without one, the model's topics are sampled");
    inspect->add_flag("--events", arguments_.events, "Print each accepted event in canonical form");
    add_setting(inspect, "--brokers", "kafka.brokers", "HOST:PORT", "Kafka's bootstrap servers");
  }

  CLI::App app_{"Freshet learns from Kafka as events arrive.", "freshet"};
  settings::Layers layers_;
  std::vector<std::string> flags_;
  Arguments arguments_;
  Run chosen_ = nullptr;
};

int fail_with(int status, const std::exception& error) {
  spdlog::error(error.what());
  return status;
}

}  // namespace
}  // namespace freshet::cli

int main(int argc, char** argv) {
  using namespace freshet::cli;
  try {
    set_up_logging(false, "info");
    return CommandLine().run(argc, argv);
  } catch (const UsageError& error) {
    return fail_with(kBadUsage, error);
  } catch (const freshet::SettingsError& error) {
    return fail_with(kBadUsage, error);
  } catch (const std::exception& error) {
    return fail_with(kFailed, error);
  }
}
