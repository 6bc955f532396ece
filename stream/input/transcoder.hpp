#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

namespace freshet::stream {

/// Turns text in the `encoding` setting into UTF-8. Not thread-safe.
class Transcoder {
 public:
  /// Null for UTF-8, which needs none. Throws std::invalid_argument for a name that iconv does not know.
  static std::unique_ptr<Transcoder> from(const std::string& encoding);

  explicit Transcoder(iconv_t converter) : converter_(converter) {}
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(converter_); }

  /// Moves whole characters from the front of `bytes` to the end of `utf8`. False if it met an invalid one.
  bool convert(std::string_view& bytes, std::string& utf8);
  /// Starts on a new text.
  void reset();

 private:
  iconv_t converter_;
};

}  // namespace freshet::stream
