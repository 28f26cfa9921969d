#pragma once

#include <span>
#include <string>
#include <string_view>

#include "telemetry/records.h"

// Encodes OTLP's ExportLogsServiceRequest. Its few fields are written directly, since linking libprotobuf would slow
// the start of every verb.
namespace stage::telemetry {

enum class Encoding { protobuf, json };

// With Encoding::json the result is one line with its newline, which is also OTLP's file format.
std::string encode_request(Encoding encoding, const Attributes& resource, std::span<const Record> records);
std::string_view content_type_of(Encoding encoding);

std::string gzip(std::string_view bytes);

}  // namespace stage::telemetry
