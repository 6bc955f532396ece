#include "stream/input/input_settings.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace freshet::stream {
namespace {

constexpr std::string_view kHeaderPrefix = "@header.";

bool escapes_are_valid(std::string_view pointer) {
  for (auto at = pointer.find('~'); at != std::string_view::npos; at = pointer.find('~', at + 1)) {
    if (!pointer.substr(at).starts_with("~0") && !pointer.substr(at).starts_with("~1")) return false;
  }
  return true;
}

}  // namespace

tl::expected<Source, std::string> Source::parse(std::string_view spelling) {
  const auto source = [&](From from) { return Source{from, std::string(spelling)}; };
  const auto refusal = [](std::string reason) { return tl::unexpected(std::move(reason)); };
  if (spelling.empty()) return refusal("a source cannot be empty");
  if (spelling == "@key") return source(From::key);
  if (spelling == "@timestamp") return source(From::timestamp);
  if (spelling.starts_with(kHeaderPrefix) && spelling != kHeaderPrefix) return source(From::header);
  if (spelling.starts_with('@')) {
    return refusal(
        "a source with @ is @key, @timestamp or @header.NAME; for a field whose name starts with @, write "
        "/@");
  }
  if (!spelling.starts_with('/')) return source(From::name);
  if (!escapes_are_valid(spelling)) return refusal("in a JSON Pointer, write ~ as ~0");
  return source(From::pointer);
}

Source Source::named(std::string_view name) {
  std::string spelling(name);
  if (!name.empty() && name.front() != '@' && name.front() != '/') return {From::name, spelling};
  boost::replace_all(spelling, "~", "~0");
  boost::replace_all(spelling, "/", "~1");
  return {From::pointer, "/" + spelling};
}

std::string Source::plain_name() const {
  if (from == From::header) return spelling.substr(kHeaderPrefix.size());
  if (from != From::pointer) return spelling;
  std::string name = spelling.substr(1);
  boost::replace_all(name, "~1", "/");
  boost::replace_all(name, "~0", "~");
  return name;
}

std::vector<Source> InputSettings::sources() const {
  std::vector<Source> all;
  all.reserve(where.size());
  for (const Condition& condition : where) all.push_back(condition.source);
  for (const std::optional<Mapping>& mapping : fields) {
    for (const Join& join : mapping.value_or(Mapping{}))
      all.insert(all.end(), join.parts.begin(), join.parts.end());
  }
  return all;
}

}  // namespace freshet::stream
