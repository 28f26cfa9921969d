#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/verb.h"
#include "stager/run/request.h"

namespace stage::cli {

// The options that `run` and `race` share, but for the view's.
class SandboxFlags {
 public:
  void declare(Arguments& arguments);

  // The profile that --profile names, else the one that is named as the program is, else just the user's defaults.
  run::Profile profile_for(const std::vector<std::string>& command, Context& context) const;
  run::Profile defaults(Context& context) const;
  // A usage error for a bad option, and for one that the level of isolation cannot honour. It starts nothing.
  run::RunRequest request(Context& context, std::vector<std::string> command, run::Profile profile,
                          control::ViewOptions view, std::vector<run::Also> also = {}) const;

 private:
  run::Occasion occasion_of(std::vector<std::string> command) const;
  run::Settings settings_over(run::Settings settings, const Context& context) const;
  sandbox::Network network_for(const run::Settings& settings) const;
  void set_openings(run::RunRequest& request, const run::Settings& settings) const;

  std::optional<std::string> isolation_, network_, timeout_, profile_;
  std::vector<std::string> hosts_, environment_, readable_, writable_, hidden_, limits_, inputs_;
  std::vector<std::string> published_, forwarded_;
  bool inherit_environment_ = false;
  bool without_checkpoints_ = false;
  bool ssh_agent_ = false;
};

// As --profile takes it: a name, a file or "none". A usage error if there is no such profile.
run::Profile profile_named(const std::string& name, Context& context, const run::Occasion& occasion);
// "aider, amp, ...".
std::string listed_profiles();

}  // namespace stage::cli
