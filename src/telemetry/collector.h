#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "telemetry/settings.h"

namespace stage::telemetry {

// The result of one request, in the classes of the OTLP/HTTP specification.
struct Attempt {
  enum class Result {
    accepted,  // except for `rejected` records, which must not be sent again
    refused,   // the request must not be sent again
    busy,      // HTTP 429, 502, 503 or 504, or no reply; send it again
    absent,    // no connection; send it again
  };

  Result result = Result::refused;
  std::string reason;  // escaped for a terminal; after `accepted`, the collector's remark if it made one
  uint64_t rejected = 0;
  std::chrono::seconds retry_after{0};  // 0 if the collector did not say
};

// The connection to a collector, which stays open between requests. Only one thread at a time may use it.
class Collector {
 public:
  // Loads libcurl, and does not connect yet.
  explicit Collector(const Settings& settings);
  ~Collector();

  // Sends one request. `is_too_late` is called at least every 50 ms, and aborts the request by returning true.
  Attempt post(std::string_view body, const std::function<bool()>& is_too_late);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Loads libcurl and returns its version, or throws Error.
std::string libcurl_version();

}  // namespace stage::telemetry
