#include "online_models/traffic/calendar/calendar.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "online_models/core/archive.hpp"
#include "online_models/core/hash.hpp"
#include "online_models/traffic/time/written_time.hpp"

namespace freshet::traffic {
namespace {

/// Never part of valid UTF-8, so it parts texts, and is no series' name.
constexpr std::string_view kNoText = "\xff";
constexpr std::size_t kLongestText = 256;
constexpr std::int64_t kLongestEntryMs = 366 * kDayMs + kHourMs;

Occasion occasion_of(const Calendar::Entry& entry, const Zone& zone) {
  const auto start = WrittenTime::read(entry.date, "date", zone);
  const auto end = entry.end.empty() ? start : WrittenTime::read(entry.end, "end", zone);
  return {hash_bytes(entry.name), start.start_ms, end.end_ms, 0, start.is_day() && end.is_day() ? 1U : 0U};
}

const char* fault_of(const Calendar::Entry& entry, const Zone& zone) {
  const Occasion occasion = occasion_of(entry, zone);
  if (occasion.end_ms <= occasion.start_ms)
    return entry.end.empty() ? "'date' has a time of day, so it needs an 'end'" : "'end' is not after 'date'";
  return occasion.end_ms - occasion.start_ms > kLongestEntryMs ? "an entry may last at most 366 days"
                                                               : nullptr;
}

/// Many programs write a day as its midnight.
std::optional<std::string> day_of_midnight(const std::string& text) {
  constexpr std::size_t kDayBytes = 10;
  const WrittenTime time = WrittenTime::read(text, "date", {});
  if (text.find("00:00") == kDayBytes + 1 && time.start_ms % kMinuteMs == 0) return text.substr(0, kDayBytes);
  if (text.find('-') != std::string::npos || time.start_ms % kDayMs != 0) return std::nullopt;
  return cctz::format("%E4Y-%m-%d", cctz::time_point<cctz::seconds>(cctz::seconds(time.start_ms / 1000)),
                      cctz::utc_time_zone());
}

Calendar::Entry read_entry(const Command& command) {
  const Request& given = command.arguments;
  Calendar::Entry entry{command.id, given.required_text("name"), given.required_text("date"),
                        given.text("end").value_or(""), given.text("series").value_or("")};
  if (entry.name.empty()) throw BadRequest("'name' is empty");
  for (const std::string* text : {&entry.name, &entry.date, &entry.end, &entry.series}) {
    if (text->size() > kLongestText)
      throw BadRequest(fmt::format("a text may take at most {} bytes", kLongestText));
  }
  if (entry.end.empty() || entry.end == entry.date) {
    if (const auto day = day_of_midnight(entry.date)) {
      entry.date = *day;
      entry.end.clear();
    }
  }
  // Whether any other ends after it begins depends on the zone, which only the model knows.
  const auto has_offset = [](const std::string& text, const char* field) {
    return WrittenTime::read(text, field, {}).has_offset;
  };
  if (entry.end.empty() || has_offset(entry.date, "date") == has_offset(entry.end, "end")) {
    if (const char* fault = fault_of(entry, {})) throw BadRequest(fault);
  }
  return entry;
}

std::string_view scope_of(std::string_view series) { return series.empty() ? kNoText : series; }

}  // namespace

std::vector<CommandSpec> Calendar::commands() {
  using Type = Parameter::Type;
  return {{.collection = "calendar",
           .summary = "Adds or replaces a named day, such as a holiday, a promotion or planned maintenance.",
           .parameters = {{"name", Type::text, "Entries of one name share what is learned.", true},
                          {"date", Type::text, "Its first day, or the time when it begins.", true},
                          {"end", Type::text, "Its last day, or the time when it is over."},
                          {"series", Type::text, "Without it, every series."}},
           .example = R"({"name":"Black Friday","date":"2027-11-26"})",
           .check = [](const Command& put) { read_entry(put); }},
          {.collection = "calendar",
           .remove = true,
           .summary = "Deletes a named day. What was learned of its name stays.",
           .parameters = {},
           .example = "{}",
           .check = [](const Command&) {}}};
}

DescriptionShape Calendar::shape() {
  return {
      .collection = "calendar",
      .topics_setting = "calendar_topics",
      .input_setting = "calendar_input",
      .fields = {{"date", {"ds", "day", "start", "startdate", "begin", "from", "starttime", "holidaydate"}},
                 {"name",
                  {"holiday", "holidayname", "event", "eventname", "title", "summary", "subject",
                   "description"}},
                 {"end", {"enddate", "endtime", "until", "to"}, true},
                 {"series", {"seriesid", "seriesname", "uniqueid"}, true}},
      .id_of = [](const Json& body) {
        constexpr std::size_t kLongestId = 200;
        std::string id = body.value("date", "") + "/" + body.value("name", "");
        if (body.contains("series")) id += "/" + body.value("series", "");
        return id.size() <= kLongestId ? id : fmt::format("{:016x}", hash_bytes(id));
      }};
}

std::optional<Refusal> Calendar::apply(const Command& command, const Zone& zone) {
  const auto entry = command.remove ? std::nullopt : std::optional(read_entry(command));
  if (const char* fault = entry ? fault_of(*entry, zone) : nullptr) return Refusal{"range", fault};
  if (const auto known = ids_.find(command.id)) remove(*known);
  if (!entry) return std::nullopt;
  if (ids_.size() == kMostEntries)
    return Refusal{"limit",
                   fmt::format("a calendar holds at most {} entries: delete some first", kMostEntries)};
  add(*entry, zone);
  return std::nullopt;
}

void Calendar::assign(const Calendar& other, const Zone& zone) {
  *this = {};
  for (const Occasion& occasion : other.occasions(std::nullopt)) add(other.entry(occasion.entry), zone);
}

void Calendar::add(const Entry& entry, const Zone& zone) {
  Occasion occasion = occasion_of(entry, zone);
  occasion.entry = ids_.intern(entry.id, 1).index;
  texts_.assign(occasion.entry, fmt::format("{1}{0}{2}{0}{3}{0}{4}", kNoText, entry.name, entry.date,
                                            entry.end, entry.series));
  const Index scope = scopes_.intern(scope_of(entry.series), 1).index;
  const auto others = occasions_.read(scope);
  const auto place = std::ranges::upper_bound(others, occasion.start_ms, {}, &Occasion::start_ms);
  occasions_.insert(scope, place - others.begin(), occasion);
  longest_ms_.reach(scope);
  longest_ms_.write(scope) = std::max(longest_ms_.read(scope), occasion.end_ms - occasion.start_ms);
}

void Calendar::remove(Index index) {
  const Index scope = scopes_.find(scope_of(entry(index).series)).value();
  const auto all = occasions_.write(scope);
  std::shift_left(std::ranges::find(all, index, &Occasion::entry), all.end(), 1);
  if (occasions_.resize(scope, all.size() - 1).empty()) {
    scopes_.erase(scope);
    longest_ms_.clear(scope);
  }
  texts_.clear(index);
  ids_.erase(index);
}

std::optional<Occasion> Calendar::at(std::uint64_t series_hash, std::int64_t start_ms, Step step) const {
  // A slot of a day or more is named by its start, and by what fills at least half of it.
  const bool long_step = step.ms >= kDayMs;
  const std::int64_t end_ms = start_ms + (long_step ? 1 : step.ms);
  const auto length = [](const Occasion& occasion) { return occasion.end_ms - occasion.start_ms; };
  // Ties go by name, since the order of entry may differ between shards.
  const auto rank = [&](const Occasion& occasion) { return std::pair(length(occasion), occasion.name_hash); };
  std::optional<Occasion> found;
  for (const auto scope : {scopes_.find_by_hash(series_hash), scopes_.find(kNoText)}) {
    if (!scope) continue;
    const auto all = occasions_.read(*scope);
    auto next = std::ranges::upper_bound(all, start_ms - longest_ms_.read(*scope), {}, &Occasion::start_ms);
    for (; next != all.end() && next->start_ms < end_ms; ++next) {
      if (next->end_ms <= start_ms || (long_step && 2 * length(*next) < step.ms)) continue;
      if (!found || rank(*next) < rank(*found)) found = *next;
    }
    if (found) break;
  }
  return found;
}

std::vector<Occasion> Calendar::occasions(std::optional<std::string_view> series) const {
  std::vector<Occasion> all;
  for (Index scope = 0; scope < scopes_.end(); ++scope) {
    if (scopes_.live(scope) && (!series || scopes_.name(scope) == *series || scopes_.name(scope) == kNoText))
      std::ranges::copy(occasions_.read(scope), std::back_inserter(all));
  }
  return all;
}

Calendar::Entry Calendar::entry(Index index) const {
  Entry result;
  result.id = ids_.name(index);
  const auto packed = texts_.read(index);
  std::string_view rest(packed.data(), packed.size());
  for (std::string* text : {&result.name, &result.date, &result.end, &result.series}) {
    *text = rest.substr(0, rest.find(kNoText));
    rest.remove_prefix(std::min(rest.size(), text->size() + 1));
  }
  return result;
}

std::size_t Calendar::bytes() const {
  return empty() ? 0 : ids_.bytes() + texts_.bytes() + scopes_.bytes() + occasions_.bytes();
}

void Calendar::transfer(Archive& archive) {
  archive.section("calendar", 1);
  archive(ids_, texts_, scopes_, occasions_, longest_ms_);
  Archive::require(longest_ms_.size() >= scopes_.end(), "a calendar's tables disagree in size");
}

}  // namespace freshet::traffic
