#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/address.h"

namespace stage::sandbox {

struct Endpoint {
  std::string host;   // in lower case, without brackets or a final dot
  uint16_t port = 0;  // 0 if none was given

  // Reads HOST[:PORT], where HOST is a name, an IPv4 address or an IPv6 address in brackets.
  static std::optional<Endpoint> parse(std::string_view text);
  std::string text() const;
  // The addresses that `localhost` or a loopback address stands for. Empty for any other host.
  std::vector<Address> loopback_addresses() const;
};

// The names of the built-in sets of hosts, such as "@npm".
std::vector<std::string> host_set_names();

// The hosts that a command may reach.
class AllowedHosts {
 public:
  // Takes HOST[:PORT] or @SET. "*.example.com" stands for the names under example.com, and a host without a port allows
  // every port. Throws a usage error.
  void add(std::string_view pattern);

  bool allows(const Endpoint& endpoint) const;
  bool allows_some_port(const std::string& name) const;
  // Whether an allowed name may resolve to this address: it must be a global address, or one that was allowed itself.
  bool allows_resolved(const Address& address, uint16_t port) const;
  // True if the host's loopback is allowed without a port. Ports cannot all be forwarded, so such connections must go
  // through the proxy.
  bool opens_all_loopback_ports() const;

  bool empty() const { return patterns_.empty(); }
  std::vector<std::string> texts() const;
  // Returns one endpoint for each pattern. The host of a wildcard keeps its "*.".
  std::vector<Endpoint> endpoints() const;

 private:
  struct Pattern {
    Endpoint endpoint;
    bool wildcard = false;
    std::optional<Address> address;

    bool covers(uint16_t port) const { return endpoint.port == 0 || endpoint.port == port; }
    bool names(const std::string& host) const {
      return wildcard ? host.ends_with("." + endpoint.host) : host == endpoint.host;
    }
    std::string text() const { return (wildcard ? "*." : "") + endpoint.text(); }
  };

  void add_set(std::string_view name);
  bool lists(const Address& address, uint16_t port) const;

  std::vector<Pattern> patterns_;
};

}  // namespace stage::sandbox
