#pragma once

#include "online_models/catalogue/catalogue.hpp"

namespace freshet::catalogue {

/// `own`, followed by `tag` and `exclude`.
std::vector<Parameter> with_filter_parameters(std::vector<Parameter> own);

/// Which of a model's items a list may hold: those that are live, not hidden, not excluded, and have every
/// tag asked for. Valid until the model next changes.
class ListFilter {
 public:
  /// For a published list. Allocates nothing.
  ListFilter(const Catalogue& catalogue, const IdTable& items) : catalogue_(catalogue), items_(items) {}
  /// Also honours the request's `tag` and `exclude`. Throws BadRequest.
  ListFilter(const Catalogue& catalogue, const IdTable& items, const Request& request);

  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const IdTable& items() const { return items_; }
  /// Those asked for, the rarest first.
  [[nodiscard]] std::span<const Index> tags() const { return tags_; }

  void exclude(Index item);
  void exclude(std::string id);
  void exclude_if(std::function<bool(Index)> test);

  [[nodiscard]] bool allows(Index item) const {
    return items_.live(item) && !catalogue_.hidden(item) && (!narrowed_ || passes_request(item));
  }
  /// The same for an id that the model need not have seen.
  [[nodiscard]] bool allows(std::string_view id) const;

  /// How many indices `for_each_candidate` visits at most.
  [[nodiscard]] std::size_t candidate_count() const;

  /// Visits every index that may be allowed, and some that are not: the members of the rarest tag asked for,
  /// or else all indices. Call `allows` last, on those whose score is good enough.
  template <class Visit>
  void for_each_candidate(Visit visit) const {
    if (has_unknown_tag_) return;
    if (!tags_.empty()) return catalogue_.for_each_tagged(tags_.front(), visit);
    for (Index item = 0, end = items_.end(); item < end; ++item) visit(item);
  }

 private:
  [[nodiscard]] bool passes_request(Index item) const;

  const Catalogue& catalogue_;
  const IdTable& items_;
  bool narrowed_ = false;
  bool has_unknown_tag_ = false;
  std::vector<std::function<bool(Index)>> exclusions_;
  std::vector<Index> tags_;
  std::vector<Index> excluded_;               // Sorted.
  std::vector<std::string> excluded_unseen_;  // Sorted.
};

}  // namespace freshet::catalogue
