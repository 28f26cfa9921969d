#pragma once

#include <functional>
#include <optional>
#include <string>

#include "control/client.h"
#include "fusefs/server/server.h"
#include "store/stage.h"

namespace stage::run {

// Keeps a stage's view mounted for the user's own programs, as for `stage edit`. Runs may share the view meanwhile.
class Visit {
 public:
  // If no view is mounted, calls `prepare`, which creates the stage if need be, and mounts one with the options that it
  // returns. That forks, so construct this before starting a thread or opening the catalogue.
  Visit(const store::Stage& stage, control::Stay stay, const std::function<control::ViewOptions()>& prepare);

  const std::string& mount_point() const { return client_->first_info().mount_point; }
  // Lets go of the view. If nothing else uses it, this returns once it is unmounted and everything is saved.
  void end() { client_->detach(); }

 private:
  std::optional<control::Client> client_;
};

// For `stage mount` while runs are using the stage: keeps their view mounted, and returns its path. Nothing if runs use
// no view. Throws Error if that view is elsewhere, or less strict, than `wanted` asks.
std::optional<std::string> share_view_of_run(const store::Stage& stage, const fusefs::ServerOptions& wanted);

// The absolute path of a file in the view. Throws Error if it leads out of the view: after the agent's
// `ln -s ~/.bashrc notes.txt`, the user would otherwise edit a real file without knowing.
std::string file_in_view(const std::string& view, const std::string& path);

}  // namespace stage::run
