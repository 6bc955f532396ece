// Reads what a SequenceModel stored before it knew sessions, taste and tags.

#include "online_models/core/archive.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::sequence {
namespace {

struct Listener0 {
  std::array<ItemRef, 24> latest;
  std::uint32_t length;
  Serial listener;
  float follow_rate;
  float repeat_rate;
  std::int64_t last_ts_ms;
};

struct Weights0 {
  std::array<std::array<float, 16>, 17> hidden_by_feature;
  std::array<std::array<float, 16>, 8> hidden_by_circumstance;
  std::array<float, 16> output;
  std::array<float, 17> linear;
  std::array<float, 8> other;
};

}  // namespace

Migration SequenceModel::Listener::migration_from(std::uint32_t /*layout*/) {
  return Migration::of<Listener0>([](const Listener0& old) {
    Listener now{{.latest = old.latest,
                  .length = old.length,
                  .session_length = static_cast<std::uint16_t>(old.length),
                  .listener = old.listener,
                  .follow_rate = old.follow_rate,
                  .repeat_rate = old.repeat_rate},
                 old.last_ts_ms};
    std::fill_n(now.context.weights.begin(), std::min<std::size_t>(old.length, old.latest.size()),
                static_cast<std::int8_t>(Context::kWeightParts));
    return now;
  });
}

/// A feature with no counterpart starts at nil.
Migration Reranker::Weights::migration_from(std::uint32_t /*layout*/) {
  return Migration::of<Weights0>([](const Weights0& old) {
    using namespace feature;
    constexpr std::array<std::size_t, 17> kPlaces{
        is_successor,  successor_count,  successor_share,     successor_recency, same_predecessor,
        same_listener, after_last,       after_earlier,       repeats,           repeat_recency,
        is_suggested,  suggestion_score, embedding_log_share, distance,          distance_from_last,
        popularity,    idle_time};
    Weights now{};
    for (std::size_t name = 0; name < kPlaces.size(); ++name) {
      std::ranges::copy(old.hidden_by_feature[name], now.hidden_by_feature[kPlaces[name]].begin());
      now.linear[kPlaces[name]] = old.linear[name];
    }
    for (std::size_t name = 0; name < old.other.size(); ++name) {
      std::ranges::copy(old.hidden_by_circumstance[name], now.hidden_by_circumstance[name].begin());
      now.other[name] = old.other[name];
    }
    std::ranges::copy(old.output, now.output.begin());
    return now;
  });
}

void SequenceModel::load_listeners_of_version_1(Archive& archive) {
  for (Index item = 0; item < items_.end(); ++item) {
    if (!items_.live(item))
      neighbours_.remove(item);  // Its rows were cleared only when its index was reused.
  }
  Rows<Listener> listeners;
  archive(listeners);
  listeners_end_ = listeners.size();
  for (Index listener = 0; listener < listeners_end_; ++listener) {
    if (listeners.read(listener).context.listener != 0) listeners_.write(listener) = listeners.read(listener);
  }
}

/// Companions had no direction.
void Neighbours::load_version_1(Archive& archive) {
  constexpr float kMostCount = 64;
  Rows<Tally> tallies;
  Rows<Successors> successors;
  Rows<Nearest> nearest;
  archive(successors, tallies, nearest);
  Archive::require(successors.size() == nearest.size(), "the neighbours' tables disagree in size");
  for (Index row = 0; row < successors.size(); ++row) {
    if (successors.read(row).tally.size() > 0) successors_.write(row) = successors.read(row);
    if (nearest.read(row)[0].serial != 0) nearest_.write(row) = nearest.read(row);
  }
  for (Index item = 0; row_of(item) < tallies.size(); ++item) {
    const Tally& tally = tallies.read(row_of(item));
    for (std::size_t slot = 0; slot < tally.size(); ++slot) {
      const float half = std::min(tally.counts[slot] / 2, kMostCount);
      companions_.add(item, tally.item(slot), {half, half});
    }
  }
}

}  // namespace freshet::sequence
