#include "stream/input/transcoder.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <stdexcept>

#include "stream/input/text.hpp"

namespace freshet::stream {

std::unique_ptr<Transcoder> Transcoder::from(const std::string& encoding) {
  if (folded(encoding) == "utf8") return nullptr;
  // To iconv, no name means the locale's encoding, and a suffix such as //IGNORE means dropping bytes.
  if (!encoding.empty() && encoding.find('/') == std::string::npos) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) != -1) return std::make_unique<Transcoder>(converter);
  }
  throw std::invalid_argument(excerpt(encoding) +
                              " is not a known encoding, such as UTF-8, UTF-16, latin1 or windows-1252");
}

bool Transcoder::convert(std::string_view& bytes, std::string& utf8) {
  std::array<char, 16384> piece;
  while (!bytes.empty()) {
    char* in = const_cast<char*>(bytes.data());  // iconv only reads it.
    char* out = piece.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = piece.size();
    const int problem = iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
    utf8.append(piece.data(), out);
    bytes = {in, in_left};
    if (problem != E2BIG) return problem != EILSEQ;
  }
  return true;
}

void Transcoder::reset() { iconv(converter_, nullptr, nullptr, nullptr, nullptr); }

}  // namespace freshet::stream
