#pragma once

#include "online_models/catalogue/histories.hpp"
#include "online_models/catalogue/list_maker.hpp"
#include "online_models/core/layout.hpp"
#include "online_models/ratings/scale.hpp"
#include "online_models/ratings/settings.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::ratings {

/// Everything that predictions and lists are made from.
struct State {
  State(Settings chosen, std::unique_ptr<Method> chosen_method)
      : settings(std::move(chosen)), method(std::move(chosen_method)), trending(settings.half_life) {
    if (settings.sequence_lists) sequence.emplace();
  }

  struct ItemTotal {
    double sum;
    std::uint64_t count;
    FRESHET_LAYOUT(ItemTotal, 0, 749178, sum, count)
  };

  /// The rating for a method's score. Before any is known, it is the middle of the range.
  [[nodiscard]] double rating_for(float score) const {
    if (scale.empty()) return (settings.lowest + settings.highest) / 2;
    return std::clamp(scale.restore(score), settings.lowest, settings.highest);
  }

  /// A rating as the sequence model weighs it. One in the lower half of the scale is a dislike, however
  /// common.
  [[nodiscard]] float liking(double rating) const {
    constexpr double kLeastSteps = 5;  // Where nobody has rated low yet, the scale still begins at one star.
    constexpr float kIndifferent = 0.45F;
    constexpr float kLoathed = 0.125F;
    constexpr float kLeastLiking = 0.25F;
    const double lowest =
        std::min({rating, scale.lowest(), std::max(settings.lowest, scale.highest() / kLeastSteps)});
    const double width = scale.highest() - lowest;
    const auto place = static_cast<float>(width > 0 ? (rating - lowest) / width : 1);
    if (place < kIndifferent) return std::max((place - kIndifferent) / (kIndifferent - kLoathed), -1.0F);
    return std::clamp(1 + scale.standardise(rating), kLeastLiking, 2.0F);
  }

  Settings settings;
  OwnedMethod method;
  IdTable users;
  IdTable items;
  Scale scale;
  catalogue::Histories histories;
  Rows<ItemTotal> item_totals;
  Trending trending;
  std::optional<sequence::SequenceModel> sequence;  ///< Of the order in which users rate, if lists use it.
  catalogue::Catalogue catalogue;
  /// The latest event time, which is the time that queries are answered for.
  std::int64_t clock_ms = std::numeric_limits<std::int64_t>::min() / 2;
};

}  // namespace freshet::ratings
