#include "online_models/catalogue/list_maker.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "online_models/catalogue/tag_profile.hpp"

namespace freshet::catalogue {
namespace {

constexpr std::int64_t kUsualLength = 10;

/// How many of a list's entries have each tag. A tag that the request asks for has no limit.
class TagCounts {
 public:
  TagCounts(const ListFilter& filter, std::size_t most) : filter_(filter), most_(most) {}

  bool admit(Catalogue::Tags tags) {
    if (most_ == 0) return true;
    for (const auto membership : tags) {
      if (counts_[membership.tag] == most_ && std::ranges::count(filter_.tags(), membership.tag) == 0)
        return false;
    }
    for (const auto membership : tags) ++counts_[membership.tag];
    return true;
  }

 private:
  const ListFilter& filter_;
  std::size_t most_;
  std::map<Index, std::size_t> counts_;
};

/// Allowed items that have had no event, those most like `subject` and the first entries of `list` first.
std::vector<Catalogue::Described> newcomers_like(Catalogue::Tags subject, std::span<const Listed> list,
                                                 const ListFilter& filter, std::size_t wanted,
                                                 Random& random) {
  constexpr std::size_t kEntries = 3;
  const Catalogue& catalogue = filter.catalogue();
  TagProfile profile(catalogue);
  profile.add(subject, kEntries);
  for (const Listed& entry : list.first(std::min(list.size(), kEntries)))
    profile.add(catalogue.tags_of(entry.item), 1);
  std::set<std::string_view> met;
  std::vector<std::pair<float, Catalogue::Described>> found;
  const auto consider = [&](const Catalogue::Described& other) {
    // Of equals, each gets its turn.
    constexpr float kJitter = 0.3F;
    if (other.is_new && filter.allows(other.id) && met.insert(other.id).second)
      found.emplace_back(profile.overlap(other.tags) * (1 + kJitter * static_cast<float>(random.uniform())),
                         other);
  };
  if (!filter.tags().empty()) sample_members(catalogue, filter.tags().front(), 4 * wanted, random, consider);
  profile.sample_kin(wanted, random, consider);
  std::ranges::stable_sort(found, std::greater(), [](const auto& pair) { return pair.first; });
  std::vector<Catalogue::Described> newcomers(found.size());
  std::ranges::transform(found, newcomers.begin(), [](const auto& pair) { return pair.second; });
  return newcomers;
}

}  // namespace

std::vector<Parameter> with_list_parameters(std::vector<Parameter> own) {
  own.push_back({"n", Parameter::Type::integer,
                 fmt::format("How many items: {} by default, at most {}.", kUsualLength, kLongestList)});
  own.push_back({"max_per_tag", Parameter::Type::integer, "At most so many items that share a tag."});
  return with_filter_parameters(std::move(own));
}

ListShape ListShape::of(const Request& request) {
  const bool is_limited = request.text("max_per_tag").has_value();
  return {static_cast<std::size_t>(request.integer("n", kUsualLength, 1, kLongestList)),
          is_limited ? static_cast<std::size_t>(request.integer("max_per_tag", 1, 1, kLongestList)) : 0};
}

std::size_t ListShape::depth() const {
  constexpr std::size_t kRankedPerPlace = 30;
  return most_per_tag == 0 ? length : std::min<std::size_t>(kRankedPerPlace * length, 2 * kLongestList);
}

void make_list(std::span<const Scored> ranked, const ListFilter& filter, ListShape shape,
               std::vector<Listed>& list, Catalogue::Tags subject) {
  constexpr std::uint32_t kListsPerNewcomer = 8;
  constexpr std::size_t kShortestToShare = 5;
  const Catalogue& catalogue = filter.catalogue();
  TagCounts counts(filter, shape.most_per_tag);
  list.clear();
  for (const auto [score, item] : ranked) {
    if (list.size() == shape.length) break;
    if (shape.most_per_tag == 0 || counts.admit(catalogue.tags_of(item)))
      list.push_back({filter.items().name(item), item, score});
  }
  if (!catalogue.has_tags()) return;

  // The same list has the same luck, so that asking again changes nothing.
  Random random(list.empty() ? 0
                             : std::uint64_t{list.front().item} << 32 |
                                   std::bit_cast<std::uint32_t>(list.back().score));
  const bool is_full = list.size() == shape.length;
  if (is_full && (shape.length < kShortestToShare || random.below(kListsPerNewcomer) != 0)) return;
  const float score = list.empty() ? 0 : list.back().score;
  for (const auto& newcomer : newcomers_like(subject, list, filter, shape.length - list.size(), random)) {
    if (!counts.admit(newcomer.tags)) continue;
    if (is_full) list.pop_back();
    list.push_back({newcomer.id, kUnknown, score});
    if (list.size() == shape.length) break;
  }
}

}  // namespace freshet::catalogue
