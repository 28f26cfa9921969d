#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/socket.h"
#include "sandbox/environment.h"
#include "sandbox/openings.h"
#include "sandbox/plan.h"
#include "store/stage.h"

// A run whose command is running, and which `exec`, `port`, `allow` and `watch` can reach (sandbox/live_server.h).
namespace stage::run {

// Says where the run is to listen, and hands in what it needs for its network and for ssh. `home` is the real one.
void prepare_live_run(sandbox::Plan& plan, sandbox::Environment& environment, const store::Stage& stage,
                      const std::string& home, const std::string& run_id);

// Each call throws Error if the run refuses, has ended or is stopped.
class LiveRun {
 public:
  // In the order of their ids. One may have ended by the time that it is asked.
  static std::vector<LiveRun> all_of(const store::Stage& stage);

  const std::string& id() const { return id_; }
  // False for a run that was killed, and left its socket behind.
  bool listens() const { return static_cast<bool>(connect_to(socket_)); }

  std::vector<std::string> command() const;
  // Returns all the hosts that are allowed.
  std::vector<std::string> allow(const std::vector<std::string>& patterns) const;
  // Returns that one, or without one all that are published.
  std::vector<sandbox::Publication> publish(const std::optional<sandbox::Publication>& wanted) const;
  Fd begin_exec() const;
  // It does not wait for the answer, which is the connection's first message. Empty if the run has ended.
  Fd begin_watch() const;

 private:
  LiveRun(std::string id, std::string socket) : id_(std::move(id)), socket_(std::move(socket)) {}
  // The fields of the answer, and the connection.
  std::pair<Message, Fd> ask(const Message& request) const;

  std::string id_;
  std::string socket_;
};

}  // namespace stage::run
