#pragma once

#include <atomic>
#include <cstdint>

namespace freshet::http {

/// Adds to a total that threads share, for as long as it lives.
class Share {
 public:
  explicit Share(std::atomic<std::uint64_t>& total, std::uint64_t amount = 0)
      : total_(total), amount_(amount) {
    if (amount > 0) total += amount;
  }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() {
    if (amount_ > 0) total_ -= amount_;
  }

  /// Unless the total would pass `limit`.
  bool try_add(std::uint64_t amount, std::uint64_t limit) {
    for (std::uint64_t total = total_; total + amount <= limit;) {
      if (!total_.compare_exchange_weak(total, total + amount)) continue;
      amount_ += amount;
      return true;
    }
    return false;
  }
  [[nodiscard]] bool empty() const { return amount_ == 0; }

 private:
  std::atomic<std::uint64_t>& total_;
  std::uint64_t amount_;
};

}  // namespace freshet::http
