#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/stop.h"
#include "sandbox/dns.h"
#include "sandbox/keeper_link.h"

namespace stage::sandbox {

// Answers the sandbox's DNS queries, at 127.0.0.1:53 inside it. No query is forwarded.
class NameServer {
 public:
  // This is called in the server's thread. nullopt means that there is no such name.
  using Resolve = std::function<std::optional<Address>(const NameQuery& query)>;

  // Throws Error if it cannot listen.
  NameServer(KeeperLink& keeper, Resolve resolve);
  NameServer(const NameServer&) = delete;
  NameServer& operator=(const NameServer&) = delete;
  ~NameServer();

 private:
  void serve();
  void answer(int socket) const;
  void stand_in_for_hosts_servers();

  KeeperLink& keeper_;
  const Resolve resolve_;
  std::vector<Fd> sockets_;
  std::string hosts_file_;  // identifies the version of the host's resolv.conf that was last seen
  Stop stop_;
  std::thread thread_;
};

}  // namespace stage::sandbox
