#include "online_models/plays/plays_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/plays/song_lists.hpp"

namespace freshet::plays {

sequence::Context PlaysModel::context_of(std::string_view listener) const {
  const auto index = listeners_.find(listener);
  return index ? sequence_.context_of(*index) : sequence::Context{};
}

std::vector<std::string> PlaysModel::latest(std::string_view key, std::size_t length) const {
  const sequence::Context context = context_of(key);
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
  const std::uint64_t stamp = sequence_.items().plays() + 1;
  const auto [listener, is_new_listener] = listeners_.intern(event.key, stamp);
  sequence_.prefetch_listener(listener);
  accuracy_.prefetch(listener);
  const auto [song, is_new_song] = songs_.intern(event.item, stamp);
  if (is_new_song) catalogue_.item_added(song, event.item);

  if (sequence_.is_late(listener, event.ts_ms)) {
    ++late_plays_;
  } else if (!is_new_listener) {
    accuracy_.score(listener, song, sequence_);
  }
  sequence_.learn(listener, song, event.ts_ms);
  offer_next_songs(listener);
  if (outbox.wanted()) publish(event, outbox);
  evict();
}

void PlaysModel::offer_next_songs(Index listener) {
  const sequence::Context context = sequence_.context_of(listener);
  const catalogue::ListFilter visible(catalogue_, songs_);
  const std::size_t count = std::max(publish_top_, kScoredLength);
  const bool filled = likeliest_candidates(sequence_, context, visible, count, next_songs_);
  if (!filled && songs_.end() <= kSmallCatalogue)
    likeliest_of_all(sequence_, context, visible, count, next_songs_);
  accuracy_.remember(listener, next_songs_.best(), sequence_.items());
}

void PlaysModel::publish(const Event& event, Outbox& outbox) const {
  JsonWriter& record = outbox.open(event.key, event.ts_ms);
  record.raw(R"(,"user":)").text(event.key).raw(R"(,"item":)").text(event.item).raw(R"(,"next":[)");
  const auto next = next_songs_.best();
  for (std::size_t place = 0; place < std::min(next.size(), publish_top_); ++place) {
    if (place > 0) record.raw(",");
    record.raw(R"({"item":")").escaped(songs_.name(next[place].index));
    record.raw(R"(","probability":)").number(std::exp(next[place].score)).raw("}");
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
  accuracy_.forget(listener);
}

void PlaysModel::drop_song(Index song) {
  catalogue_.item_evicted(song);
  songs_.erase(song);
  sequence_.forget_item(song);
}

void PlaysModel::evict() {
  evictions_ += evictor_.evict(*this, std::array{&listeners_, &songs_}, sequence_.items().plays() + 1,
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
          .sizes = {{"users", listeners_.size()}, {"items", songs_.size()}, {"patterns", patterns_.size()}},
          .counters = {{"evictions", evictions_}, {"late_plays", late_plays_}, {"repairs", 0}},
          .gauges = {}};
}

void PlaysModel::reset_report() {
  accuracy_.reset();
  evictions_ = late_plays_ = 0;
}

std::size_t PlaysModel::memory_bytes() const {
  return listeners_.bytes() + listeners_.size() * Accuracy::kBytesPerListener + songs_.bytes() +
         sequence_.memory_bytes() + catalogue_.bytes() + patterns_.bytes() + evictor_.bytes();
}

void PlaysModel::transfer(Archive& archive) {
  if (archive.section("plays", 2, {.oldest = 1}) > 1) archive(evictor_);
  archive(listeners_, songs_, sequence_, catalogue_, patterns_, accuracy_, evictions_, late_plays_);
}

}  // namespace freshet::plays
