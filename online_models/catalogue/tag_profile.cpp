#include "online_models/catalogue/tag_profile.hpp"

namespace freshet::catalogue {

void TagProfile::add(Catalogue::Tags tags, float weight) {
  std::array<float, Catalogue::kMostTags + 1> rarities;
  float squares = 0;
  for (std::size_t i = 0; i < tags.size(); ++i) {
    rarities[i] = std::log(static_cast<float>(catalogue_.size() + 1) /
                           static_cast<float>(catalogue_.count_tagged(tags[i].tag)));
    squares += rarities[i] * rarities[i];
  }
  for (std::size_t i = 0; i < tags.size(); ++i) {
    std::uint8_t& number = cells_[cell_of(tags[i].tag)];
    if (number == 0) {
      if (size_ == kMostTags) continue;
      number = static_cast<std::uint8_t>(++size_);
      tags_[number] = tags[i].tag;
    }
    products_[number] += weight * rarities[i] / std::sqrt(squares + 1e-12F);
  }
}

std::vector<TagProfile::Weighted> TagProfile::heaviest(std::size_t count) const {
  std::vector<Weighted> all(size_);
  for (std::size_t i = 0; i < size_; ++i) all[i] = {tags_[i + 1], products_[i + 1]};
  count = std::min(count, size_);
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(count), std::greater(),
                            [](Weighted own) { return std::pair(own.weight, own.tag); });
  all.resize(count);
  return all;
}

}  // namespace freshet::catalogue
