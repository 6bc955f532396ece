#include "online_models/core/model.hpp"

#include <cassert>
#include <vector>

#include "online_models/core/archive.hpp"
#include "online_models/core/hash.hpp"

namespace freshet {

void share_state(const Model& from, Model& to) {
  std::string bytes;
  std::vector<Page> pages;
  Archive saving([&](std::string_view piece) { bytes += piece; },
                 [&](const Page& page, std::size_t /*used*/) { pages.push_back(page); });
  // Cloning also makes `from` copy each page before it next writes there.
  from.clone()->transfer(saving);
  saving.finish();

  std::size_t next = 0;
  Archive loading(source_of(bytes), [&] { return std::move(pages.at(next++)); });
  to.transfer(loading);
  loading.finish();
}

std::uint64_t digest_of(const Model& model, std::uint32_t slice, std::uint32_t slices) {
  assert(slice < slices);
  std::uint64_t digest = 0;
  std::uint64_t page_number = 0;
  const auto add = [&](std::string_view bytes) { digest = hash_bytes(bytes, digest); };
  Archive archive(add, [&](const Page& page, std::size_t used) {
    if (page_number++ % slices == slice) add({reinterpret_cast<const char*>(page.get()), used});
  });
  model.clone()->transfer(archive);
  archive.finish();
  return digest;
}

}  // namespace freshet
