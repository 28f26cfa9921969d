#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/fd.h"
#include "sandbox/hosts.h"

namespace stage::sandbox {

// On the sandbox's own loopback, above the range that the kernel hands out.
constexpr uint16_t kProxyPort = 61080;

struct HostTraffic {
  uint64_t requests = 0;
  uint64_t denied = 0;
  uint64_t failures = 0;  // allowed, but not reached
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  std::string refusal;  // why the last denied request was
};

struct Traffic {
  HostTraffic total;
  std::map<std::string, HostTraffic> targets;  // by HOST:PORT
  uint64_t tunnels = 0;                        // CONNECT requests
  uint64_t malformed = 0;                      // not counted as requests
  uint64_t overflow = 0;                       // requests that are in `total` alone, for there were too many targets
};

// A filtering HTTP and CONNECT proxy. The listener may belong to another network namespace: connections are made from
// this one, and to the very addresses that were checked.
class Proxy {
 public:
  Proxy(Fd listener, AllowedHosts hosts);
  // Closes every connection. It does not wait for a thread that is looking up a name.
  ~Proxy();

  Traffic traffic() const;

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
  std::thread acceptor_;
};

}  // namespace stage::sandbox
