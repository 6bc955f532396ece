#include "online_models/catalogue/pages.hpp"
#include "online_models/plays/queries/asking.hpp"
#include "online_models/plays/queries/queries.hpp"
#include "online_models/sequence/similarity.hpp"

namespace freshet::plays {
namespace {

catalogue::ItemSpace song_space(const Model& base) {
  const PlaysModel& model = plays_of(base);
  return sequence::space_of(model.sequence(), model.songs(), model.catalogue());
}

Json song_vectors(const Model& model, const Request& request) {
  const catalogue::ItemSpace space = song_space(model);
  return catalogue::page_of("items", space.items, request, [&](Index song) {
    Json entry = space.catalogue.describe(space.items.name(song));
    entry["vector"] = catalogue::vector_json(space.vector_of(song));
    return entry;
  });
}

Json listener_vectors(const Model& model, const Request& request) {
  return catalogue::page_of("users", model.keys(), request, [&](Index listener) {
    return Json{{"user", model.keys().name(listener)},
                {"vector", taste_of(plays_of(model).sequence(), listener)}};
  });
}

Json listeners_lists(const Model& base, const Request& request) {
  const PlaysModel& model = plays_of(base);
  const catalogue::ListFilter filter(model.catalogue(), model.songs(), request);
  const auto shape = catalogue::ListShape::of(request);
  const bool excludes_bought = request.flag("exclude_bought", false);
  return catalogue::page_of("users", model.keys(), request, [&](Index listener) {
    Asking asking{model, model.listening_of(listener), filter};
    model.leave_out_own(listener, excludes_bought, asking.filter);
    Json list = asking.recommend(shape);
    list["user"] = model.keys().name(listener);
    return list;
  });
}

}  // namespace

std::vector<QuerySpec> catalogue_queries() {
  std::vector<QuerySpec> all{catalogue::similar_query<song_space>("song-1"),
                             catalogue::map_query<song_space>()};
  std::ranges::move(catalogue::description_queries<song_space>("song-1"), std::back_inserter(all));
  std::ranges::move(
      catalogue::export_queries({song_vectors, listener_vectors, listeners_lists,
                                 catalogue::with_list_parameters({exclude_bought_parameter()})}),
      std::back_inserter(all));
  return all;
}

}  // namespace freshet::plays
