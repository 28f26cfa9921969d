#pragma once

#include <cstdint>

#include "sandbox/hosts.h"

// Checks, connects, relays and counts one connection into or out of the sandbox. Connections to other hosts are made
// from the host's network namespace, and to exactly the addresses that were checked.
namespace stage::sandbox {

// The proxy's port on the sandbox's own loopback. It lies above the kernel's range of ephemeral ports.
constexpr uint16_t kProxyPort = 61080;

struct Client;
struct Publication;
class Routes;

// Serves a client of the HTTP proxy, which names its target in a request.
void serve_proxy_client(Routes& routes, Client& client);
// Serves a client that connected, inside the sandbox, to a forwarded port or to the stand-in address of an allowed
// host.
void serve_direct_client(Routes& routes, Client& client, const Endpoint& target);
// Serves a client on the host that connected to a published port.
void serve_visitor(Routes& routes, Client& client, const Publication& publication);

}  // namespace stage::sandbox
