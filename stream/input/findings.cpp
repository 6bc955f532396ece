#include "stream/input/findings.hpp"

namespace freshet::stream {

void Findings::note(const Fields& fields) {
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const Value& value = fields[field];
    if (value.type == Value::Type::absent || settings.fields[field] || !implied[field].empty()) continue;
    if (value.implied) {
      implied[field] = value.name;
    } else {
      settings.fields[field] = mapping_to(Source::named(value.name));
    }
  }
}

}  // namespace freshet::stream
