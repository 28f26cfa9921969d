#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/ticker.h"
#include "control/protocol.h"
#include "fusefs/server/mounted_stage.h"

namespace stage::fusefs {

// Answers the control socket, with a thread for each connection, and keeps count of the attached runs.
class ControlServer {
 public:
  // `end` asks the server to end. It is called from other threads.
  ControlServer(Fd listener, MountedStage& mounted, std::string temporary_directory, bool outlives_runs,
                std::function<void()> end);
  ~ControlServer() { stop(); }

  // From now on no run can attach.
  void begin_ending();
  // For when the process that started the server has gone.
  void end_if_unused();
  // Closes every connection but those that wait for the end.
  void stop();
  // Tells those how it went.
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

  std::mutex unmounting_;  // before mutex_
  std::mutex mutex_;       // guards the rest
  std::list<Peer> peers_;
  std::vector<Fd> waiting_for_end_;
  uint32_t runs_ = 0;
  uint32_t visits_ = 0;
  bool stays_ = false;  // until it is unmounted
  pid_t last_user_ = 0;
  bool ending_ = false;
  bool stopped_ = false;
  Ticker lingering_;  // while only a program in the view keeps it
  std::thread acceptor_;
};

}  // namespace stage::fusefs
