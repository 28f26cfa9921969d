#include "telemetry/settings.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <optional>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace stage::telemetry {
namespace {

constexpr std::string_view kLogsPath = "/v1/logs";
// With this many records and paths of the usual lengths, a request stays far below the 64 MiB that a collector takes.
constexpr int64_t kLargestBatch = 8192;

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Variable {
  std::string name, value;
};

std::optional<Variable> variable(const std::string& name) {
  const auto value = environment_variable(name.c_str());
  return value ? std::optional(Variable{name, *value}) : std::nullopt;
}

// Returns the variable that sets an option for logs, or else the one that sets it for all signals.
std::optional<Variable> exporter_variable(const std::string& option) {
  const auto own = variable("OTEL_EXPORTER_OTLP_LOGS_" + option);
  return own ? own : variable("OTEL_EXPORTER_OTLP_" + option);
}

void ignore(const Variable& variable, std::string_view why, Warnings& warnings) {
  warnings.push_back(fmt::format("{} is ignored: {}", variable.name, why));
}

std::string_view without_blanks(std::string_view text) {
  return trimmed(text, " \t");
}

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      if (at + 2 >= text.size()) return std::nullopt;
      const char* digits = &text[at + 1];
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

// Parses a list such as "a=1, b=x%20y". No warning quotes the value, which may hold a token.
Pairs pairs_of(const std::optional<Variable>& variable, Warnings& warnings) {
  Pairs pairs;
  std::istringstream items(variable ? variable->value : "");
  for (std::string item; std::getline(items, item, ',');) {
    if (without_blanks(item).empty()) continue;
    const size_t equals = std::min(item.find('='), item.size());
    const auto key = percent_decoded(without_blanks(std::string_view(item).substr(0, equals)));
    const auto value = equals < item.size() ? percent_decoded(without_blanks(item.substr(equals + 1))) : std::nullopt;
    if (!key || key->empty() || !value) {
      ignore(*variable, "it is not of the form key=value,key=value, with % only before two hex digits", warnings);
      return {};
    }
    pairs.emplace_back(*key, *value);
  }
  return pairs;
}

std::vector<std::string> headers_of(const std::optional<Variable>& variable, Warnings& warnings) {
  const auto fits_name = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("!#$%&'*+-.^_`|~").find(byte) != std::string_view::npos;
  };
  const auto fits_value = [](unsigned char byte) { return std::iscntrl(byte) == 0; };
  std::vector<std::string> headers;
  for (const auto& [name, value] : pairs_of(variable, warnings)) {
    if (!std::all_of(name.begin(), name.end(), fits_name) || !std::all_of(value.begin(), value.end(), fits_value)) {
      ignore(*variable, "it holds a character that an HTTP header cannot", warnings);
      return {};
    }
    // libcurl sends a header with an empty value if it is given as "name;".
    headers.push_back(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  }
  return headers;
}

int64_t number_of(const std::optional<Variable>& variable, int64_t least, int64_t otherwise, Warnings& warnings) {
  if (!variable) return otherwise;
  const std::string_view text = without_blanks(variable->value);
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem == std::errc() && end == text.data() + text.size() && number >= least) {
    return std::min<int64_t>(number, INT_MAX);
  }
  ignore(*variable, fmt::format("'{}' is not a whole number of at least {}", printable(text), least), warnings);
  return otherwise;
}

// True if the variable names `other`. The default is `usual`.
bool chooses(const std::optional<Variable>& variable, std::string_view usual, std::string_view other,
             Warnings& warnings) {
  const std::string choice = variable ? lower_case(without_blanks(variable->value)) : std::string(usual);
  if (choice != usual && choice != other) {
    ignore(*variable, fmt::format("stage knows {} and {}, but not '{}'", usual, other, printable(choice)), warnings);
  }
  return choice == other;
}

// Returns the path of a PEM file. An unreadable one is an error and no warning: going on would trust other servers than
// the user meant to, or fail at each request.
std::string file_of(const std::optional<Variable>& variable) {
  if (!variable) return "";
  if (access(variable->value.c_str(), R_OK) == 0) return variable->value;
  throw Error(fmt::format("cannot read {}: {}", printable(variable->value), errno_text(errno)),
              fmt::format("set {} to the path of a PEM file", variable->name), ExitCode::usage);
}

std::string checked_url(const std::string& url) {
  const std::string lower = lower_case(url);
  const size_t host = lower.starts_with("http://") ? 7 : lower.starts_with("https://") ? 8 : url.size();
  const auto fits = [](unsigned char byte) { return byte > ' ' && byte != 0x7f; };
  if (host < url.size() && url.find_first_of("/?#:", host) != host && std::all_of(url.begin(), url.end(), fits)) {
    return url;
  }
  throw Error(fmt::format("'{}' is not the URL of a collector", shown_url(url)),
              "give its OTLP/HTTP port, as in: --otlp http://collector:4318", ExitCode::usage);
}

// Appends the path for logs: http://host/base/?query becomes http://host/base/v1/logs?query.
std::string with_logs_path(const std::string& url, bool unless_present) {
  const size_t query = std::min(checked_url(url).find_first_of("?#"), url.size());
  std::string base = url.substr(0, query);
  if (unless_present && base.ends_with(kLogsPath)) return url;
  if (base.ends_with('/')) base.pop_back();
  return base.append(kLogsPath).append(url, query);
}

std::string url_for(const std::string& endpoint) {
  if (endpoint != "env") return with_logs_path(endpoint, true);
  if (const auto url = environment_variable("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")) return checked_url(*url);
  if (const auto url = environment_variable("OTEL_EXPORTER_OTLP_ENDPOINT")) return with_logs_path(*url, false);
  throw Error("--otlp env needs OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_LOGS_ENDPOINT, and neither is set",
              "set one, or name the collector: --otlp http://collector:4318", ExitCode::usage);
}

}  // namespace

Settings read_settings(const std::string& endpoint, Warnings& warnings) {
  using std::chrono::milliseconds;
  Settings settings{.url = url_for(endpoint)};
  if (chooses(exporter_variable("PROTOCOL"), "http/protobuf", "http/json", warnings))
    settings.encoding = Encoding::json;
  settings.compressed = chooses(exporter_variable("COMPRESSION"), "none", "gzip", warnings);
  settings.headers = headers_of(exporter_variable("HEADERS"), warnings);
  if (lower_case(settings.url).starts_with("https:")) {
    settings.certificate = file_of(exporter_variable("CERTIFICATE"));
    settings.client_certificate = file_of(exporter_variable("CLIENT_CERTIFICATE"));
    settings.client_key = file_of(exporter_variable("CLIENT_KEY"));
  }
  settings.timeout = milliseconds(number_of(exporter_variable("TIMEOUT"), 0, settings.timeout.count(), warnings));
  settings.delay = milliseconds(number_of(variable("OTEL_BLRP_SCHEDULE_DELAY"), 1, settings.delay.count(), warnings));
  const auto usual_size = static_cast<int64_t>(settings.batch_size);
  settings.batch_size =
      std::min(number_of(variable("OTEL_BLRP_MAX_EXPORT_BATCH_SIZE"), 1, usual_size, warnings), kLargestBatch);
  settings.resource = read_resource(warnings);
  return settings;
}

Attributes read_resource(Warnings& warnings) {
  Attributes resource;
  for (const auto& [key, value] : pairs_of(variable("OTEL_RESOURCE_ATTRIBUTES"), warnings)) {
    resource.push_back({to_utf8(key), to_utf8(value)});
  }
  if (const auto name = environment_variable("OTEL_SERVICE_NAME")) resource.push_back({"service.name", to_utf8(*name)});
  return resource;
}

bool is_disabled() {
  return lower_case(environment_variable("OTEL_SDK_DISABLED").value_or("")) == "true";
}

std::string shown_url(const std::string& url) {
  std::string shown = url.substr(0, url.find_first_of("?#"));
  const size_t slashes = shown.find("://");
  const size_t host = slashes == std::string::npos ? 0 : slashes + 3;
  if (const size_t at = shown.rfind('@'); at != std::string::npos && at >= host) shown.erase(host, at + 1 - host);
  return printable(shown);
}

}  // namespace stage::telemetry
