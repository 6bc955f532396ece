#include "online_models/ratings/kind.hpp"

#include "online_models/ratings/made_up.hpp"
#include "online_models/ratings/queries.hpp"
#include "online_models/ratings/rating_model.hpp"

namespace freshet::ratings {
namespace {

std::unique_ptr<Model> create(SettingsReader& reader) {
  Settings settings = read_settings(reader);
  auto method = read_method(reader, settings.factors);
  return std::make_unique<RatingModel>(State(std::move(settings), std::move(method)));
}

}  // namespace

const Kind& kind() {
  static const FieldShape item{
      "item", {"itemid",   "movieid", "movie",  "productid",  "product", "filmid",     "film",    "bookid",
               "book",     "isbn",    "asin",   "parentasin", "sku",     "businessid", "animeid", "gameid",
               "recipeid", "trackid", "songid", "contentid",  "iid",     "title"}};
  static const Kind ratings{
      .name = "rating",
      .default_model = "ratings",
      .methods = method_names(),
      .revisions = {{"kalman", 2}, {"sgd", 2}, {"temporal", 2}},
      .fields = {.key = {"user",
                         {"userid", "uid", "username", "customerid", "customer", "reviewerid", "reviewer",
                          "memberid", "accountid", "visitorid", "anonymousid"}},
                 .item = item,
                 .value = {"rating",
                           {"ratings", "stars", "starrating", "score", "overall", "bookrating", "rate",
                            "value"}},
                 .extras = {{"withdrawn", ExtraType::flag, {"iswithdrawn", "retracted", "isdeleted"}}},
                 .withdrawal = "withdrawn"},
      .create = create,
      .queries = queries(),
      .commands = catalogue::item_commands(),
      .descriptions = catalogue::item_shape(item),
      .make_up = make_up,
  };
  return ratings;
}

}  // namespace freshet::ratings
