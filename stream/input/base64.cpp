#include "stream/input/base64.hpp"

#include <openssl/evp.h>

namespace freshet::stream {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');  // OpenSSL ends it with a NUL.
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  text = text.substr(0, text.find('='));
  // OpenSSL takes only whole groups of four, and gives three bytes for each.
  std::string groups(text);
  groups.resize((text.size() + 3) / 4 * 4, 'A');
  std::string bytes(groups.size() / 4 * 3, '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(groups.data()), static_cast<int>(groups.size()));
  if (size != std::ssize(bytes)) return std::nullopt;
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace freshet::stream
