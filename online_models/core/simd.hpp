#pragma once

#include <Eigen/Core>
#include <cstddef>

namespace freshet {

/// Arithmetic goes eight floats at a time, which is one AVX register: a packet, as Eigen calls it. Vectors
/// are padded to whole packets, so rounding never depends on an address.
constexpr std::size_t kPacketSize = 8;
using Packet = Eigen::Array<float, kPacketSize, 1>;

constexpr std::size_t packets_for(std::size_t count) { return (count + kPacketSize - 1) / kPacketSize; }
/// `count`, rounded up to whole packets.
constexpr std::size_t padded(std::size_t count) { return packets_for(count) * kPacketSize; }

/// The packet that lies `number` packets after `values`.
inline Eigen::Map<Packet> packet(float* values, std::size_t number = 0) {
  return Eigen::Map<Packet>(values + number * kPacketSize);
}
inline Eigen::Map<const Packet> packet(const float* values, std::size_t number = 0) {
  return Eigen::Map<const Packet>(values + number * kPacketSize);
}

}  // namespace freshet
