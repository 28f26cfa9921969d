#pragma once

#include <span>
#include <string>
#include <string_view>

#include "telemetry/records.h"

// OTLP's ExportLogsServiceRequest. Its few fields are written directly, since libprotobuf would have to be linked, and
// would add to the start of every verb.
namespace stage::telemetry {

enum class Encoding { protobuf, json };

// As JSON it is one line with its newline, which is also the form that OTLP has in a file.
std::string encode_request(Encoding encoding, const Attributes& resource, std::span<const Record> records);
std::string_view content_type_of(Encoding encoding);

std::string gzip(std::string_view bytes);

}  // namespace stage::telemetry
