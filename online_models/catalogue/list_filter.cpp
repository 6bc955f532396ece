#include "online_models/catalogue/list_filter.hpp"

#include <fmt/format.h>

namespace freshet::catalogue {
namespace {

constexpr std::size_t kMostExcluded = 10'000;

std::vector<std::string> bounded_texts(const Request& request, std::string_view name, std::size_t most) {
  auto texts = request.texts(name);
  if (texts.size() > most) throw BadRequest(fmt::format("'{}' takes at most {} values", name, most));
  return texts;
}

}  // namespace

std::vector<Parameter> with_filter_parameters(std::vector<Parameter> own) {
  own.push_back({"tag", Parameter::Type::texts, "Only items that have every one of these tags."});
  own.push_back({"exclude", Parameter::Type::texts, "Items to leave out."});
  return own;
}

ListFilter::ListFilter(const Catalogue& catalogue, const IdTable& items, const Request& request)
    : ListFilter(catalogue, items) {
  for (const std::string& name : bounded_texts(request, "tag", Catalogue::kMostTags)) {
    const auto tag = catalogue.find_tag(name);
    if (tag) tags_.push_back(*tag);
    has_unknown_tag_ |= !tag;
  }
  std::ranges::sort(tags_, {}, [&](Index tag) { return catalogue.count_tagged(tag); });
  for (std::string& id : bounded_texts(request, "exclude", kMostExcluded)) {
    if (const auto item = items.find(id)) {
      excluded_.push_back(*item);
    } else {
      excluded_unseen_.push_back(std::move(id));
    }
  }
  std::ranges::sort(excluded_);
  std::ranges::sort(excluded_unseen_);
  narrowed_ = has_unknown_tag_ || !tags_.empty() || !excluded_.empty();
}

void ListFilter::exclude(Index item) {
  excluded_.insert(std::ranges::upper_bound(excluded_, item), item);
  narrowed_ = true;
}

void ListFilter::exclude(std::string id) {
  if (const auto item = items_.find(id)) return exclude(*item);
  const auto place = std::ranges::upper_bound(excluded_unseen_, id);
  excluded_unseen_.insert(place, std::move(id));
}

void ListFilter::exclude_if(std::function<bool(Index)> test) {
  exclusions_.push_back(std::move(test));
  narrowed_ = true;
}

bool ListFilter::passes_request(Index item) const {
  return !has_unknown_tag_ && !std::ranges::binary_search(excluded_, item) &&
         std::ranges::all_of(tags_, [&](Index tag) { return catalogue_.has_tag(item, tag); }) &&
         std::ranges::none_of(exclusions_, [item](const auto& excludes) { return excludes(item); });
}

bool ListFilter::allows(std::string_view id) const {
  if (const auto item = items_.find(id)) return allows(*item);
  return !has_unknown_tag_ && !catalogue_.hidden(id) && !std::ranges::binary_search(excluded_unseen_, id) &&
         std::ranges::all_of(tags_, [&](Index tag) { return catalogue_.has_tag(id, tag); });
}

std::size_t ListFilter::candidate_count() const {
  if (has_unknown_tag_) return 0;
  return tags_.empty() ? items_.end() : catalogue_.count_tagged(tags_.front());
}

}  // namespace freshet::catalogue
