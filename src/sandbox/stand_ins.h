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

// Makes allowed hosts reachable for programs that ignore proxy settings, such as ssh, Node and the JVM. Each host gets
// a stand-in address that leads to the sandbox's loopback device, where we listen. An allowed name gets an address in
// 198.18.0.0/16, and an allowed address stands in for itself. The listener at which a connection arrives tells us its
// real target. Any thread may call this class.
class StandIns {
 public:
  // Throws Error if we may not change the sandbox's network.
  StandIns(std::shared_ptr<Routes> routes, Acceptor& acceptor);

  // Returns the stand-in address of an allowed name, or nullopt once the addresses are used up.
  std::optional<Address> address_for(const std::string& name);
  // Call this when the allowed hosts have changed.
  void follow_permits();

 private:
  struct Listener {
    uint16_t port;
    uint64_t number;  // from Acceptor::add()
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
  std::list<StandIn> names_;  // the most recently asked for comes first
  std::list<StandIn> addresses_;
  uint16_t last_number_ = 1;  // the last address given out in 198.18.0.0/16; number 1 is the sandbox's own
  bool has_tried_trap_ = false;
  std::optional<ConnectionTrap> trap_;
};

}  // namespace stage::sandbox
