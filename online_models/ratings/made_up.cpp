#include "online_models/ratings/made_up.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "online_models/core/random.hpp"

namespace freshet::ratings {
namespace {

class MadeUpRatings {
 public:
  explicit MadeUpRatings(const Population& population)
      : seed_(Random(population.seed).next()),
        random_(seed_),
        users_(population.keys == 0 ? kUsualCount : population.keys),
        films_(population.items == 0 ? kUsualCount : population.items),
        ts_ms_(population.end_ms - static_cast<std::int64_t>(population.events) * kGapMs) {
    for (Sitting& sitting : sittings_) sitting = begin_sitting();
  }

  Event operator()() {
    Sitting& sitting = sittings_[random_.below(sittings_.size())];
    if (random_.below(kMeanSittingLength) == 0) sitting = begin_sitting();
    sitting.film = next_film(sitting);
    const double quality = Random(~seed_ + sitting.film).uniform() - 0.5;
    const double liking = kLikingByDistance[(sitting.film - sitting.genre) % kGenres];
    const double noise = random_.uniform() - random_.uniform();
    const double stars = 3.2 + 1.6 * quality + sitting.generosity + liking + 0.8 * noise;
    ts_ms_ += kGapMs;
    return {.key = name(user_id_, 'u', sitting.user),
            .item = name(film_id_, 'm', sitting.film),
            .value = std::clamp(std::rint(2 * stars) / 2, 1.0, 5.0),
            .ts_ms = ts_ms_,
            .now_ms = ts_ms_};
  }

 private:
  static constexpr std::uint32_t kUsualCount = 1000;
  static constexpr std::int64_t kGapMs = 1000;
  static constexpr std::uint32_t kMeanSittingLength = 6;
  /// A film's genre is its number modulo this. The genres lie on a circle.
  static constexpr std::uint32_t kGenres = 8;
  static constexpr std::array<double, kGenres> kLikingByDistance{0.8, 0.55, 0, -0.55, -0.8, -0.55, 0, 0.55};

  using IdBuffer = std::array<char, 12>;
  struct Sitting {
    std::uint32_t user;
    std::uint32_t genre;
    std::uint32_t film;
    double generosity;  // With this sitting's mood.
  };
  /// Draws k below `count` in proportion to 1 / (k + kHead): skewed, but with no one taking several percent.
  struct Popularity {
    static constexpr double kHead = 30;
    explicit Popularity(std::uint32_t how_many) : count(how_many), log_span(std::log1p(how_many / kHead)) {}
    std::uint32_t draw(Random& random) const {
      return std::min(count - 1,
                      static_cast<std::uint32_t>(kHead * (std::exp(random.uniform() * log_span) - 1)));
    }
    std::uint32_t count;
    double log_span;
  };

  static std::string_view name(IdBuffer& buffer, char letter, std::uint32_t number) {
    buffer[0] = letter;
    return {buffer.data(), std::to_chars(&buffer[1], buffer.data() + buffer.size(), number + 1).ptr};
  }

  Sitting begin_sitting() {
    const std::uint32_t user = users_.draw(random_);
    Random character(seed_ + user);
    const std::uint32_t genre = character.below(kGenres);
    const double generosity = 1.4 * (character.uniform() - 0.5) + 0.6 * (random_.uniform() - 0.5);
    return {user, genre, films_.draw(random_), generosity};
  }

  /// One time in four the last film's sequel, one in four a film of the user's genre, and otherwise any.
  std::uint32_t next_film(const Sitting& sitting) {
    const std::uint32_t choice = random_.below(4);
    const std::uint32_t any = films_.draw(random_);
    const std::uint32_t chosen = choice == 0 ? sitting.film + kGenres : any - any % kGenres + sitting.genre;
    return choice < 2 && chosen < films_.count ? chosen : any;
  }

  std::uint64_t seed_;
  Random random_;
  Popularity users_;
  Popularity films_;
  std::int64_t ts_ms_;
  std::array<Sitting, 16> sittings_{};
  IdBuffer user_id_{};
  IdBuffer film_id_{};
};

}  // namespace

EventGenerator make_up(const Population& population) { return MadeUpRatings(population); }

}  // namespace freshet::ratings
