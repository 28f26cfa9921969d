#include "sandbox/proxy_request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace stage::sandbox {
namespace {

constexpr std::string_view kScheme = "http://";
constexpr uint16_t kHttpPort = 80;

// Removes and returns what comes before `separator`, or everything.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

bool has_stray_control(std::string_view line) {
  return line.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos;
}

std::optional<std::string> fields_to_forward(std::string_view fields) {
  std::string kept;
  bool upgrade = false;
  for (auto line = take_until(fields, "\r\n"); !line.empty(); line = take_until(fields, "\r\n")) {
    const std::string name = lower_case(line.substr(0, line.find(':')));
    if (has_stray_control(line) || name.size() == line.size() || name.find_first_of(" \t") != std::string::npos) {
      return std::nullopt;
    }
    upgrade = upgrade || name == "upgrade";
    if (name == "host" || name == "connection" || name == "keep-alive" || name.starts_with("proxy-")) continue;
    kept.append(line).append("\r\n");
  }
  return kept + (upgrade ? "Connection: Upgrade\r\n\r\n" : "Connection: close\r\n\r\n");
}

}  // namespace

std::optional<ProxyRequest> ProxyRequest::parse(std::string_view head) {
  std::string_view line = take_until(head, "\r\n");
  if (has_stray_control(line)) return std::nullopt;
  const std::string_view method = take_until(line, " ");
  std::string_view url = take_until(line, " ");
  const std::string_view version = line;
  if (method.empty() || (version != "HTTP/1.1" && version != "HTTP/1.0")) return std::nullopt;

  if (method == "CONNECT") {
    const auto target = Endpoint::parse(url);
    if (!target || target->port == 0) return std::nullopt;
    return ProxyRequest{.target = *target, .tunnel = true};
  }

  if (lower_case(url.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  url.remove_prefix(kScheme.size());
  const std::string_view authority = url.substr(0, url.find_first_of("/?"));
  const std::string_view path = url.substr(authority.size());
  const auto target = Endpoint::parse(authority);
  const auto fields = fields_to_forward(head);
  if (!target || !fields) return std::nullopt;
  return ProxyRequest{.target = {target->host, target->port == 0 ? kHttpPort : target->port},
                      .head = fmt::format("{} {}{} {}\r\nHost: {}\r\n{}", method, path.starts_with('/') ? "" : "/",
                                          path, version, target->text(), *fields)};
}

}  // namespace stage::sandbox
