#include "daemon/engine/journal/journal.hpp"
#include "daemon/engine/snapshots/snapshot_store.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace freshet;
  namespace journal = engine::journal;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto survives = [](const auto& read) {
    try {
      read();
      return true;
    } catch (const DamagedState&) {
      return false;
    } catch (const NewerState&) {
      return false;
    }
  };
  survives([&] { journal::decode(bytes); });
  engine::Manifests manifests;
  survives([&] { load_from_string(manifests, bytes); });

  survives([&] {
    journal::BatchWriter migrated;
    journal::read_batch({journal::Type::batch, {1, 1}, 1, 1, bytes}, migrated);
  });

  // What can be read as a batch can be written, and read again.
  const std::string stored = journal::encode({journal::Type::batch, {}, 1, 1, bytes});
  journal::BatchWriter first;
  if (!survives([&] { journal::read_batch(journal::decode(stored), first); })) return 0;
  journal::BatchWriter second;
  for (const std::string_view body : first.bodies())
    journal::read_batch({journal::Type::batch, {}, 1, 1, body}, second);
  if (first.bodies() != second.bodies()) __builtin_trap();
  return 0;
}
