#pragma once

#include <optional>
#include <string_view>

namespace freshet::stream {

/// True or false as programs, databases and spreadsheets write them, in any case: "TRUE", "no", "t", "0",
/// "x".
std::optional<bool> parse_flag(std::string_view text);

}  // namespace freshet::stream
