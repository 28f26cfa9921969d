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
  // For plain HTTP, the head to send on. It names the target as its Host, whatever the client wrote, and asks the
  // server to close afterwards, so that the client's next request is checked on a connection of its own.
  std::string head;
  // How much follows the head, if no server could see it otherwise: not for chunks, nor for an upgrade.
  std::optional<uint64_t> body_size;

  // `head` ends with its empty line. Nothing unless it is a CONNECT, or a request for an absolute http URL.
  static std::optional<ProxyRequest> parse(std::string_view head);
  // The same for a request that a client made of `target` itself.
  static std::optional<ProxyRequest> parse_for(const Endpoint& target, std::string_view head);

  // The head as another proxy takes it, with `more_fields`.
  std::string head_for_proxy(std::string_view more_fields) const;
};

}  // namespace stage::sandbox
