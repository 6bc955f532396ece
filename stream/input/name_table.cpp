#include "stream/input/name_table.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "stream/input/text.hpp"

namespace freshet::stream {

std::vector<FieldShape> all_fields(const EventShape& shape) {
  static const FieldShape time{"ts",
                               {"timestamp",    "eventtime", "eventtimestamp", "timestampms", "tsms",
                                "timestamputc", "datetime",  "unixtime",       "epoch",       "time",
                                "occurredat",   "playedat",  "ratedat",        "listenedat",  "uts",
                                "timeiso8601",  "timelocal", "unixreviewtime", "date",        "ds",
                                "updatedat",    "createdat", "starttime",      "endtime"},
                               true};
  // No alias: taking some other id for this one would drop events as retries.
  static const FieldShape event_id{"event_id", {}, true};
  std::vector<FieldShape> fields{shape.key, shape.item, shape.value, time, event_id};
  if (shape.extras.size() > kMaxExtras) throw std::invalid_argument("there are too many extra fields");
  for (const ExtraShape& extra : shape.extras) {
    const auto is_namesake = [&](const FieldShape& field) {
      return folded(field.name) == folded(extra.name);
    };
    if (std::ranges::any_of(fields, is_namesake))
      throw std::invalid_argument("two fields are called " + excerpt(extra.name));
    fields.push_back({extra.name, extra.aliases, extra.optional});
  }
  return fields;
}

std::optional<std::size_t> withdrawal_field(const EventShape& shape) {
  if (shape.withdrawal.empty()) return std::nullopt;
  return kFirstExtraField + Extra<bool>(shape, shape.withdrawal).position();
}

std::vector<FieldShape> unmapped_fields(const EventShape& shape, const InputSettings& settings) {
  std::vector<FieldShape> fields = all_fields(shape);
  std::set<std::string> taken;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!settings.fields[field]) continue;
    fields[field] = {};
    for (const Join& join : *settings.fields[field]) {
      if (join.parts.size() == 1 && join.parts[0].in_body()) taken.insert(folded(join.parts[0].plain_name()));
    }
  }
  for (FieldShape& field : fields) {
    if (taken.contains(folded(field.name))) field.name.clear();
    std::erase_if(field.aliases, [&](const std::string& alias) { return taken.contains(alias); });
  }
  return fields;
}

NameTable::NameTable(std::span<const FieldShape> fields) {
  for (std::size_t field = 0; field < fields.size(); ++field) {
    canonical_.push_back(fields[field].name);
    std::size_t rank = 0;
    const auto add = [&](const std::string& name) {
      Match& match = by_folded_name_[folded(name)];
      if (++rank < match.rank) match = {field, rank};
    };
    add(fields[field].name);
    for (const std::string& alias : fields[field].aliases) add(alias);
  }
  by_folded_name_.erase("");
}

NameTable::Match NameTable::find(std::string_view name) const {
  const auto found = by_folded_name_.find(folded(name));
  if (found == by_folded_name_.end()) return {};
  return name == canonical_[found->second.field] ? Match{found->second.field, 0} : found->second;
}

std::vector<std::size_t> NameTable::locate(const std::vector<std::string>& names) const {
  std::vector<std::size_t> positions(canonical_.size(), kNone);
  std::vector<std::size_t> ranks(canonical_.size(), kNone);
  for (std::size_t position = 0; position < names.size(); ++position) {
    const Match match = find(names[position]);
    if (match.field == kNone || match.rank >= ranks[match.field]) continue;
    ranks[match.field] = match.rank;
    positions[match.field] = position;
  }
  return positions;
}

std::vector<std::size_t> FieldNames::locate(const std::vector<std::string>& names) const {
  std::vector<std::size_t> positions = basic.locate(names);
  std::ranges::copy(extras.locate(names), std::back_inserter(positions));
  return positions;
}

}  // namespace freshet::stream
