#include <doctest/doctest.h>

#include "online_models/core/archive.hpp"
#include "online_models/core/lists.hpp"
#include "online_models/ratings/methods/parameters.hpp"

namespace freshet {
namespace {

// One struct as three releases have it: first grown, and then reordered.
struct First {
  std::uint32_t id;
  std::uint32_t count;
  FRESHET_LAYOUT(First, 0, 310637, id, count)
};

struct Grown {
  std::uint32_t id;
  std::uint32_t count;
  std::uint32_t twice;
  static Migration migration_from(std::uint32_t /*layout*/) {
    return Migration::of<First>([](const First& old) { return Grown{old.id, old.count, 2 * old.count}; });
  }
  FRESHET_LAYOUT(Grown, 1, 947157, id, count, twice)
};

struct Reordered {
  std::uint32_t twice;
  std::uint32_t count;
  std::uint32_t id;
  static Migration migration_from(std::uint32_t layout) {
    if (layout == 0) {
      return Migration::of<First>(
          [](const First& old) { return Reordered{2 * old.count, old.count, old.id}; });
    }
    return Migration::of<Grown>([](const Grown& old) { return Reordered{old.twice, old.count, old.id}; });
  }
  FRESHET_LAYOUT(Reordered, 2, 854286, id, count, twice)
};

template <class T>
T numbered(std::uint32_t number) {
  T value{};
  value.id = number;
  value.count = 7 * number;
  if constexpr (requires { value.twice; }) value.twice = 2 * value.count;
  return value;
}

/// Every way to store a struct.
template <class T>
struct Holder {
  static Holder filled(Index size) {
    Holder holder;
    holder.alone = numbered<T>(5);
    holder.rows.resize(size);
    for (Index i = 0; i < size; ++i) {
      holder.rows.write(i) = numbered<T>(i);
      (&holder.rows.write(i))[1] = numbered<T>(i + 1);
      holder.array[i % holder.array.size()] = numbered<T>(i);
      holder.vector.push_back(numbered<T>(i));
      for (Index k = 0; k < i % 5; ++k) holder.lists.push_back(i, numbered<T>(i + k));
    }
    return holder;
  }

  void transfer(Archive& archive) { archive(alone, between, array, vector, rows, lists); }

  T alone{};
  std::uint8_t between = 9;
  std::array<T, 400> array{};  // Gets a frame of its own once it has grown.
  std::vector<T> vector;
  Rows<T> rows{2};
  Lists<T> lists;
};

template <class Old, class New>
void check_migration() {
  constexpr Index kSize = 9000;  // Several pages.
  auto old = Holder<Old>::filled(kSize);
  Holder<New> loaded;
  load_from_string(loaded, save_to_string(old));
  auto expected = Holder<New>::filled(kSize);
  CHECK(loaded.lists.bytes() == expected.lists.bytes());
  for (Index list = 0; list < kSize; ++list) {
    REQUIRE(
        std::ranges::equal(std::as_bytes(loaded.lists.read(list)), std::as_bytes(expected.lists.read(list))));
  }
  loaded.lists = expected.lists;  // Where each list lies depends on how it grew.
  CHECK((save_to_string(loaded) == save_to_string(expected)));
}

template <class Table>
void check_head_and_tail() {
  ratings::Parameters<First, Table> old(1);
  old.reset(3);
  old.write(3) = numbered<First>(4);
  ratings::tail_of(old.write(3))[kPacketSize - 1] = 1.5F;
  ratings::Parameters<Reordered, Table> loaded(1);
  load_from_string(loaded, save_to_string(old));
  CHECK(loaded.read(3).id == 4);
  CHECK(loaded.read(3).twice == 56);
  CHECK(ratings::tail_of(loaded.read(3))[kPacketSize - 1] == 1.5F);
}

template <class Old, class New>
void check_too_new(New saved, Old loading) {
  CHECK_THROWS_WITH_AS(load_from_string(loading, save_to_string(saved)),
                       "the layout of 'Grown' has version 2, from a newer release; this one reads up to 1",
                       NewerState);
}

/// A section that held seconds in version 1, and holds milliseconds since.
struct Timer {
  std::uint32_t version;
  std::int64_t time = 0;

  void transfer(Archive& archive) {
    if (archive.section("timer", version, {.oldest = 1}) < version) return migrate_from_1(archive);
    archive(time);
  }
  void migrate_from_1(Archive& archive) {
    archive(time);
    time *= 1000;
  }
};

struct TimerWithoutMigration {
  static void transfer(Archive& archive) { archive.section("timer", 2); }
};

struct Floats {
  float id;
  float count;
  FRESHET_FIELDS(Floats, id, count)
};
struct Swapped {
  std::uint32_t count;
  std::uint32_t id;
  FRESHET_FIELDS(Swapped, id, count)
};
struct ListedBackwards {
  std::uint32_t id;
  std::uint32_t count;
  FRESHET_FIELDS(ListedBackwards, count, id)
};
template <class Inner>
struct Outer {
  std::array<Inner, 2> inner;
  FRESHET_FIELDS(Outer, inner)
};

}  // namespace

TEST_CASE("a fingerprint changes with the fields' order, types and number, at any depth") {
  using layout::hash_type;
  CHECK(hash_type<First>() == hash_type<ListedBackwards>());
  CHECK(hash_type<First>() != hash_type<Swapped>());
  CHECK(hash_type<First>() != hash_type<Floats>());
  CHECK(hash_type<First>() != hash_type<Grown>());
  CHECK(hash_type<Outer<First>>() != hash_type<Outer<Swapped>>());
}

TEST_CASE("structs of older layouts are migrated wherever they are stored") {
  check_migration<First, Grown>();
  check_migration<Grown, Reordered>();
  check_migration<First, Reordered>();
  check_migration<Reordered, Reordered>();
}

TEST_CASE("migrating the head of a row keeps its tail") {
  check_head_and_tail<ratings::DirectRows>();
  check_head_and_tail<ratings::PackedRows>();
}

TEST_CASE("a newer layout is refused as newer, with both numbers") {
  static_assert(!std::is_base_of_v<DamagedState, NewerState>);
  check_too_new(Reordered{}, Grown{});
  check_too_new(std::vector<Reordered>(1), std::vector<Grown>());
  check_too_new(Rows<Reordered>(), Rows<Grown>());
  check_too_new(Lists<Reordered>(), Lists<Grown>());
  Holder<Grown> grown;
  Holder<First> first;
  CHECK_THROWS_AS(load_from_string(first, save_to_string(grown)), NewerState);
}

TEST_CASE("damage is never taken for another layout") {
  const auto check = [](auto saved) {
    const std::string bytes = save_to_string(saved);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      std::string changed = bytes;
      changed[at] ^= 3;
      Holder<Grown> loaded;
      REQUIRE_THROWS_AS(load_from_string(loaded, changed), DamagedState);
    }
  };
  check(Holder<First>::filled(3));
  check(Holder<Grown>::filled(3));

  Rows<First> wide(3);
  Rows<Grown> narrow(2);
  CHECK_THROWS_AS(load_from_string(narrow, save_to_string(wide)), DamagedState);
}

TEST_CASE("an older section is migrated, never loaded silently, and a newer one is refused") {
  Timer first{.version = 1, .time = 4};
  Timer second{.version = 2};
  load_from_string(second, save_to_string(first));
  CHECK(second.time == 4000);
  load_from_string(second, save_to_string(second));
  CHECK(second.time == 4000);

  TimerWithoutMigration careless;
  CHECK_THROWS_AS(load_from_string(careless, save_to_string(first)), std::logic_error);
  CHECK_THROWS_WITH_AS(load_from_string(first, save_to_string(second)),
                       "the section 'timer' has version 2, from a newer release; this one reads up to 1",
                       NewerState);
}

}  // namespace freshet
