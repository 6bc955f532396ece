#pragma once

#include "online_models/core/archive.hpp"
#include "online_models/core/lists.hpp"

namespace freshet::ratings {

/// Format 1 held an index of the items' factors, which nothing reads now.
inline void pass_over_vector_cells(Archive& archive) {
  Lists<float> cells;
  std::array<Index, 1024> sizes{};
  Rows<std::array<Index, 2>> places;
  archive(cells, sizes, places);
}

}  // namespace freshet::ratings
