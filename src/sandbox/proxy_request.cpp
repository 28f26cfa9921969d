#include "sandbox/proxy_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace stage::sandbox {
namespace {

constexpr std::string_view kScheme = "http://";

// Removes and returns what comes before `separator`, or everything.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

// True if `text` has a control character that is not in `but`. A server may take one for the end of a word or a line.
bool has_controls(std::string_view text, std::string_view but = {}) {
  return std::any_of(text.begin(), text.end(), [&](char byte) {
    return static_cast<unsigned char>(byte) < ' ' && but.find(byte) == std::string_view::npos;
  });
}

bool is_token(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  return !text.empty() && lower_case(text).find_first_not_of(kLetters) == std::string::npos;
}

struct RequestLine {
  std::string_view method, url, version;
};

std::optional<RequestLine> take_request_line(std::string_view& head) {
  std::string_view line = take_until(head, "\r\n");
  if (has_controls(line)) return std::nullopt;
  const std::string_view method = take_until(line, " ");
  const std::string_view url = take_until(line, " ");
  if (!is_token(method) || (line != "HTTP/1.1" && line != "HTTP/1.0")) return std::nullopt;
  return RequestLine{method, url, line};
}

std::optional<uint64_t> size_in(std::string_view value) {
  value.remove_prefix(std::min(value.find_first_not_of(' '), value.size()));
  uint64_t size = 0;
  const auto [end, failure] = std::from_chars(value.data(), value.data() + value.size(), size);
  const bool is_plain = failure == std::errc() && end == value.data() + value.size() && size <= INT32_MAX;
  return is_plain && (value.size() == 1 || value.front() != '0') ? std::optional(size) : std::nullopt;
}

// `line.url` is a path, a query or nothing.
std::optional<ProxyRequest> plain_request(const Endpoint& host, const RequestLine& line, std::string_view fields) {
  ProxyRequest request{.target = {host.host, host.port == 0 ? kHttpPort : host.port}, .body_size = 0};
  request.head = fmt::format("{} {}{} {}\r\nHost: {}\r\n", line.method, line.url.starts_with('/') ? "" : "/", line.url,
                             line.version, host.text());
  bool upgrade = false;
  int framings = 0;
  for (auto field = take_until(fields, "\r\n"); !field.empty(); field = take_until(fields, "\r\n")) {
    const std::string name = lower_case(field.substr(0, field.find(':')));
    if (has_controls(field, "\t") || name.size() == field.size() || !is_token(name)) return std::nullopt;
    upgrade = upgrade || name == "upgrade";
    if (name == "content-length" || name == "transfer-encoding") {
      request.body_size =
          ++framings == 1 && name == "content-length" ? size_in(field.substr(name.size() + 1)) : std::nullopt;
    }
    if (name == "host" || name == "connection" || name == "keep-alive" || name.starts_with("proxy-")) continue;
    request.head.append(field).append("\r\n");
  }
  request.head += upgrade ? "Connection: Upgrade\r\n\r\n" : "Connection: close\r\n\r\n";
  const bool takes_body = line.method == "POST" || line.method == "PUT" || line.method == "PATCH";
  if (upgrade || (!takes_body && request.body_size != 0U)) request.body_size.reset();
  return request;
}

}  // namespace

std::optional<ProxyRequest> ProxyRequest::parse(std::string_view head) {
  auto line = take_request_line(head);
  if (!line) return std::nullopt;
  if (line->method == "CONNECT") {
    const auto target = Endpoint::parse(line->url);
    if (!target || target->port == 0) return std::nullopt;
    return ProxyRequest{.target = *target, .tunnel = true};
  }
  if (lower_case(line->url.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  line->url.remove_prefix(kScheme.size());
  const std::string_view authority = line->url.substr(0, line->url.find_first_of("/?"));
  line->url.remove_prefix(authority.size());
  const auto host = Endpoint::parse(authority);
  return host && lower_case(line->method) != "connect" ? plain_request(*host, *line, head) : std::nullopt;
}

std::optional<ProxyRequest> ProxyRequest::parse_for(const Endpoint& target, std::string_view head) {
  const auto line = take_request_line(head);
  if (!line || !line->url.starts_with('/') || lower_case(line->method) == "connect") return std::nullopt;
  return plain_request(target.port == kHttpPort ? Endpoint{target.host} : target, *line, head);
}

std::string ProxyRequest::head_for_proxy(std::string_view more_fields) const {
  std::string text = head;
  text.insert(text.find("\r\n") + 2, more_fields);
  const Endpoint authority = target.port == kHttpPort ? Endpoint{target.host} : target;
  return text.insert(text.find(' ') + 1, std::string(kScheme) + authority.text());
}

}  // namespace stage::sandbox
