#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet::stream {

/// The standard alphabet, padded, on one line.
std::string to_base64(std::string_view bytes);

/// Padding is optional, and whatever follows it is ignored. Nothing if a character is outside the alphabet.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace freshet::stream
