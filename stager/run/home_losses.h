#pragma once

#include <vector>

#include "stager/changes/home_work.h"
#include "stager/run/agent_files.h"
#include "store/stage.h"

namespace stage::run {

// What removing a stage would lose with its layer over $HOME.
struct HomeLosses {
  std::vector<stager::HomeWork> projects;
  std::vector<stager::HomeWork> other_work;
  AgentFiles agent_files;

  // True if `rm` must be forced. Other work and agents' secrets go with a mere notice.
  bool forbid_removal() const { return !projects.empty() || agent_files.unshared; }
};

// Throws Error if the layer cannot be read.
HomeLosses home_losses(const store::Stage& stage);

}  // namespace stage::run
