#include "daemon/engine/relearning/history_reader.hpp"

#include "daemon/engine/journal/canonical_event.hpp"
#include "daemon/engine/journal/inbox.hpp"

namespace freshet::engine {

HistoryReader::HistoryReader(stream::Log& log, const stream::Partition& inbox, stream::Wakeup& wakeup,
                             const ModelSpec& spec, const Upload& sent)
    : upload(sent),
      decoder_(spec.kind->fields, canonical_input()),
      reader_(log.read({{inbox, sent.first_offset}}, wakeup)) {
  upload.learned = upload.overlapping = upload.rejected = 0;
}

std::span<const Arrival> HistoryReader::next() {
  while (arrivals_.empty() && reader_) {
    if (fetched_.records.empty()) fetched_ = reader_->fetch(0);
    if (fetched_.lost) throw stream::LogError("the inbox no longer holds the history that was sent");
    if (fetched_.records.empty()) break;
    const stream::Record& record = fetched_.records.front();
    fetched_.records = fetched_.records.subspan(1);
    if (inbox::upload_of(record.value) == upload.id) decode(record);
    if (record.offset + 1 >= upload.end_offset) reader_.reset();
  }
  return arrivals_;
}

void HistoryReader::decode(const stream::Record& record) {
  buffer_.clear();
  for (std::string_view lines = inbox::history_in(record.value); !lines.empty();) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    const stream::Reading& reading = decoder_.decode({.value = line});
    if (reading.verdict != stream::Reading::Verdict::event) continue;
    // At the very time of a live event, a history that runs on is likely to repeat it, and one that ends
    // there is not.
    buffer_.add(reading, source_, record.offset).merge_ms =
        reading.ts_ms + (reading.ts_ms < upload.newest_ms ? 1 : 0);
  }
  arrivals_ = buffer_.arrivals();
}

}  // namespace freshet::engine
