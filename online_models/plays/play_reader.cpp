#include "online_models/plays/play_reader.hpp"

#include "online_models/core/hash.hpp"
#include "online_models/plays/kind.hpp"

namespace freshet::plays {

std::vector<ExtraShape> play_extras() {
  return {
      {"action",
       ExtraType::text,
       {"actiontype", "eventtype", "eventname", "event", "behavior", "behaviour", "behaviortype",
        "interaction", "interactiontype"}},
      {"ms_played", ExtraType::number, {"playedms", "playms", "playtimems", "listenedms", "watchtimems"}},
      {"skipped", ExtraType::flag, {"isskipped", "wasskipped", "isskip", "skip"}},
      {"session", ExtraType::text, {"sessionid", "usersession", "visitid"}},
      {"artist", ExtraType::text, {"artistname", "mastermetadataalbumartistname", "artistid"}},
  };
}

std::uint64_t session_hash(std::optional<std::string_view> id) { return id ? hash_bytes(*id) | 1U : 0; }

PlayReader::PlayReader(ActionNames names)
    : names_(std::make_shared<ActionNames>(std::move(names))),
      action_(kind().fields, "action"),
      ms_played_(kind().fields, "ms_played"),
      skipped_(kind().fields, "skipped"),
      session_(kind().fields, "session"),
      artist_(kind().fields, "artist") {}

PlayReader::Meaning PlayReader::read_extras(const Event& event) {
  Meaning meaning{.session = session_hash(session_.of(event)), .artist = artist_.of(event)};
  if (const auto name = action_.of(event)) {
    const auto action = names_->find(*name);
    unknown_actions_ += action ? 0 : 1;
    meaning.action = action.value_or(Action{});
  }
  // A like or a purchase stands, however little was played.
  if (meaning.action.sort != Action::Sort::play ||
      meaning.action.worth > names_->find("play").value_or(Action{}).worth)
    return meaning;
  const auto ms_played = ms_played_.of(event);
  if ((ms_played && is_cut_short(*ms_played)) || skipped_.of(event).value_or(false))
    meaning.action = names_->find("skip").value_or(Action{});
  return meaning;
}

bool PlayReader::is_cut_short(double ms_played) {
  constexpr float kLongestSkipMs = 30'000;  // Music services count a play from here on.
  constexpr float kSkipsPerLongPlay = 4;    // For clips and the like, which are shorter than that.
  constexpr float kStepDown = 0.002F;
  constexpr float kStepUp = 9 * kStepDown;
  constexpr float kLongestMs = 1e9F;
  if (ms_played < 0) return false;  // As some write that it is not known.
  const bool is_short = ms_played < std::min(kLongestSkipMs, long_play_ms_ / kSkipsPerLongPlay);
  long_play_ms_ =
      std::clamp(long_play_ms_ * (ms_played > long_play_ms_ ? 1 + kStepUp : 1 - kStepDown), 1.0F, kLongestMs);
  return is_short;
}

}  // namespace freshet::plays
