#include "online_models/sequence/features.hpp"

namespace freshet::sequence {
namespace {

// These bring features to order 1, by their usual range.
constexpr float kWideLogScale = 0.25F;
constexpr float kNarrowLogScale = 0.5F;
constexpr float kRateScale = 2;
constexpr float kTagScale = 2;
constexpr float kSupportScale = 3;
constexpr float kLeastSupport = 0.03F;
constexpr float kNegligibleSupport = 0.002F;
constexpr float kUsualLogSupport = -1.5F;
constexpr float kUsualLogShare = -5;
constexpr float kUsualLogIdleness = -2;
constexpr float kUsualDistance = 1.5F;
constexpr float kLeastLogShare = -25;

/// Of the listener's latest items: some keep to hits, and some to rarities.
float recent_log_popularity(const Items& items, const Context& context) {
  constexpr std::size_t kLatest = 8;
  constexpr float kDecay = 0.7F;
  float mean = 0;
  float total = 0;
  for (std::size_t age = std::min<std::size_t>(context.length, kLatest); age-- > 0;) {
    total = total * kDecay + 1;
    mean += (items.facts(context.latest[age].index).log_popularity - mean) / total;
  }
  return mean;
}

void read_items(const Sources& sources, const Context& context, Candidates& candidates) {
  const Embedding& embedding = sources.embedding;
  auto& features = candidates.features;
  const Vector position = embedding.position(context);
  const Vector last_exit =
      context.at_start() ? position : Vector::Map(embedding.exit(context.latest[0].index).data());
  const Vector taste = context.taste_weight > 0 ? Vector::Map(context.taste.data()) : position;
  const auto now = static_cast<std::uint32_t>(sources.items.plays());
  for (std::size_t place = 0; place < candidates.size; ++place) {
    const Index item = candidates.items[place];
    const Items::Facts& facts = sources.items.facts(item);
    const Vector entry = Vector::Map(embedding.entry(item).data());
    const float distance = (entry - position).squaredNorm();
    candidates.embedding_log_shares[place] = embedding.log_prior(facts) - distance;
    features[feature::distance][place] = distance;
    features[feature::distance_from_last][place] = (entry - last_exit).squaredNorm();
    features[feature::distance_from_taste][place] = (entry - taste).squaredNorm();
    features[feature::popularity][place] = facts.log_popularity;
    features[feature::idle_time][place] = static_cast<float>(now - facts.last_played);
  }
}

void read_tags(const Evidence& evidence, Candidates& candidates) {
  auto& features = candidates.features;
  if (!evidence.last_tags || !evidence.recent_tags) {
    features[feature::tags_of_last].fill(0);
    features[feature::tags_of_recent].fill(0);
    return;
  }
  for (std::size_t place = 0; place < candidates.size; ++place) {
    const auto tags = evidence.last_tags->catalogue().tags_of(candidates.items[place]);
    features[feature::tags_of_last][place] = kTagScale * evidence.last_tags->overlap(tags);
    features[feature::tags_of_recent][place] = kTagScale * evidence.recent_tags->overlap(tags);
  }
}

/// A list is used only after other listeners have had their turn, so the order of that many plays says
/// nothing.
float least_idleness_among(Index listeners) {
  constexpr Index kLeast = 20;
  constexpr Index kMost = 2000;
  return static_cast<float>(std::min(kLeast + 4 * std::min(listeners, kMost), kMost));
}

void scale_features(const Sources& sources, const Context& context, float log_total_score,
                    Candidates& candidates) {
  const Items& items = sources.items;
  const float least_idleness = least_idleness_among(sources.listeners);
  const auto catalogue = static_cast<float>(items.size());
  const float usual_popularity = std::log(items.total_popularity() / catalogue);
  const float own_popularity = context.length == 0 ? usual_popularity : recent_log_popularity(items, context);
  for (std::size_t first = 0; first < candidates.size; first += kPacketSize) {
    const auto column = [&](std::size_t name) { return packet(&candidates.features[name][first]); };
    auto log_shares = packet(&candidates.embedding_log_shares[first]);
    log_shares -= log_total_score;
    column(feature::embedding_log_share) =
        (log_shares.max(kLeastLogShare) - kUsualLogShare) * kNarrowLogScale;
    for (const auto name : {feature::distance, feature::distance_from_last, feature::distance_from_taste})
      column(name) = column(name).sqrt() - kUsualDistance;
    column(feature::popularity_gap) = (column(feature::popularity) - own_popularity).abs();
    column(feature::popularity) = (column(feature::popularity) - usual_popularity) * kNarrowLogScale;
    column(feature::idle_time) =
        ((column(feature::idle_time).max(least_idleness) * (1 / catalogue)).log() - kUsualLogIdleness) *
        kWideLogScale;
    column(feature::successor_count) = (column(feature::successor_count) + 1).log();
    column(feature::times_played) = (column(feature::times_played).max(0) + 1).log();
    for (const auto name : {feature::successor_share, feature::repeats}) column(name) = column(name).sqrt();
    packet(&candidates.aversions[first]) =
        (column(feature::disliked) / (column(feature::support) + kNegligibleSupport)).min(1);
    for (std::size_t name = feature::after_last; name < feature::support; ++name)
      column(name) *= kSupportScale;
    column(feature::support) =
        ((column(feature::support) + kLeastSupport).log() - kUsualLogSupport) * kNarrowLogScale;

    // Learning has already counted the listener's latest items, but not those that a query names. So that
    // both look alike, no count is shown for them.
    const Packet is_other = 1 - column(feature::repeats).min(1);
    column(feature::idle_time) *= is_other;
    for (std::size_t name = feature::is_successor; name <= feature::same_listener; ++name)
      column(name) *= is_other;
    for (std::size_t name = feature::after_last; name <= feature::support; ++name) column(name) *= is_other;
  }
}

void describe_circumstances(const Sources& sources, const Context& context, float log_total_score,
                            Candidates& candidates) {
  const auto log_scaled = [](float count) { return kWideLogScale * std::log(1 + count); };
  const Items& items = sources.items;
  auto& known = candidates.circumstances;
  const bool at_start = context.at_start();
  known[circumstance::constant] = 1;
  known[circumstance::at_start] = at_start ? 1 : 0;
  known[circumstance::history_length] = log_scaled(static_cast<float>(context.length));
  known[circumstance::last_popularity] =
      at_start ? 0 : kWideLogScale * items.facts(context.latest[0].index).log_popularity;
  known[circumstance::successors_seen] =
      context.is_general != 0 ? 0 : log_scaled(sources.neighbours.successors(context).tally.total());
  known[circumstance::follow_rate] = context.follow_rate * kRateScale;
  known[circumstance::repeat_rate] = context.repeat_rate * kRateScale;
  known[circumstance::embedding_coverage] =
      kWideLogScale *
      (std::max(log_total_score - std::log(items.total_popularity()), kLeastLogShare) - kUsualLogShare);
  known[circumstance::session_length] = log_scaled(context.session_length);
  known[circumstance::last_weight] = at_start ? 0 : context.weight(0) - 1;
}

}  // namespace

void describe(const Sources& sources, const Context& context, const Evidence& evidence,
              Candidates& candidates) {
  const std::size_t last_packet = padded(candidates.size) - kPacketSize;
  for (auto& column : std::span(candidates.features).subspan(feature::support + 1))
    packet(&column[last_packet]) = 0;
  packet(&candidates.embedding_log_shares[last_packet]) = kNoScore;
  read_items(sources, context, candidates);
  read_tags(evidence, candidates);
  Candidates::Column shares;
  const float log_total_score =
      softmax(candidates.embedding_log_shares.data(), candidates.size, shares.data());
  scale_features(sources, context, log_total_score, candidates);
  describe_circumstances(sources, context, log_total_score, candidates);
}

}  // namespace freshet::sequence
