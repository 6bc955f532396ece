#include "online_models/ratings/rating_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/ratings/gradient/least_squares.hpp"

namespace freshet::ratings {
namespace {

enum Predictor : std::size_t { kModel, kGlobalMean, kItemMean };
enum ErrorMeasure : std::size_t { kSquared, kAbsolute };

/// For standard scores. Measured on ratings that came after those fitted.
constexpr Penalties kRefitPenalties{.bias = 4, .vector = 12};

/// A much-rated item's vector hardly moves, so its copy in the cells is renewed only now and then.
bool should_reindex(std::uint64_t ratings_of_item, std::uint64_t event) {
  constexpr std::uint64_t kRatingsPerSlowdown = 32;
  constexpr std::uint64_t kLongestInterval = 64;
  return Random(event).below(std::min(1 + ratings_of_item / kRatingsPerSlowdown, kLongestInterval)) == 0;
}

}  // namespace

RatingModel::RatingModel(State state)
    : state_(std::move(state)),
      scoreboard_({"model", "global_mean", "item_mean"}, {Measure::squared_error, Measure::absolute_error}),
      bytes_per_user_(state_.method->bytes_per_user() + Histories::kBytesPerUser),
      bytes_per_item_(state_.method->bytes_per_item() + sizeof(State::ItemTotal) +
                      Trending::bytes_per_item() + state_.vector_cells.bytes_per_item()) {}

std::optional<Refusal> RatingModel::check(const Event& event) const {
  auto problem = state_.settings.range_problem(event.value);
  if (!problem) return std::nullopt;
  return Refusal{"range", std::move(*problem)};
}

Index RatingModel::admit_user(std::string_view id) {
  const auto [user, added] = state_.users.intern(id, events_);
  if (added) {
    state_.method->reset_user(user);
    state_.histories.add_user(user);
  }
  return user;
}

Index RatingModel::admit_item(std::string_view id) {
  const auto [item, added] = state_.items.intern(id, events_);
  if (added) {
    state_.method->reset_item(item);
    state_.item_totals.reach(item);
    state_.trending.add_item(item);
    state_.catalogue.item_added(item, id);
  }
  return item;
}

void RatingModel::learn(const Event& event, Outbox& outbox) {
  ++events_;
  const Index user = admit_user(event.key);
  const Index item = admit_item(event.item);
  State::ItemTotal& total = state_.item_totals.write(item);
  state_.clock_ms = std::max(state_.clock_ms, event.ts_ms);

  Scale& scale = state_.scale;
  const Interaction interaction{user, item, event.ts_ms};
  if (state_.sequence) learn_order(interaction);
  const std::optional<float> replaced = state_.histories.record(user, item, event.value, state_.items);
  const double kept = Histories::rounded(event.value);
  const Update update =
      replaced ? state_.method->revise(interaction, scale.standardise(kept) - scale.standardise(*replaced))
               : state_.method->learn(interaction, scale.standardise(event.value));
  const double predicted = state_.rating_for(update.predicted);
  score(event.value, predicted, total);
  counters_.repairs += update.repaired ? 1 : 0;

  if (replaced) {
    ++counters_.changed_ratings;
    const double change = kept - *replaced;
    scale.replace(event.value - change, event.value);
    total.sum += change;
  } else {
    scale.add(event.value);
    total.sum += event.value;
    ++total.count;
    state_.trending.count(item, state_.clock_ms);
  }
  if (should_reindex(total.count, events_)) state_.vector_cells.set(item, state_.method->item_vector(item));
  if (outbox.wanted()) publish(event, user, predicted, outbox);
  evict();
}

void RatingModel::learn_order(const Interaction& interaction) {
  const Audience audience(state_, interaction.user, interaction.ts_ms);
  if (audience.has_rated(interaction.item)) return;
  const catalogue::ListFilter filter(state_.catalogue, state_.items);
  state_.sequence->learn(interaction.user, interaction.item, interaction.ts_ms,
                         state_.sequence->wants_guidance()
                             ? recommender_.guidance_for_learning(state_, audience, filter)
                             : sequence::Guidance{});
}

inline void RatingModel::score(double rating, double predicted, const State::ItemTotal& item) {
  const auto add = [&](Predictor predictor, double said) {
    scoreboard_.add(predictor, kSquared, (said - rating) * (said - rating));
    scoreboard_.add(predictor, kAbsolute, std::abs(said - rating));
  };
  const double mean = state_.rating_for(0);
  add(kModel, predicted);
  add(kGlobalMean, mean);
  add(kItemMean, item.count == 0 ? mean : item.sum / static_cast<double>(item.count));
}

void RatingModel::publish(const Event& event, Index user, double predicted, Outbox& outbox) {
  JsonWriter& json = outbox.open(event.key, event.ts_ms);
  json.raw(R"(,"user":)").text(event.key).raw(R"(,"item":)").text(event.item);
  json.raw(R"(,"rating":)").number(event.value).raw(R"(,"predicted":)").number(predicted);
  if (state_.settings.publish_top > 0) {
    const Audience audience(state_, user, event.ts_ms);
    const catalogue::ListFilter filter(state_.catalogue, state_.items);
    json.raw(R"(,"recommended":[)");
    std::string_view opening = R"({"item":)";
    for (const Scored& entry : recommender_.recommend(state_, audience, filter, state_.settings.publish_top,
                                                      Recommender::Effort::per_event)) {
      json.raw(opening).text(state_.items.name(entry.index));
      json.raw(R"(,"predicted":)").number(audience.rating(entry.index)).raw("}");
      opening = R"(,{"item":)";
    }
    json.raw("]");
  }
  json.raw("}");
}

void RatingModel::drop_user(Index user) {
  state_.method->drop_user(user);
  if (state_.sequence) state_.sequence->forget_listener(user);
  state_.histories.clear(user);
  state_.users.erase(user);
}

void RatingModel::drop_item(Index item) {
  state_.method->drop_item(item);
  if (state_.sequence) state_.sequence->forget_item(item);
  state_.item_totals.clear(item);
  state_.trending.clear(item);
  state_.catalogue.item_evicted(item);
  state_.items.erase(item);
}

void RatingModel::evict() {
  counters_.evictions += evictor_.evict(*this, std::array{&state_.users, &state_.items}, events_,
                                        [&](const IdTable& table, Index index) {
                                          &table == &state_.users ? drop_user(index) : drop_item(index);
                                        });
}

std::optional<Refusal> RatingModel::apply(const Command& command) {
  auto refusal = state_.catalogue.apply(command, state_.items, memory_limit());
  if (!refusal) evict();
  return refusal;
}

void RatingModel::take_descriptions(const Model& other) {
  state_.catalogue.take(dynamic_cast<const RatingModel&>(other).state_.catalogue, state_.items);
  evict();
}

void RatingModel::forget(std::string_view key) {
  if (const auto user = state_.users.find(key)) drop_user(*user);
}

bool RatingModel::refit(int sweeps) {
  if (!state_.method->takes_batch_fit()) return false;
  if (sweeps < 1) return true;
  std::vector<Factorisation::Rating> ratings;
  ratings.reserve(state_.histories.size());
  std::vector<std::size_t> firsts{0};
  for (Index user = 0; user < state_.users.end(); ++user) {
    state_.histories.for_each(user, state_.items, [&](Index item, float rating) {
      ratings.push_back({item, state_.scale.standardise(rating)});
    });
    firsts.push_back(ratings.size());
  }
  Factorisation fit(std::move(ratings), std::move(firsts), state_.items.end(), state_.settings.factors);
  for (int sweep = 0; sweep < sweeps; ++sweep) fit.sweep(kRefitPenalties);
  state_.method->adopt(fit);
  for (Index item = 0; item < state_.items.end(); ++item) {
    state_.vector_cells.set(item, state_.method->item_vector(item));
  }
  return true;
}

Report RatingModel::report() const {
  return {.scores = scoreboard_.scores(),
          .sizes = {{"users", state_.users.size()},
                    {"items", state_.items.size()},
                    {"ratings", state_.histories.size()},
                    {"described_items", state_.catalogue.size()}},
          .counters = {{"evictions", counters_.evictions},
                       {"repairs", counters_.repairs},
                       {"changed_ratings", counters_.changed_ratings}},
          .gauges = {}};
}

void RatingModel::reset_report() {
  scoreboard_.reset();
  counters_ = {};
}

std::size_t RatingModel::memory_bytes() const {
  return state_.users.bytes() + state_.users.size() * bytes_per_user_ + state_.items.bytes() +
         state_.items.size() * bytes_per_item_ + state_.histories.bytes() + state_.catalogue.bytes() +
         evictor_.bytes() + (state_.sequence ? state_.sequence->memory_bytes() : 0);
}

void RatingModel::transfer(Archive& archive) {
  if (archive.section("ratings", 2, {.oldest = 1}) > 1) archive(evictor_);
  archive(events_, state_.clock_ms, state_.scale, state_.users, state_.items, state_.item_totals, scoreboard_,
          counters_, state_.vector_cells, state_.histories, state_.trending, state_.catalogue);
  state_.method->transfer(archive);
  Archive::require(state_.item_totals.size() == state_.items.end(), "the items' tables disagree in size");

  // `lists` may have changed since the save: a sequence model is then dropped, or starts empty.
  std::uint8_t has_sequence = state_.sequence ? 1 : 0;
  archive(has_sequence);
  if (has_sequence == 0) return;
  if (!state_.sequence) state_.sequence.emplace();
  state_.sequence->transfer(archive);
  if (!state_.settings.sequence_lists) state_.sequence.reset();
}

}  // namespace freshet::ratings
