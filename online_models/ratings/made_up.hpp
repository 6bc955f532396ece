#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::ratings {

/// Users u1, u2... rate films m1, m2... from 1 to 5 in halves, the low numbers most often. A rating adds the
/// film's quality, the user's generosity, their mood in that sitting, and their liking for its genre.
EventGenerator make_up(const Population& population);

}  // namespace freshet::ratings
