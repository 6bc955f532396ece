#include "daemon/engine/journal/inbox.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace freshet::engine::inbox {

std::string encode_rejection(const Refusal& refusal, std::string_view original, std::size_t most_bytes) {
  std::string reason = refusal.reason;
  std::ranges::replace(reason, '\n', ' ');
  std::string record = fmt::format("{}{}\n{}\n", kRejectionMark, refusal.cause, reason);
  return record.append(original.substr(0, std::min(most_bytes - record.size(), kLargestRecordBytes)));
}

Refusal take_refusal(std::string_view& record) {
  const auto take_line = [&record] {
    const std::string_view line = record.substr(0, record.find('\n'));
    record.remove_prefix(std::min(record.size(), line.size() + 1));
    return line;
  };
  record.remove_prefix(1);
  return {take_line(), std::string(take_line())};
}

std::string history_head(std::uint64_t upload) { return fmt::format("{}{}\n", kHistoryMark, upload); }

std::optional<std::uint64_t> upload_of(std::string_view record) {
  std::uint64_t upload = 0;
  if (!record.starts_with(kHistoryMark) ||
      std::from_chars(record.begin() + 1, record.end(), upload).ec != std::errc{})
    return std::nullopt;
  return upload;
}

}  // namespace freshet::engine::inbox
