#pragma once

#include <cstdint>

#include "sandbox/hosts.h"

// Checks, connects, relays and counts one connection across the sandbox's wall. Connections to other hosts are made
// from the host's network namespace, and to the very addresses that were checked.
namespace stage::sandbox {

// On the sandbox's own loopback, above the range that the kernel hands out.
constexpr uint16_t kProxyPort = 61080;

struct Client;
struct Publication;
class Routes;

// A client of the HTTP proxy, which names its target in a request.
void serve_proxy_client(Routes& routes, Client& client);
// One that connected to what stands for `target` inside: a forwarded port, or the address of an allowed host.
void serve_direct_client(Routes& routes, Client& client, const Endpoint& target);
// One on the host, which connected to a published port.
void serve_visitor(Routes& routes, Client& client, const Publication& publication);

}  // namespace stage::sandbox
