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
  uint64_t unrecorded = 0;  // further events, which the view's server had to drop
  bool has_ended = false;   // true if the collector accepted the record of the run's end
  std::string problem;      // why something was dropped, or else the collector's last remark; escaped
};

// Sends a run's events to a collector while the run goes on. Its thread reads them from the stage's catalogue, so the
// view's server knows nothing of it, and the events wait on disk while the collector is slow or away.
class Exporter {
 public:
  // Throws Error if libcurl cannot be used.
  explicit Exporter(Settings settings);
  // If finish() was not called, this stops the thread at once.
  ~Exporter();

  // Starts the thread. So call it after the last fork, and with those signals blocked that the thread must not receive.
  void start(const store::Stage& stage, const store::Run& run);
  // Call this once the server has saved the run's last event. It sends what is left for at most `patience`, and gives
  // up at once if the collector cannot be reached.
  Delivery finish(const store::Run& run, std::chrono::milliseconds patience);

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace stage::telemetry
