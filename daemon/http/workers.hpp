#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace freshet::http {

/// Threads for work that would hold up other connections, with a bounded queue.
class Workers {
 public:
  /// With `yielding`, they run only on CPU time that learning leaves over.
  Workers(std::size_t threads, std::size_t most_waiting, bool yielding)
      : pool_(threads), most_(threads + most_waiting), yielding_(yielding) {}

  [[nodiscard]] bool full() const { return jobs_ >= most_; }

  template <class Job>
  void run(Job job) {
    constexpr int kNiceness = 10;
    ++jobs_;
    boost::asio::post(pool_, [this, job = std::move(job)]() mutable {
      if (yielding_) setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);
      job();
      --jobs_;
    });
  }

  /// Waits for the jobs that have begun, and drops the rest.
  void stop() {
    pool_.stop();
    pool_.join();
  }

 private:
  boost::asio::thread_pool pool_;
  std::size_t most_;
  bool yielding_;
  std::atomic<std::size_t> jobs_ = 0;
};

}  // namespace freshet::http
