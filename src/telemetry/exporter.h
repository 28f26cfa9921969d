#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "store/catalogue.h"
#include "telemetry/settings.h"

namespace stage::telemetry {

// What became of a run's events.
struct Delivery {
  uint64_t events = 0;
  uint64_t dropped = 0;     // those of `events` that the collector did not confirm
  uint64_t unrecorded = 0;  // others, which the view's server had no room for
  bool has_ended = false;   // the collector took the record of the run's end
  std::string problem;      // printable: why something was dropped, else the collector's last remark
};

// Sends a run's events to a collector while the run goes on. Its thread reads them from the stage's catalogue, so the
// view's server knows nothing of it, and the events wait on disk while the collector is slow or away.
class Exporter {
 public:
  // Throws Error if libcurl cannot be used.
  explicit Exporter(Settings settings);
  // Without finish(), it stops at once.
  ~Exporter();

  // Starts the thread, so call it after the last fork, and with the signals blocked that it must not take.
  void start(const store::Stage& stage, const store::Run& run);
  // Call it once the server has saved the run's last event. Sends what is left for at most `patience`, and not at all
  // to a collector that cannot be reached.
  Delivery finish(const store::Run& run, std::chrono::milliseconds patience);

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace stage::telemetry
