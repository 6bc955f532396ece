#include "online_models/sequence/candidates.hpp"

#include <algorithm>
#include <cstring>

#include "online_models/core/prefetch.hpp"
#include "online_models/sequence/features.hpp"

namespace freshet::sequence {
namespace {

static_assert(Candidates::kMost - Candidates::kMostSupported + Items::kChartLength <= Evidence::kSpare);

/// Takes candidates from each list in turn, with the features that the lists give.
class Gatherer {
 public:
  Gatherer(const Sources& sources, const Context& context, const Guidance& guidance, Evidence& evidence,
           Candidates& candidates)
      : sources_(sources),
        items_(sources.items),
        context_(context),
        guidance_(guidance),
        support_(evidence.support),
        out_(candidates),
        leaves_out_repeats_(sources.never_repeats) {}

  void run() {
    std::memset(out_.features.data(), 0, feature::after_last * sizeof(Candidates::Column));
    const auto supported = support_.in_order();
    add_history();
    add_suggestions();
    if (context_.is_general == 0) {
      add_successors();
      for (const ItemRef item : sources_.neighbours.nearest(context_)) {
        if (item.serial != 0) place_of(item);
      }
    }
    const std::size_t enough = size_ + Candidates::kMostSupported;
    for (const std::size_t number : supported) {
      if (size_ == enough) break;
      admit(number);
    }
    fill_from_chart();
    out_.size = size_;
    out_.complete = size_ == items_.size();
    copy_support();
  }

 private:
  /// Where a refused item's features go. No candidate lies there.
  static constexpr std::uint16_t kRefused = Candidates::kMost - 1;

  /// The item's place among the candidates, new if need be.
  std::size_t admit(std::size_t number) {
    std::uint16_t& place = places_[number];
    if (place != 0) return place - 1;
    place = kRefused + 1;
    const CountTable::Key key = support_.key(number);
    const Index item = CountTable::index_in(key);
    if (!CountTable::is_current(key, items_) || (guidance_.allowed && !guidance_.allowed(item)))
      return kRefused;
    const Past past = out_.pasts[size_] = guidance_.past ? guidance_.past(item) : Past{};
    if (leaves_out_repeats_ && past.plays > 0) return kRefused;
    prefetch_object(items_.facts(item));
    prefetch_object(sources_.embedding.entry(item));
    out_.features[feature::times_played][size_] = past.plays;
    out_.features[feature::bought][size_] = past.bought ? 1 : 0;
    numbers_[size_] = static_cast<std::uint16_t>(number);
    out_.items[size_] = item;
    place = static_cast<std::uint16_t>(++size_);
    return place - 1;
  }
  std::size_t place_of(ItemRef item) {
    return items_.current(item) ? admit(support_.number_of(CountTable::key_of(item))) : kRefused;
  }

  /// For a listener who has had nearly all that is popular, a repeat is better than a short list.
  void fill_from_chart() {
    const auto fill = [&] {
      for (const ItemRef item : items_.chart()) {
        if (size_ < Candidates::kFewest) place_of(item);
      }
    };
    fill();
    if (size_ >= Candidates::kFewest / 4 || !std::exchange(leaves_out_repeats_, false)) return;
    std::ranges::replace(places_, kRefused + 1, 0);
    fill();
  }

  void add_history() {
    for (std::size_t age = context_.length; age-- > 0;) {
      if (sources_.never_repeats) {
        places_[support_.number_of(CountTable::key_of(context_.latest[age]))] = kRefused + 1;
        continue;
      }
      const std::size_t place = place_of(context_.latest[age]);
      out_.features[feature::repeats][place] += 1;
      out_.features[feature::repeat_recency][place] = 1 / (1.0F + static_cast<float>(age));
      out_.features[feature::repeat_weight][place] = context_.weight(age) - 1;
      out_.features[feature::in_session][place] = age < context_.session_length ? 1 : 0;
      if (age >= context_.unlearned) out_.features[feature::times_played][place] -= 1;
      if (age > 0 && age < context_.session_length &&
          context_.latest[age].serial == context_.latest[0].serial)
        out_.features[feature::followed_in_history][place_of(context_.latest[age - 1])] = 1;
    }
  }

  void add_successors() {
    const Successors& after = sources_.neighbours.successors(context_);
    constexpr float kAgeingOfOthers = 0.125F;  // Which of them came last is mostly chance.
    const float per_count = 1 / (after.tally.total() + 1);
    const Serial predecessor = context_.session_length > 1 ? context_.latest[1].serial : 0;
    for (std::size_t slot = 0, size = after.tally.size(); slot < size; ++slot) {
      const std::size_t place = place_of(after.tally.item(slot));
      out_.features[feature::is_successor][place] = 1;
      out_.features[feature::successor_count][place] = after.tally.counts[slot];
      out_.features[feature::successor_share][place] = after.tally.counts[slot] * per_count;
      const bool is_own = after.listeners[slot] == context_.listener;
      out_.features[feature::successor_recency][place] =
          1 / (1 + static_cast<float>(after.ages[slot]) * (is_own ? 1 : kAgeingOfOthers));
      out_.features[feature::same_predecessor][place] =
          predecessor != 0 && after.predecessors[slot] == predecessor;
      out_.features[feature::same_listener][place] = is_own;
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

  /// A packet of candidates by a packet of lanes at a time, which is one transposition.
  void copy_support() {
    using Block = Eigen::Matrix<float, kPacketSize, kPacketSize>;
    std::fill(numbers_.begin() + size_, numbers_.begin() + padded(size_), Support::kNobody);
    for (std::size_t first = 0; first < size_; first += kPacketSize) {
      Block block;
      for (int i = 0; i < block.cols(); ++i) block.col(i) = support_.sums(numbers_[first + i]);
      block.transposeInPlace();
      for (int lane = 0; lane < block.cols(); ++lane)
        packet(&out_.features[feature::after_last + lane][first]) = block.col(lane);
    }
  }

  const Sources& sources_;
  const Items& items_;
  const Context& context_;
  const Guidance& guidance_;
  Support& support_;
  Candidates& out_;
  bool leaves_out_repeats_;
  std::size_t size_ = 0;
  std::array<std::uint16_t, Support::kMost + 1> places_{};  // By number: one more than a place, or 0.
  std::array<std::uint16_t, Candidates::kMost> numbers_;    // By place.
};

}  // namespace

void gather(const Sources& sources, const Context& context, const Guidance& guidance,
            Candidates& candidates) {
  Evidence evidence(sources.items, sources.neighbours, context, guidance.catalogue);
  Gatherer(sources, context, guidance, evidence, candidates).run();
  if (candidates.size > 0) describe(sources, context, evidence, candidates);
}

}  // namespace freshet::sequence
