#pragma once

#include <cstddef>
#include <memory>

namespace freshet {

/// The unit in which state is shared between a model and its frozen copies. Copying one takes about 6 µs.
constexpr std::size_t kPageBytes = std::size_t{64} << 10;
constexpr std::size_t kPageAlignment = 64;

using Page = std::shared_ptr<std::byte>;

/// Uninitialised memory. Thread-safe, and a page may be released on any thread.
Page allocate_page(std::size_t bytes);

/// Bytes in all live pages of the process. For pacing only: no model's behaviour may depend on it.
std::size_t allocated_page_bytes();

}  // namespace freshet
