#include "online_models/patterns/queries.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/patterns/nearest.hpp"
#include "online_models/patterns/time_warping.hpp"

namespace freshet::patterns {
namespace {

constexpr std::size_t kMostSequences = 10'000;
/// A few seconds of work if nothing can be pruned. Warping is vectorised, and so gets more.
constexpr double kMostWarpingCells = 1e10;
constexpr double kMostSubsequenceCells = 2e9;

template <class Element>
constexpr const char* kKeyField = kNumeric<Element> ? "series" : "user";

template <class Element>
struct Task {
  std::vector<Pattern<Element>> patterns;
  std::vector<std::vector<Element>> sequences;

  void require_affordable(std::size_t band, double most_cells) const {
    constexpr double kCellsPerElement = 16;  // What a row costs beyond its cells.
    double cells = 0;
    for (const auto& sequence : sequences) {
      for (const auto& pattern : patterns) {
        const std::size_t length = pattern.sequence.size();
        const std::size_t reach = effective_band(sequence.size(), length, band);
        cells += static_cast<double>(sequence.size() * std::min(length, 2 * reach + 1)) +
                 kCellsPerElement * static_cast<double>(sequence.size() + length);
      }
      if (cells > most_cells) {
        throw BadRequest(
            fmt::format("this would compare over {:.0f} pairs of {}: send fewer sequences at once",
                        most_cells, kSequenceField<Element>),
            413);
      }
    }
  }
};

template <class Element>
const PatternHolder<Element>& holder_of(const Model& model) {
  return dynamic_cast<const PatternHolder<Element>&>(model);
}

template <class Element>
std::vector<Pattern<Element>> patterns_for(const Model& model, const Request& request) {
  std::vector<Pattern<Element>> patterns;
  if (const Json* given = request.array("patterns", kMostPatterns)) {
    for (const Json& object : *given) {
      auto name = object.contains("name") ? id_from(object["name"], "name") : std::to_string(patterns.size());
      patterns.push_back(read_pattern<Element>(std::move(name), object));
    }
  } else {
    patterns = holder_of<Element>(model).patterns().all();
  }
  if (patterns.empty())
    throw BadRequest("there are no patterns: PUT patterns/{name} first, or send 'patterns'", 404);
  return patterns;
}

template <class Element>
Task<Element> read_task(const Model& model, const Request& request) {
  const auto key = request.text(kKeyField<Element>);
  const Json* given = request.array("sequences", kMostSequences);
  if (key.has_value() == (given != nullptr)) {
    throw BadRequest(fmt::format("give either 'sequences' or '{}'", kKeyField<Element>));
  }
  Task<Element> task{patterns_for<Element>(model, request), {}};
  if (given != nullptr) {
    for (const Json& array : *given) {
      task.sequences.push_back(
          read_sequence<Element>(array, fmt::format("sequences[{}]", task.sequences.size())));
    }
    return task;
  }
  std::int64_t longest = 0;
  for (const auto& pattern : task.patterns) longest = std::max(longest, std::ssize(pattern.sequence));
  const auto length = static_cast<std::size_t>(request.integer("length", longest, 1, kLongestSequence));
  task.sequences.push_back(holder_of<Element>(model).latest(*key, length));
  if (task.sequences[0].empty())
    throw BadRequest(fmt::format("unknown {} '{}'", kKeyField<Element>, *key), 404);
  return task;
}

std::vector<Match> find_matches(Task<double>& task, const Request& request) {
  const auto band = static_cast<std::size_t>(request.integer("band", kLongestSequence, 0, kLongestSequence));
  task.require_affordable(band, kMostWarpingCells);
  if (request.flag("normalise", false)) {
    for (auto& pattern : task.patterns) z_normalise(pattern.sequence);
    for (auto& values : task.sequences) z_normalise(values);
  }
  std::vector<Match> matches;
  matches.reserve(task.sequences.size());
  for (const auto& values : task.sequences)
    matches.push_back(nearest_by_warping(task.patterns, values, band));
  return matches;
}

std::vector<Match> find_matches(const Task<std::string>& task, const Request& /*request*/) {
  task.require_affordable(kNoBand, kMostSubsequenceCells);
  const auto symbols_of = [](const std::vector<std::string>& items) {
    std::vector<std::uint64_t> symbols;
    symbols.reserve(items.size());
    for (const std::string& item : items) symbols.push_back(hash_bytes(item));
    return symbols;
  };
  std::vector<std::vector<std::uint64_t>> patterns;
  patterns.reserve(task.patterns.size());
  for (const auto& pattern : task.patterns) patterns.push_back(symbols_of(pattern.sequence));
  std::vector<Match> matches;
  matches.reserve(task.sequences.size());
  for (const auto& items : task.sequences)
    matches.push_back(nearest_by_subsequence(patterns, symbols_of(items)));
  return matches;
}

template <class Element>
Json run_classify(const Model& model, const Request& request) {
  auto task = read_task<Element>(model, request);
  Json matches = Json::array();
  for (const Match& match : find_matches(task, request)) {
    const auto& pattern = task.patterns[match.pattern];
    matches.push_back({{"label", pattern.label}, {"distance", match.distance}, {"pattern", pattern.name}});
  }
  return {{"matches", std::move(matches)}};
}

template <class Element>
Json run_listing(const Model& model, const Request& request) {
  const auto name = request.text("name");
  Json listed = Json::array();
  for (const auto& pattern : holder_of<Element>(model).patterns().all()) {
    if (name && *name != pattern.name) continue;
    listed.push_back({{"name", pattern.name}, {"label", pattern.label}, {"length", pattern.sequence.size()}});
    if (name) listed.back()[kSequenceField<Element>] = pattern.sequence;
  }
  if (name && listed.empty()) throw BadRequest(fmt::format("unknown pattern '{}'", *name), 404);
  return {{"patterns", std::move(listed)}};
}

}  // namespace

template <class Element>
std::vector<QuerySpec> queries() {
  using Type = Parameter::Type;
  std::vector<Parameter> parameters{
      {"sequences", Type::arrays, "The sequences to label."},
      {kKeyField<Element>, Type::text, "Labels its latest window, in place of `sequences`."},
      {"length", Type::integer, "The length of that window; by default the longest pattern's."},
      {"patterns", Type::objects, "Patterns to use in place of the stored ones."}};
  if (kNumeric<Element>) {
    parameters.push_back(
        {"band", Type::integer, "How many steps warping may shift a value; by default any."});
    parameters.push_back({"normalise", Type::flag, "Compares shapes, at mean 0 and deviation 1."});
  }
  const auto always = [](const Model&, const Request&) { return true; };
  return {{.name = "classify",
           .verbs = QuerySpec::Verbs::get_and_post,
           .summary = kNumeric<Element> ? "The nearest pattern by dynamic time warping."
                                        : "The nearest pattern by longest common subsequence.",
           .parameters = std::move(parameters),
           .example = kNumeric<Element>
                          ? R"({"series":"europe","patterns":[{"label":"rise","values":[1,2,4]}]})"
                          : R"({"user":"listener-1","patterns":[{"label":"calm","items":["song-1"]}]})",
           .run = run_classify<Element>,
           .slow = always},
          {.name = "patterns",
           .verbs = QuerySpec::Verbs::get,
           .summary = "The stored patterns.",
           .parameters = {{"name", Type::text, "Only this one, with its sequence."}},
           .example = "{}",
           .run = run_listing<Element>,
           .slow = always}};
}

template std::vector<QuerySpec> queries<double>();
template std::vector<QuerySpec> queries<std::string>();

}  // namespace freshet::patterns
