#include "online_models/plays/made_up.hpp"

#include <fmt/compile.h>

#include <array>

#include "online_models/core/random.hpp"

namespace freshet::plays {
namespace {

class Audience {
 public:
  explicit Audience(const Population& population)
      : seed_(population.seed),
        random_(population.seed),
        songs_(population.items > 0 ? population.items : kUsualSongs),
        last_songs_(population.keys > 0 ? population.keys : kUsualListeners, kNoSong),
        ts_ms_(population.end_ms - static_cast<std::int64_t>(population.events) * kGapMs) {}

  Event operator()() {
    const auto listeners = static_cast<std::uint32_t>(last_songs_.size());
    const bool is_regular = random_.uniform() < kRegularsShare;
    const std::uint32_t listener = is_regular ? random_.skewed(listeners) : random_.below(listeners);
    const std::uint32_t song = last_songs_[listener] = choose(listener);
    ts_ms_ += kGapMs;
    return {.key = {key_.data(), fmt::format_to(key_.data(), FMT_COMPILE("listener-{}"), listener + 1)},
            .item = {item_.data(), fmt::format_to(item_.data(), FMT_COMPILE("song-{}"), song + 1)},
            .ts_ms = ts_ms_,
            .now_ms = ts_ms_};
  }

 private:
  static constexpr std::uint32_t kUsualListeners = 300;
  static constexpr std::uint32_t kUsualSongs = 1000;
  static constexpr std::uint32_t kSongsPerGenre = 40;
  static constexpr std::uint32_t kFavourites = 5;
  static constexpr std::uint32_t kNoSong = UINT32_MAX;
  static constexpr std::int64_t kGapMs = 1000;
  static constexpr double kRegularsShare = 0.25;
  static constexpr double kAlbumShare = 0.3;
  static constexpr double kGenreShare = 0.25;
  static constexpr double kFavouriteShare = 0.35;

  std::uint32_t choose(std::uint32_t listener) {
    const std::uint32_t last = last_songs_[listener];
    const double urge = random_.uniform();
    if (last == kNoSong) return urge < kFavouriteShare ? favourite(listener) : random_.skewed(songs_);
    if (urge < kAlbumShare) return (last + 1) % songs_;
    if (urge < kAlbumShare + kGenreShare) return in_genre_of(last, random_.skewed(kSongsPerGenre));
    return urge < kAlbumShare + kGenreShare + kFavouriteShare ? favourite(listener) : random_.skewed(songs_);
  }

  /// A listener's taste is a function of their number, so it takes no memory.
  std::uint32_t favourite(std::uint32_t listener) {
    Random taste(Random(seed_).next() + listener);
    const std::uint32_t home = taste.below(songs_);
    return in_genre_of(home, Random(taste.next() + random_.below(kFavourites)).below(kSongsPerGenre));
  }

  [[nodiscard]] std::uint32_t in_genre_of(std::uint32_t song, std::uint32_t position) const {
    return (song - song % kSongsPerGenre + position) % songs_;
  }

  std::uint64_t seed_;
  Random random_;
  std::uint32_t songs_;
  std::vector<std::uint32_t> last_songs_;
  std::int64_t ts_ms_;
  std::array<char, 24> key_{};
  std::array<char, 24> item_{};
};

}  // namespace

EventGenerator make_up(const Population& population) { return Audience(population); }

}  // namespace freshet::plays
