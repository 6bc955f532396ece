#pragma once

#include "stream/log.hpp"

namespace freshet::cli {

/// Visits about `count` of a topic's newest records, shared among its partitions.
void sample_topic(stream::Log& log, const std::string& topic, std::int64_t count,
                  const std::function<void(int partition, const stream::Record&)>& visit);

}  // namespace freshet::cli
