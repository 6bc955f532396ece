#pragma once

#include <map>
#include <tl/expected.hpp>

#include "online_models/core/model.hpp"

namespace freshet {

class SettingsReader;

/// An argument, in the query string or the body.
struct Parameter {
  enum class Type { text, texts, integer, number, flag, objects, numbers, arrays };
  std::string name;
  Type type;
  std::string description;
  bool required = false;
};

/// A query at /v1/models/{model}/{name}. It goes to the shard of the key that it names, or else to shard 0.
struct QuerySpec {
  enum class Verbs { get, post, get_and_post };
  std::string name;
  Verbs verbs;
  std::string summary;
  std::vector<Parameter> parameters;  ///< Any other is refused.
  std::string example;                ///< Arguments as a JSON object, that work on the kind's made-up events.
  /// `model` is of this kind. Bounds its own work, and throws BadRequest.
  Json (*run)(const Model& model, const Request& request);
  /// Whether it may take over a millisecond. It then runs on a frozen copy, beside the learning.
  bool (*slow)(const Model& model, const Request& request) = nullptr;
  /// If set, a request that names no key goes to every shard, and this joins the answers.
  Json (*merge)(const std::vector<Json>& answers, const Request& request) = nullptr;
  /// If set, it also answers at this path, whose {id} is its first parameter.
  std::string path_with_id{};
};

/// PUT or DELETE at /v1/models/{model}/{collection}/{id}.
struct CommandSpec {
  std::string collection;
  bool remove = false;
  bool id_is_key = false;  ///< Then only the key's shard gets it; otherwise every shard does.
  std::string summary;
  std::vector<Parameter> parameters;
  std::string example;
  void (*check)(const Command& command) = nullptr;  ///< Throws BadRequest.
};

/// How a file's rows and a topic's records become PUTs to a collection.
struct DescriptionShape {
  std::string collection;
  std::string topics_setting;      ///< It names the topics, all of which every shard reads.
  std::string input_setting;       ///< An `input` block for them.
  FieldShape id{};                 ///< Unless it has a name, a record's key is its id.
  std::vector<FieldShape> fields;  ///< Each is the PUT's argument of its name.
  /// For one that has no id.
  std::string (*id_of)(const Json& body) = nullptr;
  std::string unless_given = "{}";  ///< Arguments for a record that lacks them, as a JSON object.
  std::string for_deletion{};       ///< If set, a deletion is a PUT of these, and otherwise a DELETE.

  /// As the fields of an event, so that records can be mapped and read as events are.
  [[nodiscard]] EventShape as_event() const;
};

/// The size of a made-up stream, whose last event falls at about `end_ms`.
struct Population {
  std::uint64_t seed = 1;
  std::uint32_t keys = 0;   ///< 0 for what suits a demonstration.
  std::uint32_t items = 0;  ///< Likewise.
  std::uint64_t events = 0;
  std::int64_t end_ms = 1'700'000'000'000;
};

/// Gives events in time order. Their ids are valid until the next call.
using EventGenerator = std::function<Event()>;

/// Everything that the rest of the program knows about a kind of model.
struct Kind {
  std::string name;
  std::string default_model;         ///< The model of this kind that runs when none is configured.
  std::vector<std::string> methods;  ///< The default first.
  /// Of each method's code. Raise it whenever the method's outputs or stored bytes change.
  std::map<std::string, std::uint32_t> revisions;
  EventShape fields;
  /// Reads the kind's own settings, and leaves `finish` to the caller. Throws SettingsError.
  std::unique_ptr<Model> (*create)(SettingsReader& settings);
  std::vector<QuerySpec> queries;
  std::vector<CommandSpec> commands;
  std::optional<DescriptionShape> descriptions{};
  /// Seeded events with structure to learn, for the demo, the benchmarks and the tests.
  EventGenerator (*make_up)(const Population& population);

  /// `method` is one of `methods`.
  [[nodiscard]] std::uint32_t revision(std::string_view method) const;
  [[nodiscard]] const QuerySpec* query(std::string_view query_name) const;
  /// A model from a JSON object of the kind's own settings.
  [[nodiscard]] std::unique_ptr<Model> make(const Json& settings) const;
};

/// Throws BadRequest for an argument that is not among `known`.
void refuse_unknown_arguments(const Request& request, const std::vector<Parameter>& known);

tl::expected<Json, Refusal> answer(const QuerySpec& query, const Model& model, const Request& request);

}  // namespace freshet
