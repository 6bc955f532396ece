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
    add_daemon_commands();
    add_file_commands();
    add_sending_commands();
    add_state_commands();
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
    const Json document = settings::merge_layers(layers_);
    const Settings settings = settings::read_settings(document);
    arguments_.settings_given = !layers_.file.empty() || layers_.variables.contains("FRESHET_CONFIG") ||
                                document.at("models") != settings::merge_layers({}).at("models");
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

  void add_brokers(CLI::App* command) {
    add_setting(command, "--brokers", "kafka.brokers", "HOST:PORT", "Kafka's bootstrap servers");
  }

  void add_data_dir(CLI::App* command, const std::string& help) {
    add_setting(command, "--data-dir", "data_dir", "DIR", help)->each([this](const std::string&) {
      arguments_.data_dir_given = true;
    });
  }

  CLI::Option* add_url(CLI::App* command) {
    return command
        ->add_option("--url", arguments_.url, "A daemon's address, if it is not the 'listen' setting")
        ->type_name("URL");
  }

  void add_description_files(CLI::App* command) {
    command
        ->add_option("--calendar", arguments_.calendar,
                     "Named days: iCalendar, or a table with date and name")
        ->type_name("FILE");
    command->add_option("--items", arguments_.items, "Titles and tags, such as MovieLens's movies.csv")
        ->type_name("FILE");
  }

  void add_daemon_commands() {
    CLI::App* serve = add_command(&app_, "serve",
                                  "Run the daemon: on Kafka with brokers, and otherwise on the embedded log",
                                  "serve --brokers localhost:9092", run_serve);
    CLI::App* demo = add_command(&app_, "demo", "Run the daemon on made-up events, and show what it learns",
                                 "demo", run_demo);
    CLI::App* check =
        add_command(&app_, "check", "Check the settings and, with brokers, the connection, topics and rights",
                    "check --config freshet.json", run_check);
    for (CLI::App* command : {serve, demo, check}) {
      add_brokers(command);
      add_setting(command, "--listen", "listen", "ADDR:PORT",
                  "Where to answer HTTP; by default 127.0.0.1:8790");
      add_data_dir(command, "Where to keep snapshots and the embedded log");
    }
    add_setting(serve, "--read-from", "read_from", "start|end",
                "Where to begin a topic that the model has never read");
    serve->add_flag_callback(
        "--change-topics", [this] { flags_.emplace_back("change_topics=true"); },
        "Confirm that a model is to read other topics than it has so far");
    demo->add_option("--seed", arguments_.seed, "Picks the made-up events");
    demo->add_option("--events", arguments_.event_count, "How many each model gets at once")
        ->check(CLI::Range(100, 100'000'000));
    demo->add_flag("--stay", arguments_.stay, "Stay up and feed on, as on a terminal");
    demo->add_flag("--feed-only", arguments_.feed_only,
                   "Serve nothing: feed the models' own topics, or without brokers a daemon");
    add_url(demo);
  }

  void add_sending_commands() {
    CLI::App* produce = add_command(
        &app_, "produce", "Send a file's events to the model's topic, or without brokers to a daemon",
        "produce ratings ratings.csv --brokers localhost:9092 --rate 1000", run_produce);
    add_model(produce);
    produce->add_option("FILE", arguments_.files, "CSV or JSON, gzipped or not; - is standard input")
        ->required();
    produce->add_option("--rate", arguments_.rate, "At most this many events a second")
        ->check(CLI::PositiveNumber);
    add_url(produce)->excludes(
        produce->add_option("--topic", arguments_.topic, "Another topic than the model's first"));
    add_brokers(produce);

    CLI::App* items = add_command(&app_, "items", "Send a file of items' titles and tags to a daemon",
                                  "items ratings movies.csv", run_items);
    add_model(items);
    items->add_option("FILE", arguments_.items, "Columns for the item, and its title, tags or hidden")
        ->required();
    add_url(items);

    CLI::App* calendar = add_command(&app_, "calendar", "Send a file of named days to a daemon",
                                     "calendar traffic holidays.ics", run_calendar);
    add_model(calendar);
    calendar
        ->add_option("FILE", arguments_.calendar,
                     "iCalendar, or columns for date and name, and perhaps end and series")
        ->required();
    add_url(calendar);
  }

  void add_state_commands() {
    CLI::App* snapshot =
        app_.add_subcommand("snapshot", "List, save and roll back to snapshots")->require_subcommand(1);
    snapshot->footer("Example:\n  freshet snapshot list");
    CLI::App* list = add_command(snapshot, "list", "List the snapshots that are kept",
                                 "snapshot list ratings", run_snapshot_list);
    CLI::App* save = add_command(snapshot, "save", "Take a snapshot that the automatic ones do not push out",
                                 "snapshot save ratings", run_snapshot_save);
    for (CLI::App* command : {list, save})
      command->add_option("MODEL", arguments_.model, "Without one, every model");
    CLI::App* restore = add_command(snapshot, "restore", "Roll a model back to a snapshot",
                                    "snapshot restore ratings 1700000000000", run_snapshot_restore);
    CLI::App* rebuild =
        add_command(&app_, "rebuild", "Make a model learn its input anew, under the settings given",
                    "rebuild ratings --set models.ratings.method=sgd", run_rebuild);
    CLI::App* resume = add_command(&app_, "resume", "Let a model go on after its input was lost",
                                   "resume ratings start", run_resume);
    CLI::App* backfill =
        add_command(&app_, "backfill", "Teach a model history, as if it had come before all else",
                    "backfill traffic last-year.csv", run_backfill);
    for (CLI::App* command : {restore, rebuild, resume, backfill}) add_model(command);
    backfill->add_option("FILE", arguments_.files, "CSV or JSON, gzipped or not; - is standard input")
        ->required();
    restore->add_option("ID", arguments_.snapshot, "From 'snapshot list'")->required();
    restore->add_flag("--relearn", arguments_.relearn,
                      "Learn and publish the events since then again, instead of leaving them out");
    const CLI::IsMember start_or_end({"start", "end"});
    rebuild->add_option("FROM", arguments_.from, "Where to read the input from; by default its start")
        ->check(start_or_end);
    rebuild->add_flag("--force", arguments_.force, "Go ahead though some posted events are no longer kept");
    resume->add_option("FROM", arguments_.from, "Where to read the affected partitions from")
        ->check(start_or_end)
        ->required();
    for (CLI::App* command : {list, save, restore, rebuild, resume, backfill}) {
      add_url(command);
      add_brokers(command);
      add_data_dir(command, "The daemon's data folder");
      command->add_flag("--json", arguments_.json, "Print the answer as JSON");
    }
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
    replay->add_option("--report", arguments_.report, "Write the report as a page with pictures")
        ->type_name("FILE.html");
    replay->add_flag("--json", arguments_.json, "Print the report as JSON");
    add_data_dir(replay, "Keep what was learned, so that 'serve' starts warm");
    add_description_files(replay);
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
    query->add_flag("--csv", arguments_.csv, "Print the answer's list as CSV");

    CLI::App* exporting =
        add_command(&app_, "export", "Write a model's item or user vectors, or every user's list",
                    "export ratings lists n=20 --output lists.csv", run_export);
    add_model(exporting);
    exporting->add_option("WHAT", arguments_.query, "The vectors of items or of users, or lists")
        ->check(CLI::IsMember({"items", "users", "lists"}))
        ->required();
    exporting->add_option("KEY=VALUE", arguments_.pairs, "For lists: n, tag, exclude and the like");
    exporting
        ->add_option("--output", arguments_.output,
                     "Write here: as CSV if it ends in .csv, or else as JSON Lines")
        ->type_name("FILE");
    exporting->add_flag("--csv", arguments_.csv, "Write CSV in any case");
    for (CLI::App* command : {query, exporting}) {
      command
          ->add_option("--from", arguments_.files, "Learn this file first, with no daemon; may be repeated")
          ->type_name("FILE")
          ->allow_extra_args(false)
          ->excludes(add_url(command));
      add_description_files(command);
    }

    CLI::App* inspect = add_command(&app_, "inspect", "Say how a file, or the model's topic, would be read",
                                    "inspect ratings export.csv", run_inspect);
    add_model(inspect);
    inspect->add_option("FILE", arguments_.files, "Without one, the model's topics are sampled");
    inspect->add_flag("--events", arguments_.events, "Print each accepted event in canonical form");
    add_brokers(inspect);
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
  } catch (const std::bad_alloc&) {
    return fail_with(
        kFailed,
        std::runtime_error("out of memory: give the command more, or set the model's max_memory lower"));
  } catch (const std::exception& error) {
    return fail_with(kFailed, error);
  }
}
