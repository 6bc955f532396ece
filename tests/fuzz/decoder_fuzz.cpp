#include <deque>

#include "stream/file/event_files.hpp"
#include "tests/fuzz/reading_rules.hpp"

using namespace freshet::stream;
using namespace freshet::stream::testing;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static std::deque<Decoder> decoders;
  while (decoders.size() < setups().size()) {
    const Setup& setup = setups()[decoders.size()];
    decoders.emplace_back(setup.shape, setup.settings);
  }
  if (size == 0) return 0;
  const std::size_t choice = data[size - 1] % setups().size();
  const Setup& setup = setups()[choice];
  const std::string_view bytes(reinterpret_cast<const char*>(data), size - 1);

  const Reading& reading = decoders[choice].decode({.value = bytes, .timestamp_ms = kNowMs});
  insist_on_sound(reading, setup.shape);
  // A new decoder remembers nothing, and the space keeps it from the quick way through the canonical form.
  Decoder fresh(setup.shape, setup.settings);
  const Reading& again = fresh.decode({.value = std::string(bytes) + " ", .timestamp_ms = kNowMs});
  if (reading.verdict == Reading::Verdict::event || again.verdict == Reading::Verdict::event) {
    insist(summary(reading) == summary(again));
  }

  try {
    read_body(bytes, fresh, kNowMs,
              [&](const Reading& each, const Place&) { insist_on_sound(each, setup.shape); });
  } catch (const InputError& error) {
    insist(is_utf8(error.what()));
  }
  return 0;
}
