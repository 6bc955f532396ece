#pragma once

#include "online_models/core/id_table.hpp"
#include "online_models/core/kind.hpp"
#include "online_models/traffic/time/grid.hpp"

namespace freshet::traffic {

/// One entry of a Calendar, as a slot meets it.
struct Occasion {
  std::uint64_t name_hash;
  std::int64_t start_ms;
  std::int64_t end_ms;
  Index entry;
  std::uint32_t all_day;
  FRESHET_LAYOUT(Occasion, 0, 456307, name_hash, start_ms, end_ms, entry, all_day)
};

/// A model's named days and hours, each for all series or for one.
class Calendar {
 public:
  static constexpr Index kMostEntries = 100'000;

  struct Entry {
    std::string id;
    std::string name;
    std::string date;    ///< A day, or a time, as ISO 8601 writes them.
    std::string end;     ///< The last day, or the time when it is over. Empty for one day.
    std::string series;  ///< Empty for all.
  };

  /// PUT and DELETE of `calendar/{id}`, for a Kind's `commands`.
  static std::vector<CommandSpec> commands();
  static DescriptionShape shape();

  /// Carries out one of `commands()`. Deleting what is not there is no fault.
  std::optional<Refusal> apply(const Command& command, const Zone& zone);
  /// Takes the entries of `other`, whose zone may differ.
  void assign(const Calendar& other, const Zone& zone);

  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] bool empty() const { return ids_.size() == 0; }
  /// What a slot lies in. Of several, that of the series itself, and then the shortest.
  [[nodiscard]] std::optional<Occasion> at(std::uint64_t series_hash, std::int64_t start_ms, Step step) const;
  /// Those for all series and those for `series`, or without it every one, in no order.
  [[nodiscard]] std::vector<Occasion> occasions(std::optional<std::string_view> series) const;
  [[nodiscard]] Entry entry(Index index) const;

  [[nodiscard]] std::size_t bytes() const;
  void transfer(Archive& archive);

 private:
  void add(const Entry& entry, const Zone& zone);
  void remove(Index index);

  IdTable ids_;
  Lists<char> texts_;          // By entry.
  IdTable scopes_;             // The series that have entries, and one name for all.
  Lists<Occasion> occasions_;  // By scope, in the order of their starts.
  Rows<std::int64_t> longest_ms_;
};

}  // namespace freshet::traffic
