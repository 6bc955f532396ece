#include "online_models/ratings/rating_model.hpp"

#include "online_models/core/archive.hpp"
#include "online_models/core/outbox.hpp"
#include "online_models/ratings/gradient/least_squares.hpp"
#include "online_models/ratings/kind.hpp"
#include "online_models/ratings/lists/seeding.hpp"
#include "online_models/ratings/migrations/vector_cells.hpp"

namespace freshet::ratings {
namespace {

enum Predictor : std::size_t { kModel, kGlobalMean, kItemMean };
enum ErrorMeasure : std::size_t { kSquared, kAbsolute };

/// For standard scores. Measured on ratings that came after those fitted.
constexpr Penalties kRefitPenalties{.bias = 4, .vector = 12};

}  // namespace

RatingModel::RatingModel(State state)
    : state_(std::move(state)),
      withdrawn_(kind().fields, kind().fields.withdrawal),
      scoreboard_({"model", "global_mean", "item_mean"}, {Measure::squared_error, Measure::absolute_error}),
      bytes_per_user_(state_.method->bytes_per_user() + catalogue::Histories::kBytesPerUser),
      bytes_per_item_(state_.method->bytes_per_item() + sizeof(State::ItemTotal) +
                      Trending::bytes_per_item() + ListScores::kBytesPerItem) {}

std::optional<Refusal> RatingModel::check(const Event& event) const {
  if (withdraws(event)) return std::nullopt;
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
  if (withdraws(event) && !state_.items.find(event.item)) [[unlikely]] {
    if (outbox.wanted())
      publish(event, state_.users.find(event.key).value_or(kUnknown), state_.rating_for(0), outbox);
    return;
  }
  const Interaction interaction{admit_user(event.key), admit_item(event.item), event.ts_ms};
  state_.clock_ms = std::max(state_.clock_ms, event.ts_ms);
  const auto earlier = state_.histories.entry(interaction.user, interaction.item, state_.items);
  // A clock that runs ahead must not outdate what the user does next.
  const std::int64_t kept_ms = event.now_ms > 0 ? std::min(event.ts_ms, event.now_ms) : event.ts_ms;
  double predicted = 0;
  if (event.ts_ms < earlier.ts_ms) [[unlikely]] {
    ++takings_back_.outdated_ratings;
    predicted = state_.rating_for(state_.method->predict(interaction).score);
  } else if (withdraws(event)) [[unlikely]] {
    predicted = state_.rating_for(state_.method->predict(interaction).score);
    if (earlier.rating) unlearn(interaction, *earlier.rating, earlier.ts_ms);
    state_.histories.set(earlier, NAN, kept_ms);
  } else {
    predicted = earlier.rating ? learn_change(interaction, *earlier.rating, event.value)
                               : learn_new(interaction, event.value, earlier.was_withdrawn);
    state_.histories.set(earlier, event.value, kept_ms);
  }
  if (outbox.wanted()) publish(event, interaction.user, predicted, outbox);
  evict();
}

inline double RatingModel::learn_new(const Interaction& interaction, double rating, bool was_withdrawn) {
  if (was_withdrawn && state_.sequence) [[unlikely]] {
    state_.sequence->restore(interaction.user, {interaction.item, interaction.ts_ms, state_.liking(rating)});
  } else if (state_.sequence || scores_list()) {
    learn_choice(interaction, rating);
  }
  State::ItemTotal& total = state_.item_totals.write(interaction.item);
  const double predicted =
      score(rating, state_.method->learn(interaction, state_.scale.standardise(rating)), total);
  state_.scale.add(rating);
  total.sum += rating;
  ++total.count;
  state_.trending.count(interaction.item, interaction.ts_ms);
  return predicted;
}

double RatingModel::learn_change(const Interaction& interaction, float old_rating, double rating) {
  Scale& scale = state_.scale;
  State::ItemTotal& total = state_.item_totals.write(interaction.item);
  const double kept = catalogue::Histories::rounded(rating);
  const double predicted = score(
      rating, state_.method->revise(interaction, scale.standardise(kept) - scale.standardise(old_rating)),
      total);
  if (state_.sequence)
    state_.sequence->reconsider(interaction.user, interaction.item, state_.liking(old_rating),
                                state_.liking(rating));
  ++counters_.changed_ratings;
  scale.replace(rating - (kept - old_rating), rating);
  total.sum += kept - old_rating;
  return predicted;
}

void RatingModel::unlearn(const Interaction& interaction, float rating, std::int64_t rated_ms) {
  counters_.repairs += state_.method->withdraw(interaction, state_.scale.standardise(rating)) ? 1 : 0;
  if (state_.sequence)
    state_.sequence->reconsider(interaction.user, interaction.item, state_.liking(rating), std::nullopt);
  ++takings_back_.withdrawn_ratings;
  state_.scale.remove(rating);
  State::ItemTotal& total = state_.item_totals.write(interaction.item);
  total = total.count <= 1 ? State::ItemTotal{} : State::ItemTotal{total.sum - rating, total.count - 1};
  total.count == 0 ? state_.trending.clear(interaction.item)
                   : state_.trending.uncount(interaction.item, rated_ms);
}

/// Making a list costs as much as learning several ratings, so a model that has seen many scores a sample.
bool RatingModel::scores_list() const {
  constexpr std::uint64_t kRatingsPerSlowdown = 5000;
  constexpr std::uint64_t kLongestInterval = 256;
  return Random(events_).below(std::min(1 + events_ / kRatingsPerSlowdown, kLongestInterval)) == 0;
}

/// Learns from which item the user chose, whatever they made of it.
void RatingModel::learn_choice(const Interaction& interaction, double rating) {
  const auto [user, item, ts_ms] = interaction;
  if (state_.sequence && state_.sequence->is_late(user, ts_ms))
    return state_.sequence->learn_late(user, {item, ts_ms, state_.liking(rating)}, state_.catalogue);
  const Audience audience(state_, user, ts_ms);
  const catalogue::ListFilter filter(state_.catalogue, state_.items);
  if (state_.histories.size(user) > 0 && scores_list()) {
    // An item that this rating brings was in no list.
    catalogue::ListFilter known = filter;
    if (state_.item_totals.read(item).count == 0) known.exclude(item);
    const auto list =
        recommender_.recommend(state_, audience, known, ListScores::kLength, Recommender::Effort::per_event);
    list_scores_.score({list, recommender_.trending()}, item);
  }
  if (!state_.sequence) return;
  state_.sequence->learn(user, {item, ts_ms, state_.liking(rating)},
                         state_.sequence->wants_guidance()
                             ? recommender_.guidance(state_, audience, filter, Recommender::Effort::per_event)
                             : sequence::Guidance{.catalogue = &state_.catalogue});
}

/// Returns the rating that was predicted.
inline double RatingModel::score(double rating, Update update, const State::ItemTotal& item) {
  const double predicted = state_.rating_for(update.predicted);
  counters_.repairs += update.repaired ? 1 : 0;
  const auto add = [&](Predictor predictor, double said) {
    scoreboard_.add(predictor, kSquared, (said - rating) * (said - rating));
    scoreboard_.add(predictor, kAbsolute, std::abs(said - rating));
  };
  const double mean = state_.rating_for(0);
  add(kModel, predicted);
  add(kGlobalMean, mean);
  add(kItemMean, item.count == 0 ? mean : item.sum / static_cast<double>(item.count));
  return predicted;
}

void RatingModel::publish(const Event& event, Index user, double predicted, Outbox& outbox) {
  JsonWriter& json = outbox.open(event.key, event.ts_ms);
  json.raw(R"(,"user":)").text(event.key).raw(R"(,"item":)").text(event.item);
  if (withdraws(event)) {
    json.raw(R"(,"withdrawn":true)");
  } else {
    json.raw(R"(,"rating":)").number(event.value);
  }
  json.raw(R"(,"predicted":)").number(predicted);
  if (state_.settings.publish_top > 0) {
    const Audience audience(state_, user, event.ts_ms);
    const catalogue::ListFilter filter(state_.catalogue, state_.items);
    json.raw(R"(,"recommended":[)");
    std::string_view opening = R"({"item":)";
    for (const catalogue::Listed& entry : recommender_.list(
             state_, audience, filter, {state_.settings.publish_top}, Recommender::Effort::per_event)) {
      json.raw(opening).text(entry.id).raw(R"(,"predicted":)").number(audience.rating(entry.item)).raw("}");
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
  list_scores_.forget(item);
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
  return true;
}

Report RatingModel::report() const {
  Report report{.scores = scoreboard_.scores(),
                .sizes = {{"users", state_.users.size()},
                          {"items", state_.items.size()},
                          {"ratings", state_.histories.size()},
                          {"described_items", state_.catalogue.size()}},
                .counters = {{"evictions", counters_.evictions},
                             {"repairs", counters_.repairs},
                             {"changed_ratings", counters_.changed_ratings},
                             {"withdrawn_ratings", takings_back_.withdrawn_ratings},
                             {"outdated_ratings", takings_back_.outdated_ratings}},
                .gauges = {}};
  list_scores_.describe(state_.items.size(), report);
  return report;
}

void RatingModel::reset_report() {
  scoreboard_.reset();
  list_scores_.reset();
  counters_ = {};
  takings_back_ = {};
}

std::size_t RatingModel::memory_bytes() const {
  return state_.users.bytes() + state_.users.size() * bytes_per_user_ + state_.items.bytes() +
         state_.items.size() * bytes_per_item_ + state_.histories.bytes() + state_.catalogue.bytes() +
         evictor_.bytes() + (state_.sequence ? state_.sequence->memory_bytes() : 0);
}

void RatingModel::transfer(Archive& archive) {
  const std::uint32_t version = archive.section("ratings", 2, {.oldest = 1});
  if (version > 1) archive(evictor_, list_scores_, takings_back_);
  archive(events_, state_.clock_ms, state_.scale, state_.users, state_.items, state_.item_totals, scoreboard_,
          counters_);
  if (version == 1) pass_over_vector_cells(archive);
  archive(state_.histories);
  state_.trending.transfer(archive, state_.clock_ms);
  archive(state_.catalogue);
  state_.method->transfer(archive);
  Archive::require(state_.item_totals.size() == state_.items.end(), "the items' tables disagree in size");

  // `lists` may have changed since the save: a sequence model is then dropped, or seeded.
  std::uint8_t has_sequence = state_.sequence ? 1 : 0;
  archive(has_sequence);
  if (has_sequence == 0) {
    if (state_.sequence) seed_sequence(state_);
    return;
  }
  if (!state_.sequence) state_.sequence.emplace();
  state_.sequence->transfer(archive);
  if (!state_.settings.sequence_lists) state_.sequence.reset();
}

}  // namespace freshet::ratings
