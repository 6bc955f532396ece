#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/topic_sample.hpp"
#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/learning/learner.hpp"
#include "daemon/engine/spec/input_block.hpp"
#include "daemon/http/arguments.hpp"
#include "stream/file/event_files.hpp"
#include "stream/input/name_table.hpp"
#include "stream/input/text.hpp"
#include "stream/kafka/kafka_log.hpp"

namespace freshet::cli {
namespace {

using Verdict = stream::Reading::Verdict;

constexpr std::size_t kExamplesShown = 3;

std::string canonical_form(const stream::Reading& reading, const EventShape& shape) {
  JsonWriter event;
  engine::write_canonical(event, shape, reading);
  return std::string(event.view());
}

/// Puts readings, in time order, to a model that starts empty, as its verdict may depend on what it has
/// learned. Writes down what became of them.
class Inspection {
 public:
  Inspection(const engine::SpecPointer& spec, std::uint64_t default_memory)
      : spec_(*spec), state_(engine::ShardState(spec, {}, default_memory)), learner_(state_, {}) {
    learner_.set_time(engine::wall_clock_ms());
  }

  void describe(std::string_view source, const stream::Findings& findings) {
    add_line("{}: {}", source, findings.format);
    if (findings.columns.empty()) return;
    add_line("  has {}", stream::excerpts(findings.columns));
    const Json block = engine::write_input_block(findings.settings, spec_.kind->fields);
    const Json mappings = block.value("fields", Json::object());
    const std::vector<FieldShape> fields = stream::all_fields(spec_.kind->fields);
    for (std::size_t field = 0; field < fields.size(); ++field) {
      const std::string& name = fields[field].name;
      const std::string origin =
          mappings.contains(name) ? http::to_text(mappings[name]) : findings.implied[field];
      if (!origin.empty()) {
        add_line("  {:<9} from {}", name, origin);
      } else if (field == stream::kTimeField) {
        add_line("  {:<9} not found: a record's own timestamp counts, and in a file the present time", name);
      } else if (!name.empty() && field != stream::kEventIdField) {
        add_line("  {:<9} not found", name);
      }
    }
    if (input_block_.is_null()) input_block_ = block;
  }

  /// What follows comes from this partition, and so must have the keys of its shard.
  void enter_partition(int partition) {
    learner_.set_lineage({.shard = partition % spec_.shards, .shards = spec_.shards});
  }

  /// Returns whether the event was learned. `place` gives its place in words.
  template <class Place>
  bool offer(const stream::Reading& reading, const Place& place) {
    if (reading.verdict != Verdict::event) {
      count(reading.verdict == Verdict::skipped ? skipped_ : rejected_, reading.cause, reading.reason, place);
      return false;
    }
    const engine::Arrival arrival{.reading = reading, .source = &source_, .original = {}};
    const std::uint64_t learned_before = learned();
    learner_.clear();
    learner_.learn({&arrival, 1});
    if (learned() > learned_before) {
      first_ms_ = std::min(first_ms_, reading.ts_ms);
      last_ms_ = std::max(last_ms_, reading.ts_ms);
      if (samples_.size() < kExamplesShown) samples_.push_back(canonical_form(reading, spec_.kind->fields));
      return true;
    }
    if (learner_.rejections().size() == 0) {
      count(skipped_, "duplicate", "its event_id has been seen", place);
    } else {
      const Json record = Json::parse(learner_.rejections()[0].json);
      count(rejected_, record.value("cause", ""), record.value("reason", ""), place);
    }
    return false;
  }

  /// With `--events`, standard output is theirs. Throws if nothing was usable.
  void conclude(bool beside_events) {
    add_line("\n{} accepted, {} rejected, {} skipped", learned(), total(rejected_), total(skipped_));
    if (learned() > 0) add_line("  from {} to {}", utc_time(first_ms_), utc_time(last_ms_));
    if (!beside_events) {
      for (const std::string& sample : samples_) add_line("  {}", sample);
    }
    add_causes("Rejected", rejected_);
    add_causes("Skipped", skipped_);
    if (!beside_events && !input_block_.empty()) {
      add_line("\nSettings that spell this out, for models.{}:\n\"input\": {}", spec_.name,
               input_block_.dump(2, ' ', false, Json::error_handler_t::replace));
    }
    text_.pop_back();
    if (beside_events) {
      fmt::print(stderr, "{}\n", text_);
    } else {
      print_line(text_);
    }
    if (learned() == 0) throw std::runtime_error("no usable event: " + main_obstacle());
  }

 private:
  struct Tally {
    std::uint64_t count = 0;
    std::vector<std::string> reasons;
    std::vector<std::string> places;
  };
  using Tallies = std::map<std::string, Tally, std::less<>>;

  [[nodiscard]] std::uint64_t learned() const { return state_->progress.counts.learned; }

  static std::uint64_t total(const Tallies& tallies) {
    std::uint64_t sum = 0;
    for (const auto& [cause, tally] : tallies) sum += tally.count;
    return sum;
  }

  /// The first reason given for the commonest cause.
  [[nodiscard]] std::string main_obstacle() const {
    const Tallies& tallies = rejected_.empty() ? skipped_ : rejected_;
    const auto commonest =
        std::ranges::max_element(tallies, {}, [](auto& each) { return each.second.count; });
    if (commonest == tallies.end()) return "the input has no rows";
    return fmt::format("{}: {}", commonest->second.places.front(), commonest->second.reasons.front());
  }

  template <class Place>
  static void count(Tallies& tallies, std::string_view cause, std::string_view reason, const Place& place) {
    Tally& tally = tallies[std::string(cause)];
    ++tally.count;
    if (tally.reasons.size() == kExamplesShown || std::ranges::count(tally.reasons, reason) > 0) return;
    tally.reasons.emplace_back(reason);
    tally.places.push_back(place());
  }

  void add_causes(std::string_view outcome, const Tallies& tallies) {
    for (const auto& [cause, tally] : tallies) {
      add_line("\n{} ({}): {}", outcome, cause, tally.count);
      for (std::size_t i = 0; i < tally.reasons.size(); ++i)
        add_line("  {}: {}", tally.places[i], tally.reasons[i]);
    }
  }

  template <class... Parts>
  void add_line(fmt::format_string<Parts...> format, Parts&&... parts) {
    text_ += fmt::format(format, std::forward<Parts>(parts)...) + '\n';
  }

  const engine::ModelSpec& spec_;
  engine::GuardedState state_;
  engine::Learner learner_;
  engine::Source source_;
  Json input_block_;
  Tallies rejected_;
  Tallies skipped_;
  std::vector<std::string> samples_;
  std::int64_t first_ms_ = INT64_MAX;
  std::int64_t last_ms_ = INT64_MIN;
  std::string text_;
};

void inspect_files(const engine::ModelSpec& spec, const Arguments& arguments, Inspection& inspection) {
  const std::vector<std::string>& paths = arguments.files;
  const stream::EventFiles files(paths, spec.kind->fields, spec.input, engine::wall_clock_ms());
  const auto name = [&](std::size_t file) { return paths[file] == "-" ? "standard input" : paths[file]; };
  for (std::size_t file = 0; file < paths.size(); ++file)
    inspection.describe(name(file), files.findings(file));

  std::vector<std::vector<bool>> accepted(paths.size());
  {
    ProgressLine progress("reading");
    files.read(stream::Order::time, [&](const stream::Reading& reading, const stream::Place& place) {
      constexpr std::int64_t kRowsPerUpdate = 1024;
      if (place.index % kRowsPerUpdate == 0) progress.update(place.progress);
      std::vector<bool>& rows = accepted[place.file];
      if (std::ssize(rows) <= place.index) rows.resize(2 * place.index + 1);
      rows[place.index] =
          inspection.offer(reading, [&] { return fmt::format("{}, line {}", name(place.file), place.line); });
    });
  }
  if (!arguments.events) return;
  OutputFile output("-");
  files.read(stream::Order::input, [&](const stream::Reading& reading, const stream::Place& place) {
    const std::vector<bool>& rows = accepted[place.file];
    if (place.index < std::ssize(rows) && rows[place.index])
      output.write_line(canonical_form(reading, spec.kind->fields));
  });
  output.close();
}

/// A copy of a record that was sampled from a topic, as it was read.
struct Sampled {
  std::string place;
  int partition;
  /// The latest time so far in its partition. Sorting by it merges partitions as the daemon does.
  std::int64_t turn_ms;
  stream::Reading reading;
  bool accepted = false;
};

/// Adds the topic's newest records to `sample`, with their text in `texts`.
stream::Findings sample_readings(stream::Log& log, const std::string& topic, const engine::ModelSpec& spec,
                                 engine::ArrivalBuffer& texts, std::vector<Sampled>& sample) {
  constexpr std::int64_t kSampledRecords = 1000;
  const std::int64_t latest_allowed_ms = engine::wall_clock_ms() + spec.max_future_ms;
  const std::size_t before = sample.size();
  stream::Decoder decoder(spec.kind->fields, spec.input);
  stream::Findings findings{.settings = spec.input};
  std::map<int, std::int64_t> latest_ms;
  static const engine::Source source;
  sample_topic(log, topic, kSampledRecords, [&](int partition, const stream::Record& record) {
    if (const stream::Fields* fields = decoder.locate(record)) {
      findings.note(*fields);
      if (findings.columns.empty()) {
        for (const stream::Value& member : decoder.members()) findings.columns.emplace_back(member.name);
      }
    }
    const stream::Reading& reading = texts.add(decoder.decode(record), source, record.offset).reading;
    std::int64_t& turn_ms = latest_ms[partition];
    if (reading.ts_ms <= latest_allowed_ms) turn_ms = std::max(turn_ms, reading.ts_ms);
    sample.push_back({fmt::format("{}/{}/{}", topic, partition, record.offset), partition, turn_ms, reading});
  });
  findings.format =
      sample.size() == before ? "empty" : fmt::format("its newest {} records", sample.size() - before);
  return findings;
}

void inspect_topics(stream::Log& log, const engine::ModelSpec& spec, bool print_events,
                    Inspection& inspection) {
  engine::ArrivalBuffer texts;
  std::vector<Sampled> sample;
  for (const std::string& topic : spec.topics)
    inspection.describe("the topic " + topic, sample_readings(log, topic, spec, texts, sample));

  std::multimap<std::int64_t, Sampled*> merged;
  for (Sampled& each : sample) merged.emplace(each.turn_ms, &each);
  for (const auto& turn : merged) {
    Sampled& each = *turn.second;
    inspection.enter_partition(each.partition);
    each.accepted = inspection.offer(each.reading, [&] { return each.place; });
  }
  for (const Sampled& each : sample) {
    if (print_events && each.accepted) print_line(canonical_form(each.reading, spec.kind->fields));
  }
}

}  // namespace

void run_inspect(const Settings& settings, const Arguments& arguments) {
  const engine::SpecPointer& spec = settings.model(arguments.model);
  Inspection inspection(spec, settings.engine.memory.share_bytes);
  if (!arguments.files.empty()) {
    inspect_files(*spec, arguments, inspection);
  } else if (settings.kafka.brokers.empty() || spec->topics.empty()) {
    throw UsageError("give a FILE, or --brokers for a model that reads a topic");
  } else {
    inspect_topics(*stream::open_kafka_log(settings.kafka), *spec, arguments.events, inspection);
  }
  inspection.conclude(arguments.events);
}

}  // namespace freshet::cli
