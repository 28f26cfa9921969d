#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/socket.h"
#include "control/view_options.h"
#include "state/transaction.h"
#include "store/stage.h"

namespace stage::control {

struct ServerInfo {
  pid_t pid = 0;
  std::string mount_point;
  std::string mount_id;  // observe::Recorder::mount_id
  ViewOptions view;
  bool for_runs = false;
  uint32_t runs = 0;      // attached now, the asker's included
  uint32_t watchers = 0;  // `stage watch` processes
  bool ending = false;
  bool stays = false;  // for the user, until it is unmounted
};

enum class Stay { while_connected, until_unmount };

// A connection to the server of a mounted stage. Each call throws the server's Error if it fails there, and
// one with cause kStalled if the server, or an Editor that it waits for, is stopped.
class Client {
 public:
  // Nothing if the stage is not mounted; what a killed server left mounted is cleared away first.
  static std::optional<Client> connect(const store::Stage& stage);

  // What the server said when we connected. Unlike info(), it cannot fail because the server has ended since.
  const ServerInfo& first_info() const { return first_info_; }
  ServerInfo info();
  // Returns once the catalogue holds every counter and event so far.
  void flush_counters();
  // Returns once all is saved and the server is gone. Without `force`, a busy view is an Error with cause EBUSY.
  void unmount(bool force);

  // Counts this connection as a run until it detaches or closes. Nothing if the server is on its way out: then wait
  // for it by starting another.
  std::optional<ServerInfo> attach();
  // Keeps the view of a server for runs, without being a run. False if the server is on its way out.
  bool visit(Stay stay);
  // Ends either. True if that ended the server, and then returns once all is saved and unmounted.
  bool detach();
  // Mounts the git or home volume over `root` unless it is mounted, and returns where. Its requests are not counted.
  std::string mount_volume(store::Volume volume, const std::string& root, const policy::Rules& rules);
  // A directory that is empty when the stage is mounted and removed when it is unmounted.
  std::string temporary_directory();
  // A Put for each file that is open in a view but has lost its last name, whose data gc must spare.
  layer::Transaction nameless_files();

  // Sends a request and returns the fields of its answer.
  Message call(const Message& request);
  int socket() const { return socket_.get(); }

 private:
  Client(store::Stage stage, Fd socket) : stage_(std::move(stage)), socket_(std::move(socket)) {}

  store::Stage stage_;
  Fd socket_;
  ServerInfo first_info_;
};

}  // namespace stage::control
