#pragma once

#include "online_models/core/request.hpp"

namespace freshet::http {

/// Parses a request's body, which must be a JSON object of bounded depth, or empty. Throws BadRequest.
Json parse_body(std::string_view body);

/// JSON text that is valid whatever bytes its strings hold.
std::string to_text(const Json& json);

}  // namespace freshet::http
