#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/hosts.h"
#include "sandbox/relay.h"

// The user's own proxy, through which allowed hosts are reached.
namespace stage::sandbox {

struct UpstreamProxy {
  enum class Protocol { http, socks5, unusable };

  Protocol protocol = Protocol::unusable;
  Endpoint endpoint;
  std::string user, password;

  // Parses [SCHEME://][USER[:PASSWORD]@]HOST[:PORT][/], as curl does.
  static UpstreamProxy parse(std::string_view url);
  // Returns a Proxy-Authorization header line, or an empty string if there is no login.
  std::string authorization() const;
  // Asks the proxy for a tunnel, on a new connection to it. Throws Error, whose text holds no password.
  void open_tunnel(Talk& proxy, const Endpoint& target) const;
};

// NO_PROXY: the names, domains, addresses and networks, each with or without a port, that are reached directly.
class ProxyExceptions {
 public:
  explicit ProxyExceptions(std::string_view list = {});
  bool cover(const Endpoint& target) const;

 private:
  struct Entry {
    Endpoint endpoint;
    std::optional<Address> network;
    int bits = 0;
  };

  void add(std::string_view word);

  std::vector<Entry> entries_;
  bool covers_all_ = false;
};

class Upstream {
 public:
  // Reads HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, in upper or lower case.
  static Upstream of_environment();

  // Null if the target is reached directly, as the host's loopback always is.
  const UpstreamProxy* proxy_for(const Endpoint& target, bool is_plain_http) const;

 private:
  std::optional<UpstreamProxy> for_http_, for_the_rest_;
  ProxyExceptions exceptions_;
};

// Returns the status code in the head of an HTTP response, or 0.
int http_status_of(std::string_view head);

}  // namespace stage::sandbox
