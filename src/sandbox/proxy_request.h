#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandbox/hosts.h"

namespace stage::sandbox {

// What a client asks of the proxy.
struct ProxyRequest {
  Endpoint target;      // always with a port
  bool tunnel = false;  // CONNECT
  // For plain HTTP, the head to send on. It names the target as its Host, whatever the client wrote, and asks the
  // server to close afterwards, so that the client's next request is checked on a connection of its own.
  std::string head;

  // `head` ends with its empty line. Nothing unless it is a CONNECT, or a request for an absolute http URL.
  static std::optional<ProxyRequest> parse(std::string_view head);
};

}  // namespace stage::sandbox
