#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/ticker.h"
#include "control/protocol.h"
#include "fusefs/server/mounted_stage.h"

namespace stage::fusefs {

// Answers the control socket, with a thread for each connection. It counts the attached runs, and the "visits" of verbs
// such as `path` and `edit`, and ends a server that `stage run` started once neither is left.
class ControlServer {
 public:
  // `end` asks the server to end. It is called from other threads.
  ControlServer(Fd listener, MountedStage& mounted, std::string temporary_directory, bool outlives_runs,
                std::function<void()> end);
  ~ControlServer() { stop(); }

  // From now on no run can attach.
  void begin_ending();
  // Ends the server unless a run, a visit or a program is using it. Called when the process that started it has gone.
  void end_if_unused();
  // Closes every connection but those that wait for the end.
  void stop();
  // Tells the connections that wait for the end whether everything was saved.
  void announce_end(const Message& answer);

 private:
  class Conversation;
  struct Peer {
    Fd socket;
    std::thread thread;
    bool done = false;
  };

  void accept_connections();
  void converse(Peer& peer);
  control::ServerInfo info();
  // Each returns whether the server is ending.
  bool attach();
  bool visit(control::Stay stay);
  bool leave(uint32_t& count);
  bool end_unless_wanted();
  Fd take_socket(Peer& peer);
  void wait_for_end(Peer& peer);

  const Fd listener_;
  MountedStage& mounted_;
  const std::string temporary_directory_;
  const bool outlives_runs_;
  const std::function<void()> end_;

  std::mutex unmounting_;  // taken before mutex_
  std::mutex mutex_;       // guards the rest
  std::list<Peer> peers_;
  std::vector<Fd> waiting_for_end_;
  uint32_t runs_ = 0;
  uint32_t visits_ = 0;
  bool stays_ = false;  // a visit has asked that the server stay until an explicit unmount
  pid_t last_user_ = 0;
  bool ending_ = false;
  bool stopped_ = false;
  Ticker lingering_;  // checks again later while only a program in the view keeps the server alive
  std::thread acceptor_;
};

}  // namespace stage::fusefs
