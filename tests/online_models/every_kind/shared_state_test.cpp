#include "online_models/kinds.hpp"
#include "tests/support/models.hpp"

namespace freshet {
namespace {

void check_sharing(const Kind& kind, const Json& settings, const Json& changes) {
  INFO(kind.name, " ", settings.dump(), " ", changes.dump());
  Json changed = settings;
  changed.update(changes);
  const auto events = testing::made_up(kind, {.seed = 2, .events = 2000});
  const auto earlier = std::span(events).first(1000);
  const auto later = std::span(events).subspan(1000);
  const auto original = kind.make(settings);
  testing::learn_all(*original, earlier);
  const std::string saved = save_to_string(*original);

  const auto loaded = kind.make(changed);
  load_from_string(*loaded, saved);
  const auto sharing = kind.make(changed);
  share_state(*original, *sharing);
  CHECK((save_to_string(*sharing) == save_to_string(*loaded)));
  for (std::uint32_t slice = 0; slice < 3; ++slice) {
    CHECK(digest_of(*sharing, slice, 3) == digest_of(*loaded, slice, 3));
  }

  const auto idle = kind.make(changed);
  share_state(*original, *idle);
  const std::string when_shared = save_to_string(*idle);
  CHECK((testing::learn_all(*sharing, later) == testing::learn_all(*loaded, later)));
  CHECK((save_to_string(*sharing) == save_to_string(*loaded)));
  CHECK((save_to_string(*original) == saved));
  testing::learn_all(*original, later);
  CHECK((save_to_string(*idle) == when_shared));
  CHECK(digest_of(*idle, 0, 1) != digest_of(*sharing, 0, 1));
}

/// Where each page lies, and how much of it counts.
std::vector<std::span<std::byte>> pages_of(Model& model) {
  std::vector<std::span<std::byte>> pages;
  Archive archive([](std::string_view) {},
                  [&](const Page& page, std::size_t used) { pages.emplace_back(page.get(), used); });
  model.transfer(archive);
  return pages;
}

std::unique_ptr<Model> trained(const Kind& kind) {
  auto model = kind.make({});
  testing::learn_all(*model, testing::made_up(kind, {.seed = 2, .events = 2000}));
  return model;
}

}  // namespace

TEST_CASE("sharing state equals saving and loading it, and the two models then go their own ways") {
  for (const Kind* kind : all_kinds()) {
    const Json changes = {{kind->name == "traffic" ? "publish_steps" : "publish_top", 3}};
    for (const std::string& method : kind->methods) check_sharing(*kind, {{"method", method}}, changes);
  }
  check_sharing(*find_kind("rating"), {{"lists", "sequence"}}, {{"lists", "trending"}});
  check_sharing(*find_kind("rating"), {{"lists", "trending"}}, {{"lists", "sequence"}});
  check_sharing(*find_kind("traffic"), {{"aggregate", "mean"}, {"step", "1h"}}, {{"grace", "1s"}});
}

TEST_CASE("sharing state copies no page") {
  for (const Kind* kind : all_kinds()) {
    const auto original = trained(*kind);
    const auto sharing = kind->make({});
    share_state(*original, *sharing);
    CHECK(std::ranges::equal(pages_of(*original), pages_of(*sharing),
                             [](auto one, auto other) { return one.data() == other.data(); }));
  }
}

TEST_CASE("a changed byte in a page changes exactly the digests that cover it") {
  constexpr std::uint32_t kSlices = 3;
  for (const Kind* kind : all_kinds()) {
    const auto model = trained(*kind);
    const std::uint64_t whole = digest_of(*model, 0, 1);
    std::array<std::uint64_t, kSlices> parts{};
    for (std::uint32_t slice = 0; slice < kSlices; ++slice) parts[slice] = digest_of(*model, slice, kSlices);

    const auto pages = pages_of(*model);
    REQUIRE(pages.size() > kSlices);
    for (std::size_t number = 0; number < pages.size(); ++number) {
      pages[number].back() ^= std::byte{1};
      CHECK(digest_of(*model, 0, 1) != whole);
      for (std::uint32_t slice = 0; slice < kSlices; ++slice) {
        CHECK((digest_of(*model, slice, kSlices) != parts[slice]) == (number % kSlices == slice));
      }
      pages[number].back() ^= std::byte{1};
    }

    model->reset_report();  // The scores lie outside the pages.
    for (std::uint32_t slice = 0; slice < kSlices; ++slice) {
      CHECK(digest_of(*model, slice, kSlices) != parts[slice]);
    }
  }
}

}  // namespace freshet
