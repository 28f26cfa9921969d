#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/acceptor.h"
#include "sandbox/connection_trap.h"
#include "sandbox/routes.h"

namespace stage::sandbox {

// Makes allowed hosts reachable for programs that know of no proxy, such as ssh, Node and the JVM. Each gets an address
// that leads to the sandbox's loopback device, at which we listen: an allowed name one of 198.18.0.0/16, and an allowed
// address itself. Which listener a connection arrives at says where it is meant to go. Any thread may call it.
class StandIns {
 public:
  // Throws Error if we may not change the sandbox's network.
  StandIns(std::shared_ptr<Routes> routes, Acceptor& acceptor);

  // For an allowed name. Nothing once the addresses are used up.
  std::optional<Address> address_for(const std::string& name);
  // For when the allowed hosts have changed.
  void follow_permits();

 private:
  struct Listener {
    uint16_t port;
    uint64_t number;  // the acceptor's
    int64_t opened_ns;
  };
  struct StandIn {
    std::string host;
    Address address;
    std::vector<Listener> listeners;  // the oldest first
  };

  bool lead_to_us(const Address& network, int bits);
  void listen_at_usual_ports(StandIn& stand_in);
  bool listen(StandIn& stand_in, uint16_t port);
  ConnectionTrap::Verdict judge(const Address& server, uint16_t port);

  const std::shared_ptr<Routes> routes_;
  Acceptor& acceptor_;
  std::mutex mutex_;          // guards the rest
  std::list<StandIn> names_;  // the one that was asked for last comes first
  std::list<StandIn> addresses_;
  uint16_t last_number_ = 1;  // within the network; the first is the sandbox's own
  bool has_tried_trap_ = false;
  std::optional<ConnectionTrap> trap_;
};

}  // namespace stage::sandbox
