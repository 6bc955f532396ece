#include "online_models/plays/plays_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/outbox.hpp"

namespace freshet::plays {

PlaysModel::PlaysModel(const sequence::Settings& settings, std::size_t publish_top, ActionNames actions)
    : publish_top_(publish_top), reader_(std::move(actions)), sequence_(settings) {}

sequence::Guidance PlaysModel::guidance_for(Index listener) const {
  sequence::Guidance guidance{.catalogue = &catalogue_};
  if (listener != kUnknown) guidance.past = pasts_.of(listener, songs_);
  return guidance;
}

Listening PlaysModel::listening_of(Index listener) const {
  return {sequence_, sequence_.context_of(listener), guidance_for(listener)};
}

void PlaysModel::leave_out_own(Index listener, bool bought_too, catalogue::ListFilter& filter) const {
  if (listener == kUnknown || (!bought_too && !sequence_.reception().any_refused())) return;
  filter.exclude_if([past_with = pasts_.of(listener, songs_), bought_too](Index song) {
    const sequence::Past past = past_with(song);
    return past.disliked || (bought_too && past.bought);
  });
}

std::vector<std::string> PlaysModel::latest(std::string_view key, std::size_t length) const {
  const sequence::Context context = sequence_.context_of(listeners_.find(key).value_or(kUnknown));
  std::vector<std::string> names;
  for (std::size_t age = std::min<std::size_t>(length, context.length); age-- > 0;)
    names.emplace_back(songs_.name(context.latest[age].index));
  return names;
}

void PlaysModel::prefetch(const Event& event) const {
  listeners_.prefetch(event.key);
  songs_.prefetch(event.item);
}

void PlaysModel::learn(const Event& event, Outbox& outbox) {
  ++events_;
  clock_ms_ = std::max(clock_ms_, event.ts_ms);
  const PlayReader::Meaning meaning = reader_.read(event);
  const Index listener = meaning.action.sort == Action::Sort::ignored
                             ? listeners_.find(event.key).value_or(kUnknown)
                             : learn_action(event, meaning);
  catalogue::ListFilter filter(catalogue_, songs_);
  leave_out_own(listener, false, filter);
  offer_next_songs(listener, filter);
  if (outbox.wanted()) publish(event, filter, outbox);
  evict();
}

/// Returns the listener.
Index PlaysModel::learn_action(const Event& event, const PlayReader::Meaning& meaning) {
  const auto [listener, is_new_listener] = listeners_.intern(event.key, events_);
  sequence_.prefetch_listener(listener);
  accuracy_.prefetch(listener);
  pasts_.add_listener(listener);
  const auto [song, is_new_song] = songs_.intern(event.item, events_);
  if (is_new_song) catalogue_.item_added(song, event.item);
  if (meaning.artist) catalogue_.note_artist(song, event.item, *meaning.artist);

  const Action action = meaning.action;
  const bool stays_disliked = action.worth <= 1 && pasts_.of(listener, songs_)(song).disliked;
  const sequence::Play play{song, event.ts_ms, stays_disliked ? 0 : action.worth, action.worth,
                            meaning.session};
  const bool is_late = sequence_.is_late(listener, event.ts_ms);
  late_plays_ += is_late ? 1 : 0;
  if (action.refuses()) {
    ++refusals_;
    sequence_.learn_refusal(listener, play, action.sort == Action::Sort::dislike);
  } else if (action.sort != Action::Sort::approval || !sequence_.learn_approval(listener, play)) {
    if (!is_late && !is_new_listener) accuracy_.score(listener, song, sequence_);
    sequence_.learn(listener, play, guidance_for(listener));
  }
  pasts_.record(listener, song, action, songs_);
  return listener;
}

void PlaysModel::offer_next_songs(Index listener, const catalogue::ListFilter& filter) {
  const Listening listening = listening_of(listener);
  const std::size_t count = std::max(publish_top_, kScoredLength);
  const bool filled = likeliest_candidates(listening, filter, count, next_songs_);
  if (!filled && songs_.end() <= kSmallCatalogue) likeliest_of_all(listening, filter, count, next_songs_);
  if (listener != kUnknown) accuracy_.remember(listener, next_songs_.best(), sequence_.items());
}

void PlaysModel::publish(const Event& event, const catalogue::ListFilter& filter, Outbox& outbox) {
  JsonWriter& record = outbox.open(event.key, event.ts_ms);
  record.raw(R"(,"user":)").text(event.key).raw(R"(,"item":)").text(event.item).raw(R"(,"next":[)");
  catalogue::make_list(next_songs_.best(), filter, {publish_top_}, list_);
  std::string_view opening = R"({"item":")";
  for (const catalogue::Listed& entry : list_) {
    record.raw(opening).escaped(entry.id).raw(R"(","probability":)").number(probability_of(entry)).raw("}");
    opening = R"(,{"item":")";
  }
  record.raw("]}");
}

std::optional<Refusal> PlaysModel::apply(const Command& command) {
  auto refusal = command.collection == "patterns" ? patterns_.apply(command)
                                                  : catalogue_.apply(command, songs_, memory_limit());
  if (!refusal) evict();
  return refusal;
}

void PlaysModel::take_descriptions(const Model& other) {
  const auto& source = dynamic_cast<const PlaysModel&>(other);
  catalogue_.take(source.catalogue_, songs_);
  patterns_ = source.patterns_;
  evict();
}

void PlaysModel::drop_listener(Index listener) {
  listeners_.erase(listener);
  sequence_.forget_listener(listener);
  pasts_.clear(listener);
  accuracy_.forget(listener);
}

void PlaysModel::drop_song(Index song) {
  catalogue_.item_evicted(song);
  songs_.erase(song);
  sequence_.forget_item(song);
}

void PlaysModel::evict() {
  evictions_ += evictor_.evict(*this, std::array{&listeners_, &songs_}, events_ + 1,
                               [&](const IdTable& table, Index index) {
                                 &table == &listeners_ ? drop_listener(index) : drop_song(index);
                               });
}

void PlaysModel::forget(std::string_view key) {
  if (const auto listener = listeners_.find(key)) drop_listener(*listener);
}

Report PlaysModel::report() const {
  // Every step of learning is bounded, so nothing ever needs repair.
  return {.scores = accuracy_.scores(),
          .sizes = {{"users", listeners_.size()},
                    {"items", songs_.size()},
                    {"described_items", catalogue_.size()},
                    {"patterns", patterns_.size()}},
          .counters = {{"evictions", evictions_},
                       {"late_plays", late_plays_},
                       {"skips_and_dislikes", refusals_},
                       {"unknown_actions", reader_.unknown_actions()},
                       {"repairs", 0}},
          .gauges = {}};
}

void PlaysModel::reset_report() {
  accuracy_.reset();
  reader_.reset_count();
  evictions_ = late_plays_ = refusals_ = 0;
}

std::size_t PlaysModel::memory_bytes() const {
  return listeners_.bytes() + listeners_.size() * (Accuracy::kBytesPerListener + Pasts::kBytesPerListener) +
         pasts_.bytes() + songs_.bytes() + sequence_.memory_bytes() + catalogue_.bytes() + patterns_.bytes() +
         evictor_.bytes();
}

/// From the latest songs, which are all that a listener had before there were pasts.
void PlaysModel::seed_pasts() {
  for (Index listener = 0; listener < listeners_.end(); ++listener) {
    pasts_.add_listener(listener);
    const sequence::Context context = sequence_.context_of(listener);
    for (const sequence::ItemRef song : context.history()) pasts_.record(listener, song.index, {}, songs_);
  }
}

void PlaysModel::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("plays", 2, {.oldest = 1});
  if (version > 1) archive(evictor_, pasts_, reader_, refusals_, events_, clock_ms_);
  archive(listeners_, songs_, sequence_, catalogue_, patterns_, accuracy_, evictions_, late_plays_);
  if (version > 1) return;
  events_ = sequence_.items().plays();
  seed_pasts();
}

}  // namespace freshet::plays
