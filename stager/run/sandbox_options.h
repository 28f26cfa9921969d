#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stager/run/request.h"
#include "stager/run/say.h"
#include "store/stage.h"

namespace stage::run {

// The options of `run` and `race` that concern the sandbox, as the user typed them.
struct SandboxOptions {
  std::optional<std::string> isolation, network, timeout, profile;
  std::vector<std::string> hosts, environment, readable, writable, hidden, limits, inputs, published, forwarded;
  bool inherit_environment = false;
  bool without_checkpoints = false;
  bool ssh_agent = false;
};

// Where the command was typed, and where its messages go.
struct Invoker {
  const store::Stage& stage;
  std::string prefix;                                       // the user's directory, as a path in the workspace
  std::function<std::string(const std::string&)> absolute;  // resolves a path that the user typed
  Say say;
};

// `name` is what --profile takes: a name, a file or "none". It is a usage error if there is no such profile.
Profile profile_named(const std::string& name, const Invoker& invoker, const Occasion& occasion);
// The profile that --profile names; else the one that has the program's name; else default_profile().
Profile profile_for(const SandboxOptions& options, const std::vector<std::string>& command, const Invoker& invoker);
// The user's defaults for any command.
Profile default_profile(const SandboxOptions& options, const Invoker& invoker);

// Lays the options over the profile, and starts nothing. It is a usage error if an option is bad, or if the level of
// isolation cannot honour it.
RunRequest make_request(const SandboxOptions& options, const Invoker& invoker, std::vector<std::string> command,
                        Profile profile, control::ViewOptions view, std::vector<Also> also = {});

}  // namespace stage::run
