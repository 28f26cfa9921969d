#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "control/protocol.h"
#include "fusefs/server/mounted_stage.h"

namespace stage::fusefs {

// Answers the control socket, with a thread for each connection, and keeps count of the attached runs.
class ControlServer {
 public:
  // `end` asks the server to end. It is called from other threads.
  ControlServer(Fd listener, MountedStage& mounted, std::string temporary_directory, std::function<void()> end);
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
  bool detach();
  Fd take_socket(Peer& peer);
  void wait_for_end(Peer& peer);

  const Fd listener_;
  MountedStage& mounted_;
  const std::string temporary_directory_;
  const std::function<void()> end_;

  std::mutex unmounting_;  // before mutex_
  std::mutex mutex_;       // guards the rest
  std::list<Peer> peers_;
  std::vector<Fd> waiting_for_end_;
  uint32_t runs_ = 0;
  bool ending_ = false;
  bool stopped_ = false;
  std::thread acceptor_;
};

}  // namespace stage::fusefs
