#pragma once

#include "online_models/catalogue/list_filter.hpp"
#include "online_models/catalogue/tag_profile.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::sequence {

/// How alike other items are to one that is live. Valid until the model next changes.
class Likeness {
 public:
  Likeness(const SequenceModel& model, const catalogue::Catalogue& catalogue, Index item);

  /// At most 0: the logarithm of the damped cosine of their companionship, less what their vectors and their
  /// tags differ by, and less again if `other` is little known, or often refused.
  [[nodiscard]] float of(Index other) const;
  /// The items that may be alike, each once: companions, theirs, items with its tags or the first of
  /// `wanted_tags`, and popular ones.
  [[nodiscard]] std::vector<Index> candidates(std::span<const Index> wanted_tags) const;

 private:
  [[nodiscard]] Vector place_of(Index item) const;

  const SequenceModel& model_;
  const CountTable& companions_;
  Index item_;
  Vector place_;
  catalogue::TagProfile tags_;
};

/// Offers `nearest`, which is empty and keeps `count`, the items that pass `filter`, by their Likeness to
/// `item`. It looks at all only if too few of the likely ones pass.
void find_alike(const SequenceModel& model, Index item, const catalogue::ListFilter& filter,
                std::size_t count, TopK& nearest);

/// How well items suit a taste, by their likeness to each item in a context, in whatever order.
class Affinity {
 public:
  Affinity(const SequenceModel& model, const catalogue::Catalogue& catalogue, const Context& context);

  /// On the scale of a logarithm. `log_probability` is that of its being chosen in general, which is all that
  /// counts if nothing is liked.
  [[nodiscard]] float score(Index item, float log_probability) const;

 private:
  std::vector<std::pair<Likeness, float>> likings_;
};

}  // namespace freshet::sequence
