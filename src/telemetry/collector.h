#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "telemetry/settings.h"

namespace stage::telemetry {

// What came of one request, in the classes of the OTLP/HTTP specification.
struct Attempt {
  enum class Result {
    accepted,  // but for `rejected` records, which must not be sent again
    refused,   // it must not be sent again
    busy,      // HTTP 429, 502, 503 or 504, or no reply; to be sent again
    absent,    // no connection; to be sent again
  };

  Result result = Result::refused;
  std::string reason;  // printable. For an accepted one, the collector's remark if it made one
  uint64_t rejected = 0;
  std::chrono::seconds retry_after{0};  // 0 if the collector did not say
};

// The connection to a collector, which is kept between requests. For one thread at a time.
class Collector {
 public:
  // Loads libcurl, and does not connect yet.
  explicit Collector(const Settings& settings);
  ~Collector();

  // `is_too_late` is asked at least every 50 ms, and ends the request.
  Attempt post(std::string_view body, const std::function<bool()>& is_too_late);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Loads libcurl, or throws Error.
std::string libcurl_version();

}  // namespace stage::telemetry
