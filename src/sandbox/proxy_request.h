#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/hosts.h"

namespace stage::sandbox {

constexpr uint16_t kHttpPort = 80;

// What a client asks of the proxy.
struct ProxyRequest {
  Endpoint target;      // always with a port
  bool tunnel = false;  // CONNECT
  // For plain HTTP, this is the request head to send on. It names the target as its Host, whatever the client wrote. It
  // asks the server to close afterwards, so that the client's next request comes on a new connection and is checked.
  std::string head;
  // The size of the body, if every server would agree on it. It is unknown for a chunked body and for an upgrade.
  std::optional<uint64_t> body_size;

  // `head` includes its final empty line. Returns nullopt unless it is a CONNECT, or a request for an absolute http
  // URL.
  static std::optional<ProxyRequest> parse(std::string_view head);
  // Parses a request that a client sent straight to `target`, with a path in place of a URL.
  static std::optional<ProxyRequest> parse_for(const Endpoint& target, std::string_view head);

  // Returns the head in the form that an upstream proxy takes, with `more_fields` added.
  std::string head_for_proxy(std::string_view more_fields) const;
};

}  // namespace stage::sandbox
