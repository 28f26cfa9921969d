#pragma once

#include <functional>
#include <thread>

#include "base/stop.h"
#include "sandbox/keeper_link.h"
#include "sandbox/tcp_opening.h"

namespace stage::sandbox {

// Sees each TCP connection that is opened inside the sandbox, except to 127.0.0.0/8, so that a listener can be made for
// it on demand.
// If an address is routed to the loopback device but not assigned to it (see add_loopback_route), the kernel delivers
// its packets but sends no reset when nothing listens. So the client waits until the trap either repeats its SYN, for a
// new listener, or answers with a reset.
class ConnectionTrap {
 public:
  enum class Verdict { leave, repeat, refuse };
  // Decides what to do with a SYN. It is called in the trap's thread.
  using Judge = std::function<Verdict(const Address& server, uint16_t port)>;

  // Throws Error if this process may not open a raw socket in the sandbox's network namespace.
  ConnectionTrap(KeeperLink& keeper, Judge judge);
  ConnectionTrap(const ConnectionTrap&) = delete;
  ConnectionTrap& operator=(const ConnectionTrap&) = delete;
  ~ConnectionTrap();

 private:
  void take_packet() const;

  const Judge judge_;
  const Fd socket_;
  Stop stop_;
  std::thread thread_;
};

}  // namespace stage::sandbox
