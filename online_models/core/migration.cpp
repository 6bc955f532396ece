#include "online_models/core/migration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "online_models/core/archive.hpp"

namespace freshet {

std::size_t Migration::old_size(std::size_t bytes) const {
  return has_tail_ ? bytes - new_bytes_ + old_bytes_ : bytes / new_bytes_ * old_bytes_;
}

std::size_t Migration::new_size(std::size_t old_bytes) const {
  Archive::require(has_tail_ ? old_bytes >= old_bytes_ : old_bytes % old_bytes_ == 0,
                   "a list's size does not fit its layout");
  return has_tail_ ? old_bytes - old_bytes_ + new_bytes_ : old_bytes / old_bytes_ * new_bytes_;
}

void Migration::apply(std::span<const std::byte> from, std::span<std::byte> to) const {
  const std::size_t count = has_tail_ ? 1 : from.size() / old_bytes_;
  for (std::size_t i = 0; i < count; ++i) convert_(&from[i * old_bytes_], &to[i * new_bytes_]);
  std::ranges::copy(from.subspan(count * old_bytes_), to.subspan(count * new_bytes_).begin());
}

Migration Layout::migration(std::uint32_t stored) const {
  if (stored > number) throw NewerState(fmt::format("the layout of '{}'", name), stored, number);
  Migration result = migration_from(stored);
  result.has_tail_ = has_tail;
  return result;
}

}  // namespace freshet
