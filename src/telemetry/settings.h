#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "telemetry/encoding.h"

// Reads OpenTelemetry's standard environment variables. As its specification asks, one with an unusable value is
// ignored, with a warning.
namespace stage::telemetry {

using Warnings = std::vector<std::string>;

struct Settings {
  std::string url;
  Encoding encoding = Encoding::protobuf;
  bool compressed = false;
  std::vector<std::string> headers;                         // each as "name: value"
  std::string certificate, client_certificate, client_key;  // paths of PEM files; empty for none
  std::chrono::milliseconds timeout{10'000};                // for one request; 0 for none
  std::chrono::milliseconds delay{1000};                    // the time between two checks for new events
  size_t batch_size = 512;
  Attributes resource;
};

// `endpoint` is the argument of --otlp: a collector's URL, or "env". Throws a usage Error if that names no collector.
Settings read_settings(const std::string& endpoint, Warnings& warnings);
// Reads OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME. If two attributes have the same key, the later one counts.
Attributes read_resource(Warnings& warnings);
bool is_disabled();

// Returns the URL for a message: escaped, and without the user, password and query, which may be secrets.
std::string shown_url(const std::string& url);

}  // namespace stage::telemetry
