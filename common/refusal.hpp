#pragma once

#include <string>
#include <string_view>

namespace freshet {

/// Why an event, a command or a query is not accepted.
struct Refusal {
  std::string_view cause;  ///< A literal such as "range" or "late", fit for a metric label.
  std::string reason;      ///< For a person: the field, the value and the setting that would help.
  int status = 400;        ///< The HTTP status, where it answers a request.
};

}  // namespace freshet
