#pragma once

#include "online_models/catalogue/item_space.hpp"
#include "online_models/sequence/sequence_model.hpp"

namespace freshet::sequence {

/// The model's items, which are alike as far as the same listeners choose them. `items` are their ids.
catalogue::ItemSpace space_of(const SequenceModel& model, const IdTable& items,
                              const catalogue::Catalogue& catalogue);

/// The item that the listener has liked which speaks most for `entry`, if any does.
std::optional<Index> reason_for(const SequenceModel& model, const Context& context,
                                const catalogue::Catalogue& catalogue, const catalogue::Listed& entry);

/// Where a listener's taste lies among the items' vectors. Null if they like nothing.
Json taste_of(const SequenceModel& model, Index listener);

/// Adds `because` to a list's entry, and the item's title if it has one.
void add_reason(Json& entry, std::string_view because, const catalogue::Catalogue& catalogue);

}  // namespace freshet::sequence
