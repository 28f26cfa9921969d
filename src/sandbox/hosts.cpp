#include "sandbox/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace stage::sandbox {
namespace {

constexpr size_t kLongestHost = 253;

struct HostSet {
  std::string_view name;
  const char* hosts;  // on port 443, unless one is given
};

constexpr std::array kSets{
    HostSet{"@npm", "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com"},
    HostSet{"@pypi", "pypi.org files.pythonhosted.org"},
    HostSet{"@crates", "crates.io index.crates.io static.crates.io"},
    // Go's module proxy serves large archives from storage.googleapis.com.
    HostSet{"@go", "proxy.golang.org sum.golang.org storage.googleapis.com"},
    HostSet{
        "@maven",
        "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org"},
    HostSet{"@github",
            "github.com github.com:22 ssh.github.com api.github.com codeload.github.com raw.githubusercontent.com "
            "objects.githubusercontent.com release-assets.githubusercontent.com github-cloud.githubusercontent.com"},
};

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

std::vector<Address> Endpoint::loopback_addresses() const {
  if (host == "localhost") return sandbox::loopback_addresses();
  const auto address = Address::parse(host);
  // An IPv6 address that only embeds a loopback address, as in NAT64, is not on our loopback device.
  const bool is_loopback = address && (address->is_ipv4() ? class_of(*address) == AddressClass::loopback
                                                          : address == sandbox::loopback_addresses().back());
  return is_loopback ? std::vector{*address} : std::vector<Address>();
}

std::vector<std::string> host_set_names() {
  std::vector<std::string> names;
  names.reserve(kSets.size());
  for (const HostSet& set : kSets) names.emplace_back(set.name);
  return names;
}

void AllowedHosts::add_set(std::string_view name) {
  const auto* set = std::find_if(kSets.begin(), kSets.end(), [&](const HostSet& known) { return known.name == name; });
  if (set == kSets.end()) {
    std::string names;
    for (const std::string& known : host_set_names()) names += " " + known;
    throw Error(fmt::format("there is no set of hosts named '{}'", printable(name)), "name one of" + names,
                ExitCode::usage);
  }
  std::istringstream hosts(set->hosts);
  for (std::string host; hosts >> host;) add(host.find(':') == std::string::npos ? host + ":443" : host);
}

void AllowedHosts::add(std::string_view pattern) {
  if (pattern.starts_with('@')) return add_set(pattern);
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
    return pattern.covers(endpoint.port) && pattern.names(endpoint.host);
  });
}

bool AllowedHosts::allows_some_port(const std::string& name) const {
  return std::any_of(patterns_.begin(), patterns_.end(), [&](const Pattern& pattern) { return pattern.names(name); });
}

bool AllowedHosts::allows_resolved(const Address& address, uint16_t port) const {
  return class_of(address) == AddressClass::global || lists(address, port);
}

bool AllowedHosts::opens_all_loopback_ports() const {
  return std::any_of(patterns_.begin(), patterns_.end(), [](const Pattern& pattern) {
    return pattern.endpoint.port == 0 && !pattern.wildcard && !pattern.endpoint.loopback_addresses().empty();
  });
}

std::vector<Endpoint> AllowedHosts::endpoints() const {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(patterns_.size());
  for (const Pattern& pattern : patterns_) {
    endpoints.push_back({(pattern.wildcard ? "*." : "") + pattern.endpoint.host, pattern.endpoint.port});
  }
  return endpoints;
}

std::vector<std::string> AllowedHosts::texts() const {
  std::vector<std::string> texts;
  texts.reserve(patterns_.size());
  for (const Pattern& pattern : patterns_) texts.push_back(pattern.text());
  return texts;
}

}  // namespace stage::sandbox
