#include "online_models/sequence/candidates.hpp"

#include <algorithm>
#include <cstring>

#include "online_models/core/prefetch.hpp"

namespace freshet::sequence {
namespace {

// These bring features to order 1, by their usual range.
constexpr float kWideLogScale = 0.25F;
constexpr float kNarrowLogScale = 0.5F;
constexpr float kRateScale = 2;
constexpr float kCompanionShareScale = 8;
constexpr float kUsualLogShare = -5;
constexpr float kUsualLogIdleness = -2;
constexpr float kUsualDistance = 1.5F;
constexpr float kLeastLogShare = -25;
/// Added to a list's total, so that one sighting is not a large share.
constexpr float kPriorCompanions = 4;

constexpr std::size_t kListedFeatures = feature::embedding_log_share;

class Gatherer {
 public:
  Gatherer(const Sources& sources, const Context& context, const Guidance& guidance, Candidates& candidates)
      : items_(sources.items),
        embedding_(sources.embedding),
        neighbours_(sources.neighbours),
        context_(context),
        guidance_(guidance),
        out_(candidates) {}

  void run() {
    std::memset(out_.features.data(), 0, kListedFeatures * sizeof(Candidates::Column));
    add_successors();
    add_companions();
    add_history();
    add_nearest();
    add_suggestions();
    for (std::size_t place = 0; place < size_; ++place) {
      prefetch_object(items_.facts(out_.items[place]));
      prefetch_object(embedding_.entry(out_.items[place]));
    }
    drop_unfit();
    add_popular();
    out_.size = size_;
    out_.complete = size_ == items_.size();
    if (size_ > 0) describe_circumstances(describe_items());
  }

 private:
  static constexpr int kTableBits = 11;

  /// The cell that holds an item, or the empty one where it belongs. Which of the two cannot be foreseen, so
  /// only a collision branches.
  std::size_t cell_of(ItemRef item) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    std::size_t cell = item.serial * kGoldenRatio >> (32 - kTableBits);
    serials_[0] = item.serial;  // An empty cell points here, and so looks like a match.
    while (serials_[table_[cell]] != item.serial) [[unlikely]]
      cell = (cell + 1) % table_.size();
    return cell;
  }

  /// The item's place among the candidates, new if need be.
  std::size_t place_of(ItemRef item) {
    const std::size_t cell = cell_of(item);
    const std::size_t is_new = table_[cell] == 0 ? 1 : 0;
    size_ += is_new;
    const std::size_t number = table_[cell] + is_new * size_;
    table_[cell] = static_cast<std::uint16_t>(number);
    serials_[number] = item.serial;
    out_.items[number - 1] = item.index;
    return number - 1;
  }

  void add_successors() {
    const Successors& after = neighbours_.successors(context_);
    successors_seen_ = after.tally.total();
    const float per_count = 1 / (successors_seen_ + 1);
    const Serial predecessor = context_.latest[1].serial;
    for (std::size_t slot = 0, size = after.tally.size(); slot < size; ++slot) {
      const std::size_t place = place_of(after.tally.item(slot));
      out_.features[feature::is_successor][place] = 1;
      out_.features[feature::successor_count][place] = after.tally.counts[slot];
      out_.features[feature::successor_share][place] = after.tally.counts[slot] * per_count;
      out_.features[feature::successor_recency][place] = 1 / (1.0F + after.ages[slot]);
      out_.features[feature::same_predecessor][place] =
          predecessor != 0 && after.predecessors[slot] == predecessor;
      out_.features[feature::same_listener][place] = after.listeners[slot] == context_.listener;
    }
  }

  void add_companions() {
    for (std::size_t age = 0; age < std::min<std::size_t>(context_.length, Candidates::kCompanionSources);
         ++age) {
      const Tally& companions = neighbours_.companions(context_.latest[age].index);
      auto& column = out_.features[age == 0 ? feature::companion_of_last : feature::companion_of_earlier];
      const float per_count = kCompanionShareScale / (companions.total() + kPriorCompanions);
      for (std::size_t slot = 0, size = companions.size(); slot < size; ++slot)
        column[place_of(companions.item(slot))] += companions.counts[slot] * per_count;
    }
  }

  void add_history() {
    for (std::size_t age = context_.length; age-- > 0;) {
      const std::size_t place = place_of(context_.latest[age]);
      out_.features[feature::repeats][place] += 1;
      out_.features[feature::repeat_recency][place] = 1 / (1.0F + age);
    }
  }

  void add_nearest() {
    for (const ItemRef item : neighbours_.nearest(context_)) {
      if (item.serial != 0) place_of(item);
    }
  }

  void add_suggestions() {
    constexpr float kLargestScore = 30;
    const std::size_t count = std::min(guidance_.suggestions.size(), Guidance::kMostSuggestions);
    for (const auto [score, item] : guidance_.suggestions.first(count)) {
      if (!items_.live(item) || std::isnan(score)) continue;
      const std::size_t place = place_of(items_.ref(item));
      out_.features[feature::is_suggested][place] = 1;
      out_.features[feature::suggestion_score][place] = std::clamp(score, -kLargestScore, kLargestScore);
    }
  }

  [[nodiscard]] bool allowed(Index item) const { return !guidance_.allowed || guidance_.allowed(item); }

  /// Drops removed and refused items. This moves others, so `place_of` is of no more use.
  void drop_unfit() {
    for (std::size_t place = size_; place-- > 0;) {
      if (items_.current({out_.items[place], serials_[place + 1]}) && allowed(out_.items[place])) continue;
      out_.items[place] = out_.items[--size_];
      for (auto& column : std::span(out_.features).first(kListedFeatures)) {
        column[place] = column[size_];
        column[size_] = 0;
      }
    }
  }

  void add_popular() {
    for (const ItemRef item : items_.chart()) {
      if (size_ >= Candidates::kFewest) break;
      if (table_[cell_of(item)] == 0 && allowed(item.index)) out_.items[size_++] = item.index;
    }
  }

  /// Returns ln Σ exp(score) of the embedding's scores.
  float describe_items() {
    auto& features = out_.features;
    auto& scores = out_.embedding_log_shares;
    const std::size_t last_packet = padded(size_) - kPacketSize;
    for (auto& column : std::span(features).subspan(kListedFeatures)) packet(&column[last_packet]) = 0;
    packet(&scores[last_packet]) = kNoScore;

    const Vector position = embedding_.position(context_);
    const Vector last_exit =
        context_.at_start() ? position : Vector::Map(embedding_.exit(context_.latest[0].index).data());
    const auto now = static_cast<std::uint32_t>(items_.plays());
    for (std::size_t place = 0; place < size_; ++place) {
      const Items::Facts& facts = items_.facts(out_.items[place]);
      const float distance = embedding_.squared_distance(position, out_.items[place]);
      scores[place] = embedding_.log_prior(facts) - distance;
      features[feature::distance][place] = distance;
      features[feature::distance_from_last][place] =
          embedding_.squared_distance(last_exit, out_.items[place]);
      features[feature::popularity][place] = facts.log_popularity;
      features[feature::idle_time][place] = static_cast<float>(now - facts.last_played);
    }

    Candidates::Column shares;
    const float log_total = softmax(scores.data(), size_, shares.data());
    const float catalogue = static_cast<float>(items_.size());
    const float usual_popularity = std::log(items_.total_popularity() / catalogue);
    for (std::size_t first = 0; first < size_; first += kPacketSize) {
      const auto column = [&](std::size_t name) { return packet(&features[name][first]); };
      packet(&scores[first]) -= log_total;
      column(feature::embedding_log_share) =
          (packet(&scores[first]).max(kLeastLogShare) - kUsualLogShare) * kNarrowLogScale;
      column(feature::distance) = column(feature::distance).sqrt() - kUsualDistance;
      column(feature::distance_from_last) = column(feature::distance_from_last).sqrt() - kUsualDistance;
      column(feature::popularity) = (column(feature::popularity) - usual_popularity) * kNarrowLogScale;
      column(feature::idle_time) =
          (((column(feature::idle_time) + 1) * (1 / catalogue)).log() - kUsualLogIdleness) * kWideLogScale;
      column(feature::successor_count) = (column(feature::successor_count) + 1).log();
      for (const auto name : {feature::successor_share, feature::companion_of_last,
                              feature::companion_of_earlier, feature::repeats})
        column(name) = column(name).sqrt();
    }
    return log_total;
  }

  void describe_circumstances(float log_total_score) {
    auto& known = out_.circumstances;
    const bool at_start = context_.at_start();
    known[circumstance::constant] = 1;
    known[circumstance::at_start] = at_start ? 1 : 0;
    known[circumstance::history_length] = kWideLogScale * std::log(1.0F + context_.length);
    known[circumstance::last_popularity] =
        at_start ? 0 : kWideLogScale * items_.facts(context_.latest[0].index).log_popularity;
    known[circumstance::successors_seen] = kWideLogScale * std::log(1 + successors_seen_);
    known[circumstance::follow_rate] = context_.follow_rate * kRateScale;
    known[circumstance::repeat_rate] = context_.repeat_rate * kRateScale;
    known[circumstance::embedding_coverage] =
        kWideLogScale *
        (std::max(log_total_score - std::log(items_.total_popularity()), kLeastLogShare) - kUsualLogShare);
  }

  const Items& items_;
  const Embedding& embedding_;
  const Neighbours& neighbours_;
  const Context& context_;
  const Guidance& guidance_;
  Candidates& out_;
  std::size_t size_ = 0;
  float successors_seen_ = 0;
  std::array<std::uint16_t, 1U << kTableBits> table_{};  // One more than a place, or 0.
  std::array<Serial, Candidates::kMost + 1> serials_;    // Numbered likewise.
};

}  // namespace

void gather(const Sources& sources, const Context& context, const Guidance& guidance,
            Candidates& candidates) {
  Gatherer(sources, context, guidance, candidates).run();
}

}  // namespace freshet::sequence
