#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fusefs/server/server.h"
#include "home/sharing.h"
#include "sandbox/environment.h"
#include "sandbox/layout.h"
#include "stager/run/inputs.h"
#include "stager/run/profile.h"
#include "stager/run/say.h"
#include "store/catalogue.h"

namespace stage::run {

// Another workspace, which the run changes in its stage of the same name.
struct Also {
  std::string directory;
  control::ViewOptions view;
};

// All that is decided about a run before anything is started. It fits any stage of the workspace.
struct RunRequest {
  // Its places, environment and directory depend on where the views are mounted, and are not yet set.
  sandbox::Plan plan;
  sandbox::Layout layout;
  sandbox::Environment environment;
  std::string prefix;  // where in the workspace the command starts
  std::string home;    // the real one, without symlinks; empty if there is none

  control::ViewOptions view;
  policy::Rules home_rules, git_rules;
  home::Sharing sharing;
  std::vector<Also> also;

  std::optional<Profile> profile;
  std::vector<Input> inputs;
  Say say = nullptr;  // must be set
  // If set, it is called once the run has its view. By then the last fork has happened and signals are blocked, so it
  // may start threads.
  std::function<void(const store::Run&)> on_start;
  bool may_join = false;
  bool attached = true;  // as for sandbox::Sandbox
};

// Fills in the layout, and the rules by which the views enforce their part of it.
void lay_out(RunRequest& request, const Settings& settings, const store::Stage& stage);

}  // namespace stage::run
