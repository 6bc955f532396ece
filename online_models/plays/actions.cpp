#include "online_models/plays/actions.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"

namespace freshet::plays {
namespace {

using Sort = Action::Sort;

constexpr double kMostWeight = 7;

struct UsualAction {
  Action action;
  std::vector<std::string> names;
};

std::vector<UsualAction> usual_actions() {
  return {
      {{Sort::play, 1},
       {"play", "played", "listen", "stream", "watch", "read", "view", "viewed", "pv", "pageview", "viewitem",
        "productview", "productviewed", "detail", "click", "clicked", "selectitem", "productclicked"}},
      {{Sort::play, 2},
       {"like", "liked", "love", "thumbsup", "upvote", "fav", "favorite", "favourite", "save", "bookmark",
        "share", "wishlist", "addtowishlist", "productaddedtowishlist"}},
      {{Sort::play, 3},
       {"cart", "addtocart", "addedtocart", "addtobasket", "basket", "productadded", "begincheckout",
        "checkout"}},
      {{Sort::purchase, 5},
       {"buy", "bought", "purchase", "purchased", "order", "ordered", "ordercompleted", "transaction"}},
      {{Sort::skip, 1}, {"skip", "skipped", "removefromcart", "productremoved", "unlike", "unliked"}},
      {{Sort::dislike, 2},
       {"dislike", "disliked", "thumbsdown", "downvote", "ban", "hide", "notinterested", "return", "returned",
        "refund"}},
      {{Sort::ignored, 0}, {"impression", "viewitemlist", "pause", "resume", "seek"}},
  };
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (std::string_view(" _-.").find(letter) == std::string_view::npos)
      plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return plain;
}

/// A usual name keeps its meaning while its weight keeps its sign.
Action reweighed(Action usual, float weight) {
  if (weight == 0) return {Sort::ignored, 0};
  if (weight > 0) return {usual.sort == Sort::purchase ? Sort::purchase : Sort::play, weight};
  return {usual.refuses() ? usual.sort : weight >= -1 ? Sort::skip : Sort::dislike, -weight};
}

}  // namespace

ActionNames::ActionNames(SettingsReader& reader) {
  for (const auto& [action, names] : usual_actions()) {
    for (const std::string& name : names) actions_[name] = action;
  }
  const Json& weights = reader.any("actions");
  if (weights.is_null()) return;
  const auto is_weight = [](const Json& weight) {
    return weight.is_number() && std::abs(weight.get<double>()) <= kMostWeight;
  };
  if (!weights.is_object() || !std::all_of(weights.begin(), weights.end(), is_weight)) {
    reader.fail(
        "actions",
        fmt::format(R"(must give each name a weight from -{0} to {0}, such as {{"buy": 5, "return": -2}})",
                    kMostWeight));
  }
  for (const auto& [name, weight] : weights.items()) {
    Action& action = actions_[plain_name(name)];
    action = reweighed(action, weight.get<float>());
  }
}

std::optional<Action> ActionNames::find(std::string_view name) const {
  const std::string plain = plain_name(name);
  // Tracking plans name an event by its object and a past participle, as in "Track Skipped".
  const std::size_t starts = plain.ends_with("ed") ? plain.size() : 1;
  for (std::size_t start = 0; start < starts; ++start) {
    if (const auto found = actions_.find(std::string_view(plain).substr(start)); found != actions_.end())
      return found->second;
  }
  return std::nullopt;
}

}  // namespace freshet::plays
