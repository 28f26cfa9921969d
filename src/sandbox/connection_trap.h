#pragma once

#include <functional>
#include <thread>

#include "base/stop.h"
#include "sandbox/keeper_link.h"
#include "sandbox/tcp_opening.h"

namespace stage::sandbox {

// Sees each TCP connection that is opened inside the sandbox, but for those to 127.0.0.0/8, so that a listener can be
// made for it. The kernel delivers a packet that is routed to the loopback device although its address is not the
// machine's, and refuses none for want of a listener. So at such an address (see add_loopback_route), a client waits
// until its opening has been repeated or refused.
class ConnectionTrap {
 public:
  enum class Verdict { leave, repeat, refuse };
  // Called in the trap's thread.
  using Judge = std::function<Verdict(const Address& server, uint16_t port)>;

  // Throws Error if the sandbox's network is not ours to look into.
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
