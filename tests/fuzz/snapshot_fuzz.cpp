// Checksums are off in this build, so the fuzzer reaches all that lies behind them.

#include "daemon/engine/snapshots/snapshot_format.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace freshet;
  try {
    engine::ShardState state =
        engine::read_snapshot("model", source_of({reinterpret_cast<const char*>(data), size}));
    engine::write_snapshot(std::move(state), [](std::string_view) {});
  } catch (const DamagedState&) {
    return 0;
  } catch (const NewerState&) {
    return 0;
  }
  return 0;
}
