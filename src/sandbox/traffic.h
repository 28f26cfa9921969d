#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stage::sandbox {

struct HostTraffic {
  uint64_t requests = 0;
  uint64_t denied = 0;
  uint64_t failures = 0;    // allowed, but not reached
  uint64_t bytes_sent = 0;  // by the sandbox
  uint64_t bytes_received = 0;
  std::string refusal;  // the reason for the last denial
};

struct PublishedTraffic {
  uint16_t port = 0;  // the port inside the sandbox
  HostTraffic counts;
};

struct SshAgentTraffic {
  uint64_t listings = 0;
  uint64_t signatures = 0;  // requested, whether or not the agent gave them
  uint64_t refused = 0;
};

// All network traffic into and out of the sandbox in one run, including what was refused.
struct Traffic {
  HostTraffic total;                               // its bytes include those of published ports
  std::map<std::string, HostTraffic> targets;      // by HOST:PORT, or by HOST for a name that was refused at its lookup
  std::map<uint16_t, PublishedTraffic> published;  // by the host's port

  // These count the requests by kind. Requests for an absolute http URL have no counter.
  uint64_t tunnels = 0;          // CONNECT
  uint64_t direct = 0;           // connections to a name, an address or a forwarded port that bypassed the proxy
  uint64_t refused_lookups = 0;  // DNS queries

  uint64_t malformed = 0;  // not counted as requests
  uint64_t overflow = 0;   // requests that are only in `total`, because there were too many targets

  std::vector<std::string> allowed_later;  // by `stage allow` and `stage watch`
  std::vector<std::string> forwarded;
  bool answers_names = false;  // allowed hosts were reachable without the proxy's variables
};

}  // namespace stage::sandbox
