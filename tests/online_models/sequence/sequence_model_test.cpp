#include "online_models/sequence/sequence_model.hpp"

#include <doctest/doctest.h>

#include <set>

#include "online_models/core/archive.hpp"

namespace freshet::sequence {
namespace {

/// Twenty listeners who mostly step on by one through `catalogue` items.
SequenceModel walked(Index catalogue, const Settings& settings = {}) {
  SequenceModel model(settings);
  Random random(5);
  std::array<Index, 20> places{};
  for (int play = 0; play < 6000; ++play) {
    const Index listener = random.below(places.size());
    places[listener] = random.uniform() < 0.7 ? (places[listener] + 1) % catalogue : random.below(catalogue);
    model.learn(listener, {places[listener], play});
  }
  return model;
}

Context following(const SequenceModel& model, Index item) {
  Context context;
  model.extend(context, item);
  return context;
}

std::set<Index> candidates_of(const SequenceModel& model, const Context& context,
                              const Guidance& guidance = {}) {
  Ranking ranking;
  model.rank(context, guidance, ranking);
  std::set<Index> items;
  for (std::size_t place = 0; place < ranking.size(); ++place)
    REQUIRE(items.insert(ranking.item(place)).second);
  return items;
}

}  // namespace

TEST_CASE("probabilities sum to one over the catalogue, whatever its size and holes") {
  for (const bool reranked : {true, false}) {
    for (const Index catalogue : {2, 30, 500}) {
      SequenceModel model = walked(catalogue, {.reranked = reranked});
      model.forget_item(1);
      for (const Context& context : {Context{}, model.context_of(3), following(model, 0)}) {
        std::vector<float> log_probabilities;
        model.log_probabilities(context, {}, log_probabilities);
        double total = 0;
        for (const float value : log_probabilities) total += std::exp(value);
        CHECK(total == doctest::Approx(1).epsilon(1e-5));
        CHECK(std::exp(log_probabilities[1]) == 0);
      }
    }
  }
}

TEST_CASE("with one item of context and no popularity, the embedding is the published model") {
  constexpr Index kCatalogue = 30;
  const SequenceModel model =
      walked(kCatalogue, {.reranked = false, .context = 1, .coupling = 0, .popularity = false});
  const Context context = model.context_of(0);
  std::vector<double> masses;
  double total = 0;
  for (Index item = 0; item < kCatalogue; ++item) {
    double squared = 0;
    for (int axis = 0; axis < kMostDimensions; ++axis)
      squared += std::pow(
          model.embedding().entry(item)[axis] - model.embedding().exit(context.latest[0].index)[axis], 2);
    total += masses.emplace_back(std::exp(-squared));
  }
  std::vector<float> log_probabilities;
  model.log_probabilities(context, {}, log_probabilities);
  for (Index item = 0; item < kCatalogue; ++item)
    CHECK(log_probabilities[item] == doctest::Approx(std::log(masses[item] / total)).epsilon(1e-4));
  CHECK(std::ranges::max_element(masses) - masses.begin() == (context.latest[0].index + 1) % kCatalogue);
}

TEST_CASE("the likeliest candidates are those of a full sort") {
  const SequenceModel model = walked(500);
  for (Index listener = 0; listener < 20; ++listener) {
    Ranking ranking;
    model.rank(model.context_of(listener), {}, ranking);
    std::vector<float> sorted(ranking.size());
    for (std::size_t place = 0; place < sorted.size(); ++place)
      sorted[place] = ranking.log_probability(place);
    std::ranges::sort(sorted, std::greater());
    for (const std::size_t count : {0, 1, 10, 16, 50, 1000}) {
      TopK best;
      ranking.likeliest(count, best);
      CHECK(std::ranges::equal(best.best(), std::span(sorted).first(std::min(count, sorted.size())), {},
                               &Scored::score));
    }
  }
}

TEST_CASE("what is learned does not depend on where the model lies in memory") {
  struct alignas(64) Shifted {
    std::array<char, 16> gap;
    SequenceModel model;
  };
  alignas(64) SequenceModel aligned;
  Shifted shifted{{}, SequenceModel()};
  Random random(1);
  for (int play = 0; play < 500; ++play) {
    const Index item = random.skewed(200);
    for (SequenceModel* model : {&aligned, &shifted.model}) model->learn(play % 3, {item, play});
  }
  CHECK((save_to_string(aligned) == save_to_string(shifted.model)));
}

TEST_CASE("an index that is reused inherits nothing") {
  SequenceModel model = walked(500);
  const Index reused = 301;
  for (const Index item : {299, 300, 301, 302}) model.learn(0, {item, 9000});
  REQUIRE(candidates_of(model, following(model, 300)).contains(reused));
  model.forget_item(reused);
  CHECK(!candidates_of(model, following(model, 300)).contains(reused));

  for (const Index item : {Index{10}, reused}) model.learn(25, {item, 9000});
  CHECK(model.context_of(0).length == 1);
  CHECK(model.successors(following(model, reused)).size() == 0);
  for (const Index neighbour : {299, 300, 302})
    CHECK(!candidates_of(model, following(model, neighbour)).contains(reused));
}

TEST_CASE("a listener's marks do not pass to the next holder of the index") {
  SequenceModel reusing = walked(500);
  for (const Index item : {7, 400, 7}) reusing.learn(0, {item, 9000});
  reusing.forget_listener(0);
  CHECK(reusing.context_of(0).at_start());
  SequenceModel fresh = reusing;
  reusing.learn(0, {7, 1});
  fresh.learn(99, {7, 1});
  std::vector<float> by_reusing;
  std::vector<float> by_fresh;
  reusing.log_probabilities(reusing.context_of(0), {}, by_reusing);
  fresh.log_probabilities(fresh.context_of(99), {}, by_fresh);
  CHECK(by_reusing == by_fresh);
}

TEST_CASE("a late play teaches no transition, either way") {
  SequenceModel model;
  model.learn(0, {0, 100});
  model.learn(0, {1, 300});
  const Embedding::Point exit_before = model.embedding().exit(1);
  model.learn(0, {2, 200});
  CHECK(model.successors(following(model, 1)).size() == 0);
  CHECK(model.embedding().exit(1) == exit_before);
  CHECK(model.items().facts(2).recent_plays == 1);
  model.learn(0, {3, 300});
  CHECK(model.successors(following(model, 2)).size() == 0);
  CHECK(model.successors(following(model, 1)).item(0).index == 3);
}

TEST_CASE("guidance removes candidates and adds others") {
  const SequenceModel model = walked(500);
  std::vector<Scored> suggestions{{1, 9999}};
  for (Index item = 400; item < 500; ++item) suggestions.push_back({item % 3 == 0 ? INFINITY : 0, item});
  const auto found =
      candidates_of(model, model.context_of(0), {[](Index item) { return item % 2 == 0; }, suggestions});
  CHECK(std::ranges::all_of(found, [](Index item) { return item % 2 == 0; }));
  for (Index item = 400; item < 460; item += 2) CHECK(found.contains(item));
  CHECK(candidates_of(model, model.context_of(0), {[](Index) { return false; }, suggestions}).empty());
}

TEST_CASE("the worth of a suggestion's score is learned") {
  SequenceModel model = walked(500);
  Random random(8);
  int hits = 0;
  for (int play = 0; play < 1000; ++play) {
    const std::array<Scored, 2> suggestions{{{1, random.below(500)}, {-1, random.below(500)}}};
    Ranking ranking;
    TopK best;
    model.rank(model.context_of(0), {nullptr, suggestions}, ranking);
    ranking.likeliest(1, best);
    hits += best.best()[0].index == suggestions[0].index ? 1 : 0;
    model.learn(0, {suggestions[0].index, 9000}, {nullptr, suggestions});
  }
  CHECK(hits > 900);
}

}  // namespace freshet::sequence
