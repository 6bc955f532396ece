#include "daemon/cli/topic_sample.hpp"

#include "stream/scanner.hpp"

namespace freshet::cli {

void sample_topic(stream::Log& log, const std::string& topic, std::int64_t count,
                  const std::function<void(int partition, const stream::Record&)>& visit) {
  constexpr int kMostPartitions = 16;
  const int partitions = log.partition_count(topic);
  if (partitions == 0) throw std::runtime_error("there is no topic " + topic);
  int sampled = 0;
  for (int number = 0; number < partitions && sampled < kMostPartitions; ++number) {
    const stream::Extent extent = log.extent({topic, number});
    if (extent.low == extent.high) continue;
    ++sampled;
    const std::int64_t share = count / std::min(partitions, kMostPartitions) + 2;
    stream::Scanner scanner(log, {{topic, number}, std::max(extent.low, extent.high - share)});
    while (const stream::Record* record = scanner.next()) {
      visit(number, *record);
      if (record->offset + 1 >= extent.high) break;
    }
  }
}

}  // namespace freshet::cli
