#include "sandbox/upstream.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace stage::sandbox {
namespace {

using namespace std::string_literals;

constexpr uint16_t kUsualPort = 1080;
constexpr size_t kLongestSocksField = 255;

template <typename Number>
bool read_number(std::string_view text, Number& number, int base = 10) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return failure == std::errc() && end == text.data() + text.size();
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    uint8_t code = 0;
    const bool is_escape = text.size() >= 3 && text.front() == '%' && read_number(text.substr(1, 2), code, 16);
    bytes += is_escape ? static_cast<char>(code) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < group.size() ? static_cast<uint8_t>(group[i]) : 0);
    for (size_t i = 0; i < 4; ++i) text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

// The lower-case variable takes precedence, as it does for curl.
std::optional<std::string> proxy_variable(const char* name) {
  const auto lower = environment_variable(lower_case(name).c_str());
  return lower ? lower : environment_variable(name);
}

std::string answered(std::optional<std::string> bytes) {
  if (!bytes) throw Error("your proxy did not answer");
  return std::move(*bytes);
}

std::string ask(Talk& proxy, std::string question, size_t answer_size) {
  return answered(proxy.send(std::move(question)) ? proxy.take(answer_size) : std::nullopt);
}

std::string with_size(const std::string& field) {
  return static_cast<char>(field.size()) + field;
}

// Speaks SOCKS5 (RFC 1928 and 1929). The proxy resolves the name.
void open_socks_tunnel(const UpstreamProxy& settings, Talk& proxy, const Endpoint& target) {
  constexpr char kIpv4 = 1, kName = 3, kIpv6 = 4;
  const char method = ask(proxy, settings.user.empty() ? "\5\1\0"s : "\5\2\0\2"s, 2)[1];
  const bool is_admitted =
      method == 0 ||
      (method == 2 && ask(proxy, "\1" + with_size(settings.user) + with_size(settings.password), 2)[1] == 0);
  if (!is_admitted) throw Error("your proxy wants another login");

  const auto address = Address::parse(target.host);
  std::string request = "\5\1\0"s;
  request +=
      address ? (address->is_ipv4() ? kIpv4 : kIpv6) + std::string(address->packed()) : kName + with_size(target.host);
  request += {static_cast<char>(target.port >> 8), static_cast<char>(target.port)};
  const std::string reply = ask(proxy, request, 4);
  if (reply[1] != 0)
    throw Error(fmt::format("your proxy answered with SOCKS error {}", static_cast<uint8_t>(reply[1])));
  // Skip the rest of the reply: the address and port from which the proxy connected.
  const size_t size = reply[3] == kIpv4 ? 4 : reply[3] == kIpv6 ? 16 : static_cast<uint8_t>(answered(proxy.take(1))[0]);
  answered(proxy.take(size + 2));
}

}  // namespace

UpstreamProxy UpstreamProxy::parse(std::string_view url) {
  UpstreamProxy proxy;
  std::string scheme = "http";
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    scheme = lower_case(url.substr(0, end));
    url.remove_prefix(end + 3);
  }
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const size_t colon = std::min(url.find(':'), at);
    proxy.user = percent_decoded(url.substr(0, colon));
    if (colon < at) proxy.password = percent_decoded(url.substr(colon + 1, at - colon - 1));
    url.remove_prefix(at + 1);
  }
  const auto endpoint = Endpoint::parse(url.substr(0, url.find('/')));
  if (!endpoint) return proxy;
  proxy.endpoint = {endpoint->host, endpoint->port != 0 ? endpoint->port : kUsualPort};
  const bool fits_socks = std::max(proxy.user.size(), proxy.password.size()) <= kLongestSocksField;
  if (scheme == "http") proxy.protocol = Protocol::http;
  if ((scheme == "socks5" || scheme == "socks5h" || scheme == "socks") && fits_socks) proxy.protocol = Protocol::socks5;
  return proxy;
}

std::string UpstreamProxy::authorization() const {
  if (user.empty() && password.empty()) return {};
  return fmt::format("Proxy-Authorization: Basic {}\r\n", base64(user + ":" + password));
}

void UpstreamProxy::open_tunnel(Talk& proxy, const Endpoint& target) const {
  if (protocol == Protocol::socks5) return open_socks_tunnel(*this, proxy, target);
  const bool was_sent =
      proxy.send(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", target.text(), authorization()));
  const int status = http_status_of(answered(was_sent ? proxy.take_head() : std::nullopt));
  if (status == 0) throw Error("your proxy does not speak HTTP");
  if (status / 100 != 2) throw Error(fmt::format("your proxy answered {}", status));
}

ProxyExceptions::ProxyExceptions(std::string_view list) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find_first_of(", \t"));
    list.remove_prefix(std::min(word.size() + 1, list.size()));
    add(word);
  }
}

// An entry that cannot be parsed is ignored, as other programs ignore it.
void ProxyExceptions::add(std::string_view word) {
  covers_all_ = covers_all_ || word == "*";
  const size_t slash = word.find('/');
  if (const auto network = Address::parse(std::string(word.substr(0, slash)))) {
    int bits = network->bits();
    if (slash != std::string_view::npos && !read_number(word.substr(slash + 1), bits)) return;
    if (bits >= 0 && bits <= network->bits()) entries_.push_back({{}, network, bits});
    return;
  }
  word.remove_prefix(word.starts_with("*.") ? 2 : word.starts_with('.') ? 1 : 0);
  if (const auto endpoint = Endpoint::parse(word)) {
    const auto address = Address::parse(endpoint->host);
    entries_.push_back({*endpoint, address, address ? address->bits() : 0});
  }
}

bool ProxyExceptions::cover(const Endpoint& target) const {
  const auto address = Address::parse(target.host);
  return covers_all_ || std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
           if (entry.endpoint.port != 0 && entry.endpoint.port != target.port) return false;
           if (entry.network) return address && address->lies_in(*entry.network, entry.bits);
           return !address && ("." + target.host).ends_with("." + entry.endpoint.host);
         });
}

Upstream Upstream::of_environment() {
  const auto proxy_in = [](const char* name) -> std::optional<UpstreamProxy> {
    auto url = proxy_variable(name);
    if (!url) url = proxy_variable("ALL_PROXY");
    return url ? std::optional(UpstreamProxy::parse(*url)) : std::nullopt;
  };
  Upstream upstream;
  upstream.for_http_ = proxy_in("HTTP_PROXY");
  upstream.for_the_rest_ = proxy_in("HTTPS_PROXY");
  upstream.exceptions_ = ProxyExceptions(proxy_variable("NO_PROXY").value_or(""));
  return upstream;
}

const UpstreamProxy* Upstream::proxy_for(const Endpoint& target, bool is_plain_http) const {
  const std::optional<UpstreamProxy>& proxy = is_plain_http ? for_http_ : for_the_rest_;
  return proxy && target.loopback_addresses().empty() && !exceptions_.cover(target) ? &*proxy : nullptr;
}

int http_status_of(std::string_view head) {
  constexpr size_t kStart = std::string_view("HTTP/1.1 ").size();
  unsigned status = 0;
  const bool is_http = head.starts_with("HTTP/1.") && head.size() > kStart + 3 && head[kStart - 1] == ' ';
  return is_http && read_number(head.substr(kStart, 3), status) ? static_cast<int>(status) : 0;
}

}  // namespace stage::sandbox
