#include "online_models/plays/queries/asking.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/sequence/similarity.hpp"

namespace freshet::plays {
namespace {

constexpr std::size_t kMostSongsAfter = 1000;

/// Songs named as just played go on from the listener's last, unless the request says when or in which
/// session.
bool begins_session(const PlaysModel& model, Index listener, const Request& request) {
  constexpr std::int64_t kFarthestMs = std::int64_t{1} << 50;
  const sequence::SequenceModel& sequence = model.sequence();
  const bool goes_by_clock = sequence.habits().knows_pauses() && request.texts("after").empty();
  const std::int64_t ts_ms =
      request.integer("ts", goes_by_clock ? model.clock_ms() : -kFarthestMs, -kFarthestMs, kFarthestMs);
  return sequence.begins_session(listener, ts_ms, session_hash(request.text("session")));
}

}  // namespace

Parameter exclude_bought_parameter() {
  return {"exclude_bought", Parameter::Type::flag, "Whether to leave out what the user has bought."};
}

std::vector<Parameter> with_listener_parameters(std::vector<Parameter> own) {
  using enum Parameter::Type;
  own.insert(own.end(), {{"user", text, "The listener whose plays come first."},
                         {"after", texts, "Songs taken as just played, oldest first."},
                         {"ts", integer, "The time, in epoch milliseconds. The latest event's by default."},
                         {"session", text, "The listener's present session."},
                         exclude_bought_parameter()});
  return own;
}

Asking Asking::of(const PlaysModel& model, const Request& request) {
  const auto user = request.text("user");
  const Index listener = user ? model.keys().find(*user).value_or(kUnknown) : kUnknown;
  Asking asking{model, model.listening_of(listener), {model.catalogue(), model.songs(), request}};
  model.leave_out_own(listener, request.flag("exclude_bought", false), asking.filter);
  sequence::Context& context = asking.listening.context;
  if (begins_session(model, listener, request)) context = context.paused();
  const std::vector<std::string> after = request.texts("after");
  if (after.size() > kMostSongsAfter)
    throw BadRequest(fmt::format("'after' takes at most {} songs", kMostSongsAfter));
  for (const std::string& id : after) {
    if (const auto song = model.songs().find(id)) model.sequence().extend(context, *song);
  }
  return asking;
}

Json Asking::list(std::span<const Scored> ranked, catalogue::ListShape shape, const char* figure,
                  float (*to_figure)(const catalogue::Listed&)) const {
  std::vector<catalogue::Listed> entries;
  catalogue::make_list(ranked, filter, shape, entries);
  Json items = Json::array();
  bool is_personal = false;
  for (const catalogue::Listed& entry : entries) {
    items.push_back(model.catalogue().describe(entry.id));
    items.back()[figure] = as_decimal(to_figure(entry));
    if (const auto reason = reason_for(model.sequence(), listening.context, model.catalogue(), entry)) {
      sequence::add_reason(items.back(), model.songs().name(*reason), model.catalogue());
      is_personal = true;
    }
  }
  return list_answer(std::move(items), is_personal);
}

Json Asking::recommend(catalogue::ListShape shape) const {
  TopK best;
  most_suitable(listening, filter, shape.depth(), best);
  return list(best.best(), shape, "score", [](const catalogue::Listed& entry) { return entry.score; });
}

Json list_answer(Json items, bool is_personal) {
  Json list = Json::object();
  list["items"] = std::move(items);
  list["source"] = is_personal ? "personal" : "popular";
  return list;
}

}  // namespace freshet::plays
