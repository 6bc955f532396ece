#pragma once

#include <string>

namespace freshet::stream {

/// A model's `input` block. The defaults read the canonical form and the usual names.
struct InputSettings {
  std::string time_format;  ///< strptime style, or s, ms, us or ns. Empty to tell by looking.
  std::string time_zone = "UTC";
  std::string encoding = "UTF-8";
};

}  // namespace freshet::stream
