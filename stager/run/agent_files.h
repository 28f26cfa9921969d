#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/stage.h"

namespace stage::run {

struct Conversation {
  std::string path;
  std::string profile;
};

// What agents have saved in a stage's layer over $HOME and nowhere else, so that removing the stage would lose it.
struct AgentFiles {
  // A conversation or a login from a run without the agent's profile, as when it was started from a shell in the run.
  std::optional<Conversation> unshared;
  // The agents' token files and databases, which are never copied to the real home. Ready to be shown.
  std::vector<std::string> secrets;
};

AgentFiles agent_files(const store::Stage& stage);

}  // namespace stage::run
