#include <string>

#include "journal/compaction.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"
#include "tests/fuzz/fuzz.h"

namespace stage::fuzz {
namespace {

layer::Scan replay(std::string_view journal, layer::State& state) {
  return layer::scan_journal(journal, "journal", [&](layer::Transaction& transaction, uint64_t) {
    state.consume(transaction);
    return true;
  });
}

void read_as_journal(std::string_view bytes) {
  layer::State state;
  is_accepted([&] { expect(replay(bytes, state).end <= bytes.size(), "a scan ends within its bytes"); });
}

// No mutation gets past a checksum, so the input is also taken as steps, which are then framed soundly.
void read_as_steps(std::string_view bytes) {
  layer::Transaction steps;
  if (!is_accepted([&] { layer::decode(bytes, steps); }) || steps.empty()) return;
  layer::Transaction again;
  layer::decode(layer::encode(steps), again);
  expect(layer::encode(again) == layer::encode(steps), "steps survive encoding");

  std::string journal = layer::journal_header();
  for (const layer::Step& step : steps) layer::frame_steps({&step, 1}, journal);
  layer::frame_sync_mark(0, journal);
  layer::State state;
  const layer::Scan scan = replay(journal, state);
  expect(scan.end == journal.size() && !scan.damage, "a sound journal is read whole");

  layer::State compacted;
  replay(layer::compact_journal(journal, "journal").bytes, compacted);
  expect(layer::difference(state, compacted).empty(), "compaction keeps the state");

  const size_t place = hash64(bytes) % journal.size();
  read_as_journal(std::string_view(journal).substr(0, place));
  journal[place] = static_cast<char>(~journal[place]);
  read_as_journal(journal);
}

}  // namespace
}  // namespace stage::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stage;
  const std::string_view bytes = fuzz::bytes_of(data, size);
  fuzz::read_as_journal(bytes);
  fuzz::read_as_journal(layer::journal_header().append(bytes));
  fuzz::read_as_steps(bytes);
  return 0;
}
