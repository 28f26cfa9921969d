#pragma once

#include <optional>

#include "cli/context.h"
#include "control/client.h"

namespace stage::cli {

// The user's hold on the view of a stage, which runs may share meanwhile.
class Visit {
 public:
  // Mounts the view if need be. It forks, so make it before starting a thread or opening the catalogue.
  Visit(Context& context, control::Stay stay);

  const std::string& mount_point() const { return client_->first_info().mount_point; }
  // If nothing else holds the view, returns once it is unmounted and all is saved.
  void end() { client_->detach(); }

 private:
  std::optional<control::Client> client_;
};

}  // namespace stage::cli
