#pragma once

#include "daemon/cli/learn_files.hpp"
#include "daemon/cli/remote.hpp"
#include "online_models/core/json_writer.hpp"

namespace freshet::cli {

/// Sends events in canonical form, in batches, to a topic or to a daemon.
class EventSender {
 public:
  /// Creates the topic if it is missing, with `partitions`, or with 0 as many as the broker likes.
  EventSender(engine::SpecPointer spec, stream::Log& log, std::string topic, int partitions);
  EventSender(engine::SpecPointer spec, Send daemon);

  void add(const stream::Reading& event);
  /// Returns once all that was added is durable.
  void flush();

  [[nodiscard]] std::uint64_t accepted() const { return accepted_; }
  [[nodiscard]] std::uint64_t rejected() const { return rejected_; }

 private:
  struct Entry {
    std::size_t key_start;
    std::size_t json_start;
  };

  void post(std::span<const stream::Outgoing> records);

  engine::SpecPointer spec_;
  stream::Log* log_ = nullptr;
  std::string topic_;
  int partitions_ = 1;
  Send daemon_;
  JsonWriter text_;
  std::vector<Entry> entries_;
  RejectionLog rejections_;
  std::uint64_t accepted_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace freshet::cli
