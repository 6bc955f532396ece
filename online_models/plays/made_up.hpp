#pragma once

#include "online_models/core/kind.hpp"

namespace freshet::plays {

/// Plays by "listener-1", "listener-2"... of "song-1", "song-2"... Listeners follow albums, wander within
/// a genre, return to their own favourites, and now and then play a hit.
EventGenerator make_up(const Population& population);

}  // namespace freshet::plays
