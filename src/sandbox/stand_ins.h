#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "sandbox/acceptor.h"
#include "sandbox/hosts.h"
#include "sandbox/keeper_link.h"

namespace stage::sandbox {

// Makes allowed hosts reachable for programs that know of no proxy, such as ssh, Node and the JVM. Each gets an address
// on the sandbox's loopback device, at which we listen: an allowed name one of 198.18.0.0/16, and an allowed address
// itself. Which listener a connection arrives at says where it is meant to go. For one thread at a time.
class StandIns {
 public:
  using ServerFor = std::function<Acceptor::Serve(const Endpoint& target)>;

  // Throws Error if we may not change the sandbox's network.
  StandIns(KeeperLink& keeper, Acceptor& acceptor, ServerFor server_for);

  // For an allowed name. Nothing once the addresses are used up.
  std::optional<Address> address_for(const std::string& name, const AllowedHosts& hosts);
  // Listens at the addresses that are allowed, and at the ports that are new to the names that have an address.
  void follow(const AllowedHosts& hosts);

 private:
  struct StandIn {
    std::string host;
    Address address;
    std::map<uint16_t, uint64_t> listeners;  // the acceptor's numbers, by port
  };

  void listen(StandIn& stand_in, const AllowedHosts& hosts);

  KeeperLink& keeper_;
  Acceptor& acceptor_;
  const ServerFor server_for_;
  std::list<StandIn> names_;  // the one that was asked for last comes first
  std::map<std::string, StandIn> addresses_;
  uint16_t last_number_ = 1;  // within the network; the first is the sandbox's own
};

}  // namespace stage::sandbox
