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
  uint32_t runs = 0;      // how many runs are attached now, including the asker's
  uint32_t watchers = 0;  // `stage watch` processes
  bool ending = false;
  bool stays = false;  // the user has asked to keep the view until `stage unmount`
};

enum class Stay { while_connected, until_unmount };

// A connection to the server of a mounted stage. Each call throws the server's Error if it fails there, and
// one with cause kStalled if the server, or an Editor that it waits for, is stopped.
class Client {
 public:
  // Returns nothing if the stage is not mounted. The mounts that a killed server left are removed first.
  static std::optional<Client> connect(const store::Stage& stage);

  // What the server said when we connected. Unlike info(), it cannot fail because the server has ended since.
  const ServerInfo& first_info() const { return first_info_; }
  ServerInfo info();
  // Returns once the catalogue holds every counter and event so far.
  void flush_counters();
  // Returns once all is saved and the server is gone. Without `force`, a busy view is an Error with cause EBUSY.
  void unmount(bool force);

  // Counts this connection as a run until it detaches or closes. Returns nothing if the server is shutting down; the
  // caller then starts another, which waits for this one.
  std::optional<ServerInfo> attach();
  // Keeps a server that was started for runs alive, without counting as a run. Returns false if it is shutting down.
  bool visit(Stay stay);
  // Ends an attach() or a visit(). If the server was only waiting for that, it saves and unmounts everything before
  // this returns true.
  bool detach();
  // Mounts the git or home volume over `root` unless it is mounted, and returns where. Its requests are not counted.
  std::string mount_volume(store::Volume volume, const std::string& root, const policy::Rules& rules);
  // A directory that is empty when the stage is mounted and removed when it is unmounted.
  std::string temporary_directory();
  // Returns a Put step for each file that is open in a view but has lost its last name. Gc must keep their data.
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
