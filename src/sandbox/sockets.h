#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/stop.h"
#include "sandbox/address.h"
#include "sandbox/keeper_link.h"

namespace stage::sandbox {

// Makes sockets that do not block, on one side of the sandbox's wall. A call that fails returns an empty Fd or false,
// and leaves the reason in errno.
class Side {
 public:
  static Side host() { return Side(nullptr); }
  static Side sandbox(KeeperLink& keeper) { return Side(&keeper); }

  Fd listen(const Address& address, uint16_t port) const;
  // To the first of the addresses that answers.
  Fd connect(const std::vector<Address>& addresses, uint16_t port, const Stop& stop) const;

 private:
  explicit Side(KeeperLink* keeper) : keeper_(keeper) {}
  Fd make_socket(const Address& address) const;

  KeeperLink* keeper_;
};

// These four are for the sandbox. This one needs no device to have the address.
Fd listen_in_place_of(KeeperLink& keeper, const Address& address, uint16_t port);
// For IPv4.
Fd bind_datagram_socket(KeeperLink& keeper, const Address& address, uint16_t port);
// Gives its loopback device an address, and with it all those that share the first `bits` of an IPv4 one.
bool add_own_address(KeeperLink& keeper, const Address& address, int bits);
// Sends the packets for an IPv4 network to that device, without giving it the addresses.
bool add_loopback_route(KeeperLink& keeper, const Address& network, int bits);

// On a raw socket. Throws Error.
void send_packet(int socket, std::string_view packet, const Address& receiver);
uint16_t port_of(int socket);

}  // namespace stage::sandbox
