#pragma once

#include <fmt/format.h>

#include <random>

#include "tests/support/scratch_folder.hpp"

namespace freshet::testing {

/// An even port below those that the kernel hands out.
inline int random_port() { return 20'000 + 2 * static_cast<int>(std::random_device()() % 5000); }

/// A name that no earlier run on the same broker has used.
inline std::string unique_name() { return fmt::format("t{}", std::random_device()()); }

/// The address in TEST_BROKERS, or else of a real broker that lives as long as the test program.
inline std::string test_brokers() {
  struct Broker {
    Broker() {
      if (!control("start")) throw std::runtime_error("scripts/kafka could not start a broker");
    }
    ~Broker() { control("stop"); }

    bool control(const char* verb) const {
      return std::system(fmt::format("'{}/scripts/kafka' {} '{}' {}", FRESHET_SOURCE_DIR, verb,
                                     folder.path().string(), port)
                             .c_str()) == 0;
    }

    ScratchFolder folder{std::filesystem::temp_directory_path()};
    int port = random_port();
  };
  if (const char* given = std::getenv("TEST_BROKERS")) return given;
  static const Broker broker;
  return fmt::format("127.0.0.1:{}", broker.port);
}

}  // namespace freshet::testing
