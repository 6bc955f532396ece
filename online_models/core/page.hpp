#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace freshet {

/// The unit in which state is shared between a model and its frozen copies. Copying one takes about 6 µs.
constexpr std::size_t kPageBytes = std::size_t{64} << 10;
constexpr std::size_t kPageAlignment = 64;

using Page = std::shared_ptr<std::byte>;

/// Uninitialised memory. Thread-safe, and a page may be released on any thread.
Page allocate_page(std::size_t bytes);

/// The bytes of the pages that this thread has allocated, less those that it has freed. For pacing only: no
/// model's behaviour may depend on it.
std::int64_t page_balance_of_this_thread();

}  // namespace freshet
