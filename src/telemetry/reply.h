#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "telemetry/encoding.h"

// The bodies of a collector's replies. They are untrusted, and one that cannot be read says nothing.
namespace stage::telemetry {

struct PartialSuccess {
  uint64_t rejected = 0;
  std::string message;  // printable
};

// Of an ExportLogsServiceResponse, which comes with HTTP 200.
PartialSuccess read_partial_success(Encoding encoding, std::string_view body);
// The printable message of a google.rpc.Status, which comes with a failure.
std::string read_status(Encoding encoding, std::string_view body);

}  // namespace stage::telemetry
