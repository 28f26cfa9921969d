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

// Adds to the plan the socket on which the run will listen, and what it needs for its network and for ssh. `home` is
// the real home.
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
  // Publishes the wanted port and returns it. Without one, returns all the ports that are published.
  std::vector<sandbox::Publication> publish(const std::optional<sandbox::Publication>& wanted) const;
  Fd begin_exec() const;
  // Starts watching the run's refused hosts, and returns the connection, whose first message will be the run's answer.
  // Empty if the run has ended.
  Fd begin_watch() const;

 private:
  LiveRun(std::string id, std::string socket) : id_(std::move(id)), socket_(std::move(socket)) {}
  // Sends one request. Returns the answer's fields, and the connection for further use.
  std::pair<Message, Fd> ask(const Message& request) const;

  std::string id_;
  std::string socket_;
};

}  // namespace stage::run
