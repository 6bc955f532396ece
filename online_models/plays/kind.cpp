#include "online_models/plays/kind.hpp"

#include "online_models/core/settings_reader.hpp"
#include "online_models/plays/made_up.hpp"
#include "online_models/plays/plays_model.hpp"
#include "online_models/plays/queries/queries.hpp"

namespace freshet::plays {
namespace {

std::vector<std::string> method_names() { return {"reranked", "embedding"}; }

std::unique_ptr<Model> create_model(SettingsReader& reader) {
  constexpr std::int64_t kMostPublished = 50;
  static_assert(kMostPublished <= sequence::Candidates::kFewest);
  // Through text, so that a default of 0.9F is shown as 0.9.
  const auto fraction = [&](std::string_view key, float fallback, double least, double most) {
    return static_cast<float>(reader.number(key, as_decimal(fallback), least, most));
  };

  sequence::Settings settings;
  settings.reranked = reader.choice("method", method_names()) == 0;
  const auto publish_top = reader.integer("publish_top", kScoredLength, 0, kMostPublished);
  settings.dimensions = reader.integer("dimensions", settings.dimensions, 1, sequence::kMostDimensions);
  // With no network to bring the last song forward, a longer context lags behind the listener.
  constexpr std::size_t kContextOfEmbedding = 8;
  if (!settings.reranked) settings.context = kContextOfEmbedding;
  settings.context = reader.integer("context", settings.context, 1, sequence::kLongestContext);
  settings.context_decay = fraction("context_decay", settings.context_decay, 0.1, 1);
  settings.negatives = reader.integer("negatives", settings.negatives, 1, sequence::kMostNegatives);
  settings.learning_rate = fraction("learning_rate", settings.learning_rate, 0.001, 2);
  settings.coupling = fraction("coupling", settings.coupling, 0, 1);
  settings.popularity = reader.flag("popularity", settings.popularity);
  reader.fix({"method", "dimensions"});
  return std::make_unique<PlaysModel>(settings, publish_top, ActionNames(reader));
}

std::vector<QuerySpec> all_queries() {
  std::vector<QuerySpec> all;
  for (const auto queries :
       {list_queries, playlist_queries, catalogue_queries, patterns::queries<std::string>})
    std::ranges::move(queries(), std::back_inserter(all));
  return all;
}

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands = catalogue::item_commands();
  std::ranges::move(Patterns::commands(), std::back_inserter(commands));
  return commands;
}

}  // namespace

const Kind& kind() {
  static const FieldShape item{"item",
                               {"itemid", "song", "songid", "trackid", "trackuri", "spotifytrackuri", "track",
                                "trackname", "videoid", "productid", "title"}};
  static const Kind plays{
      .name = "play",
      .default_model = "plays",
      .methods = method_names(),
      .revisions = {{"reranked", 2}, {"embedding", 2}},
      .fields = {.key = {"user",
                         {"userid", "listener", "listenerid", "username", "uid", "customerid", "playlist",
                          "playlistid", "session", "sessionid", "anonymousid", "visitorid"}},
                 .item = item,
                 .value = {},
                 .extras = play_extras()},
      .create = create_model,
      .queries = all_queries(),
      .commands = all_commands(),
      .descriptions = catalogue::item_shape(item),
      .make_up = make_up,
  };
  return plays;
}

}  // namespace freshet::plays
