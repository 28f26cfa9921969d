#pragma once

#include <atomic>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "base/socket.h"
#include "base/stop.h"
#include "sandbox/gateway.h"
#include "sandbox/plan.h"

// How verbs outside reach a running sandbox. Its socket lies among the stage's state, out of the command's reach.
//
// A connection carries one request, which is answered by {ok, ...} or {failed, MESSAGE, REMEDY, EXIT_CODE}:
//   describe          ok COMMAND...
//   allow PATTERN...  ok, and all the hosts that are allowed
//   publish [PORTS]   ok, and as HOST_PORT:PORT that one or all
//   exec              ok; then the keeper has the connection (exec_keeper.h)
//   watch             ok; then any number of: refused TARGET REASON HOST_TO_ALLOW | allowed TARGET
namespace stage::sandbox {

class LiveServer {
 public:
  // `gateway` is null for a run without a network namespace. All three arguments must outlive this object.
  LiveServer(const Plan& plan, KeeperLink& keeper, Gateway* gateway);
  LiveServer(const LiveServer&) = delete;
  LiveServer& operator=(const LiveServer&) = delete;
  // Tells the watchers of the last refusals, and removes the socket.
  ~LiveServer();

  uint64_t execs() const { return execs_; }

 private:
  struct Peer {
    Fd socket;
    bool watches = false;
    size_t known = 0;           // how many refusals have been considered for this peer
    std::vector<Refusal> told;  // the refusals that it was told of, and that were not allowed since
  };

  void serve();
  bool serve_once(int timeout_ms, bool can_stop);
  bool take_request(Peer& peer);
  Message answer(const Message& request);
  void tell_news(Peer& peer) const;
  Gateway& gateway_for(std::string_view action) const;

  const Plan& plan_;
  KeeperLink& keeper_;
  Gateway* const gateway_;
  const Fd listener_;
  std::list<Peer> peers_;
  bool was_watched_ = false;
  std::atomic<uint64_t> execs_ = 0;
  Stop stop_;
  std::thread thread_;
};

}  // namespace stage::sandbox
