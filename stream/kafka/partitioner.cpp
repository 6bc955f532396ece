#include "stream/partitioner.hpp"

#include <librdkafka/rdkafka.h>

namespace freshet::stream {

int partition_of(std::string_view key, int partitions) {
  if (partitions == 1) return 0;
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr, nullptr);
}

}  // namespace freshet::stream
