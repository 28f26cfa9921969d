#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/stop.h"
#include "sandbox/address.h"
#include "sandbox/keeper_link.h"

namespace stage::sandbox {

// Makes non-blocking sockets, either on the host or in the sandbox. A call that fails returns an empty Fd or false, and
// leaves the reason in errno.
class Side {
 public:
  static Side host() { return Side(nullptr); }
  static Side sandbox(KeeperLink& keeper) { return Side(&keeper); }

  Fd listen(const Address& address, uint16_t port) const;
  // Connects to the first of the addresses that answers.
  Fd connect(const std::vector<Address>& addresses, uint16_t port, const Stop& stop) const;

 private:
  explicit Side(KeeperLink* keeper) : keeper_(keeper) {}
  Fd make_socket(const Address& address) const;

  KeeperLink* keeper_;
};

// The next four functions act in the sandbox's network. This one listens at an address that no device needs to have.
Fd listen_in_place_of(KeeperLink& keeper, const Address& address, uint16_t port);
// `address` must be IPv4.
Fd bind_datagram_socket(KeeperLink& keeper, const Address& address, uint16_t port);
// Gives the sandbox's loopback device an address. For IPv4 it also gets every address that shares the first `bits`.
bool add_own_address(KeeperLink& keeper, const Address& address, int bits);
// Routes an IPv4 network to the sandbox's loopback device, without giving the device its addresses.
bool add_loopback_route(KeeperLink& keeper, const Address& network, int bits);

// `socket` is a raw socket. Throws Error.
void send_packet(int socket, std::string_view packet, const Address& receiver);
uint16_t port_of(int socket);

}  // namespace stage::sandbox
