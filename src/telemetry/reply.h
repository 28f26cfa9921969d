#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "telemetry/encoding.h"

// Parses the bodies of a collector's replies. They are untrusted, and one that cannot be parsed gives an empty result.
namespace stage::telemetry {

struct PartialSuccess {
  uint64_t rejected = 0;
  std::string message;  // escaped for a terminal
};

// Parses an ExportLogsServiceResponse, which comes with HTTP 200.
PartialSuccess read_partial_success(Encoding encoding, std::string_view body);
// Returns the message of a google.rpc.Status, which comes with a failure. It is escaped for a terminal.
std::string read_status(Encoding encoding, std::string_view body);

}  // namespace stage::telemetry
