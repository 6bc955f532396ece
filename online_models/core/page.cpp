#include "online_models/core/page.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

namespace freshet {
namespace {

/// Cuts pages from huge-page slabs: random access to a large model is otherwise bound by TLB misses.
class PagePool {
 public:
  std::byte* take() {
    const std::scoped_lock lock(mutex_);
    if (resident_.empty() && returned_.empty()) add_slab();
    auto& source = resident_.empty() ? returned_ : resident_;
    std::byte* page = source.back();
    source.pop_back();
    return page;
  }

  void give_back(std::byte* page) {
    const std::scoped_lock lock(mutex_);
    if (resident_.size() < kSparePages) return resident_.push_back(page);
    madvise(page, kPageBytes, MADV_DONTNEED);
    returned_.push_back(page);
  }

 private:
  static constexpr std::size_t kSlabBytes = std::size_t{2} << 20;
  static constexpr std::size_t kSparePages = 128;

  void add_slab() {
    auto* slab = static_cast<std::byte*>(std::aligned_alloc(kSlabBytes, kSlabBytes));
    if (slab == nullptr) throw std::bad_alloc();
    madvise(slab, kSlabBytes, MADV_HUGEPAGE);
    for (std::size_t end = kSlabBytes; end > 0; end -= kPageBytes)
      resident_.push_back(slab + end - kPageBytes);
  }

  std::mutex mutex_;
  std::vector<std::byte*> resident_;
  std::vector<std::byte*> returned_;
};

PagePool& page_pool() {
  static auto* const pool = new PagePool;  // Never destroyed: static models may outlive it otherwise.
  return *pool;
}

thread_local std::int64_t page_balance = 0;

}  // namespace

Page allocate_page(std::size_t bytes) {
  constexpr std::align_val_t kAlignment{kPageAlignment};
  auto* memory =
      bytes == kPageBytes ? page_pool().take() : static_cast<std::byte*>(operator new(bytes, kAlignment));
  page_balance += static_cast<std::int64_t>(bytes);
  return {memory, [bytes](std::byte* page) {
            page_balance -= static_cast<std::int64_t>(bytes);
            bytes == kPageBytes ? page_pool().give_back(page) : operator delete(page, kAlignment);
          }};
}

std::int64_t page_balance_of_this_thread() { return page_balance; }

}  // namespace freshet
