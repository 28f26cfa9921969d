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
};

// The hosts that the proxy lets through.
class AllowedHosts {
 public:
  // HOST[:PORT]. "*.example.com" stands for the names under example.com, and no port for all. Throws a usage error.
  void add(std::string_view pattern);

  bool allows(const Endpoint& endpoint) const;
  // Whether an allowed name may lead here: to a global address, or to one that was allowed itself.
  bool allows_resolved(const Address& address, uint16_t port) const;
  // True if a pattern means the host's loopback, which the sandbox's own would otherwise stand in front of.
  bool names_loopback() const;

  bool empty() const { return patterns_.empty(); }
  std::vector<std::string> texts() const;

 private:
  struct Pattern {
    Endpoint endpoint;
    bool wildcard = false;
    std::optional<Address> address;

    bool covers(uint16_t port) const { return endpoint.port == 0 || endpoint.port == port; }
    std::string text() const { return (wildcard ? "*." : "") + endpoint.text(); }
  };

  bool lists(const Address& address, uint16_t port) const;

  std::vector<Pattern> patterns_;
};

}  // namespace stage::sandbox
