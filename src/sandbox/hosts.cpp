#include "sandbox/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace stage::sandbox {
namespace {

constexpr size_t kLongestHost = 253;

bool is_host_name(std::string_view host) {
  return !host.empty() && host.size() <= kLongestHost && host.front() != '.' && host.back() != '.' &&
         host.find("..") == std::string_view::npos &&
         host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string_view::npos;
}

}  // namespace

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
  Endpoint endpoint;
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    const auto [end, failure] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), endpoint.port);
    if (failure != std::errc() || end != text.data() + text.size() || endpoint.port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    endpoint.host = lower_case(text.substr(1, text.size() - 2));
    return Address::parse(endpoint.host) ? std::optional(endpoint) : std::nullopt;
  }
  if (text.ends_with('.')) text.remove_suffix(1);
  endpoint.host = lower_case(text);
  return is_host_name(endpoint.host) ? std::optional(endpoint) : std::nullopt;
}

std::string Endpoint::text() const {
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return port == 0 ? name : fmt::format("{}:{}", name, port);
}

void AllowedHosts::add(std::string_view pattern) {
  const bool wildcard = pattern.starts_with("*.");
  const bool is_bare_address = pattern.find(':') != std::string_view::npos && Address::parse(std::string(pattern));
  const auto endpoint =
      is_bare_address ? Endpoint{lower_case(pattern)} : Endpoint::parse(pattern.substr(wildcard ? 2 : 0));
  const auto address = endpoint ? Address::parse(endpoint->host) : std::nullopt;
  if (!endpoint || (wildcard && address)) {
    throw Error(fmt::format("'{}' is not a host to allow", printable(pattern)),
                "write HOST[:PORT], as example.com, '*.example.com:443' or '[::1]:8080'; --net host allows them all",
                ExitCode::usage);
  }
  Pattern added{*endpoint, wildcard, address};
  const auto is_same = [&](const Pattern& known) { return known.text() == added.text(); };
  if (std::none_of(patterns_.begin(), patterns_.end(), is_same)) patterns_.push_back(std::move(added));
}

bool AllowedHosts::lists(const Address& address, uint16_t port) const {
  return std::any_of(patterns_.begin(), patterns_.end(),
                     [&](const Pattern& pattern) { return pattern.address == address && pattern.covers(port); });
}

bool AllowedHosts::allows(const Endpoint& endpoint) const {
  if (const auto address = Address::parse(endpoint.host)) return lists(*address, endpoint.port);
  return std::any_of(patterns_.begin(), patterns_.end(), [&](const Pattern& pattern) {
    const std::string& host = pattern.endpoint.host;
    return pattern.covers(endpoint.port) &&
           (pattern.wildcard ? endpoint.host.ends_with("." + host) : endpoint.host == host);
  });
}

bool AllowedHosts::allows_resolved(const Address& address, uint16_t port) const {
  return class_of(address) == AddressClass::global || lists(address, port);
}

bool AllowedHosts::names_loopback() const {
  return std::any_of(patterns_.begin(), patterns_.end(), [](const Pattern& pattern) {
    return pattern.address ? class_of(*pattern.address) == AddressClass::loopback
                           : pattern.endpoint.host == "localhost";
  });
}

std::vector<std::string> AllowedHosts::texts() const {
  std::vector<std::string> texts;
  texts.reserve(patterns_.size());
  for (const Pattern& pattern : patterns_) texts.push_back(pattern.text());
  return texts;
}

}  // namespace stage::sandbox
