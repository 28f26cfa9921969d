#pragma once

#include <optional>
#include <string>
#include <thread>

#include "base/fd.h"
#include "base/stop.h"
#include "store/stage.h"

// The socket through which a sandboxed program reaches its stage. It can only ask for a checkpoint.
namespace stage::stager {

// Answers at `path` from a thread of its own, which takes no signals, until it is destroyed; then removes the socket.
class CheckpointServer {
 public:
  CheckpointServer(store::Stage stage, std::string path);
  CheckpointServer(const CheckpointServer&) = delete;
  CheckpointServer& operator=(const CheckpointServer&) = delete;
  ~CheckpointServer();

 private:
  void serve() const;

  store::Stage stage_;
  std::string path_;
  Fd listener_;
  Stop stop_;
  std::thread thread_;
};

// The client's side. Returns the new mark, or nothing if `only_if_changed` is set and nothing has changed.
std::optional<uint32_t> request_checkpoint(const std::string& path, const std::string& label, bool only_if_changed);

}  // namespace stage::stager
