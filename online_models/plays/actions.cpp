#include "online_models/plays/actions.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/core/settings_reader.hpp"

namespace freshet::plays {
namespace {

using Sort = Action::Sort;

constexpr double kMostWeight = 7;
constexpr std::string_view kSeparators = " _-.";

struct UsualAction {
  Action action;
  std::vector<std::string> names;
};

std::vector<UsualAction> usual_actions() {
  return {
      {{Sort::play, 1},
       {"play", "played", "listen", "stream", "watch", "read", "view", "viewed", "pv", "pageview", "viewitem",
        "productview", "productviewed", "detail", "click", "clicked", "selectitem", "productclicked"}},
      {{Sort::approval, 2},
       {"like", "liked", "love", "thumbsup", "upvote", "fav", "favorite", "favourite", "save", "bookmark",
        "share", "wishlist", "addtowishlist", "productaddedtowishlist"}},
      {{Sort::play, 3},
       {"cart", "addtocart", "addedtocart", "addtobasket", "basket", "productadded", "begincheckout",
        "checkoutstarted", "checkout"}},
      {{Sort::purchase, 5},
       {"buy", "bought", "purchase", "purchased", "order", "ordered", "ordercompleted", "transaction"}},
      {{Sort::skip, 1},
       {"skip", "skipped", "removefromcart", "productremoved", "productremovedfromwishlist",
        "removefromwishlist", "unfavorite", "unfavourite", "unlike", "unliked", "cancel", "cancelled",
        "canceled"}},
      {{Sort::dislike, 2},
       {"dislike", "disliked", "thumbsdown", "downvote", "ban", "hide", "notinterested", "return", "returned",
        "refund", "refunded"}},
      {{Sort::ignored, 0}, {"impression", "viewitemlist", "pause", "paused", "resume", "resumed", "seek"}},
  };
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (kSeparators.find(letter) == std::string_view::npos)
      plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return plain;
}

/// A usual name keeps its meaning while its weight keeps its sign.
Action reweighed(Action usual, float weight) {
  if (weight == 0) return {Sort::ignored, 0};
  if (weight > 0) return {usual.refuses() || usual.sort == Sort::ignored ? Sort::play : usual.sort, weight};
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
  const auto named = [&](std::string_view words) {
    const auto found = actions_.find(plain_name(words));
    return found == actions_.end() ? std::nullopt : std::optional(found->second);
  };
  if (const auto action = named(name)) return action;
  // Tracking plans name an event by its object and a past participle, as in "Track Skipped" or
  // "trackSkipped".
  const std::size_t last_word = name.find_last_of(
      name.find_first_of(kSeparators) == std::string_view::npos ? "ABCDEFGHIJKLMNOPQRSTUVWXYZ" : kSeparators);
  if (last_word == std::string_view::npos || !plain_name(name).ends_with("ed")) return std::nullopt;
  return named(name.substr(last_word));
}

}  // namespace freshet::plays
