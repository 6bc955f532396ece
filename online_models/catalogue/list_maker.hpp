#pragma once

#include "online_models/catalogue/list_filter.hpp"
#include "online_models/core/top_k.hpp"

namespace freshet::catalogue {

/// The longest list that a query gives.
constexpr std::int64_t kLongestList = 1000;

/// `own`, followed by `n`, `max_per_tag`, `tag` and `exclude`.
std::vector<Parameter> with_list_parameters(std::vector<Parameter> own);

struct ListShape {
  /// Throws BadRequest.
  static ListShape of(const Request& request);
  /// How many items to rank for it.
  [[nodiscard]] std::size_t depth() const;

  std::size_t length;
  std::size_t most_per_tag = 0;  ///< 0 for any number.
};

struct Listed {
  std::string_view id;
  Index item;   ///< kUnknown for one that has had no event.
  float score;  ///< For such an item, that of the entry before it.
};

/// Sets `list` to the first of `ranked` that fit `shape`. Tagged items that have had no event fill a list
/// that is short, and the one most like `subject` and its first entries takes the last place of one list in
/// eight.
void make_list(std::span<const Scored> ranked, const ListFilter& filter, ListShape shape,
               std::vector<Listed>& list, Catalogue::Tags subject = {});

}  // namespace freshet::catalogue
