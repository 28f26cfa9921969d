#pragma once

#include <map>
#include <string>

#include "base/ticker.h"
#include "fusefs/adapter/grants.h"
#include "fusefs/adapter/settings_filter.h"
#include "fusefs/adapter/write_through.h"
#include "home/carrier.h"

namespace stage::fusefs {

// What the view of $HOME does that other views do not: it hides secrets, and lets an agent's login and conversations
// through to the real home. docs/home.md says which. To "carry" a file is to copy it from the stage to the real home.
// Thread-safe.
class HomeView {
 public:
  HomeView(const store::Stage& stage, layer::Layer& layer, const policy::Rules& rules);

  // Grant a run its paths in the real home, and take them back. Both also carry what is still staged at those paths.
  void begin_run(pid_t run, home::Sharing sharing);
  void end_run(pid_t run);

  // True if a path is denied only because it is some agent's secret, such as its login.
  bool is_agent_secret(const policy::Verdict& verdict) const;
  // True if is_agent_secret(), and the secret belongs to the agent whose run makes the current request.
  bool is_own_secret(const policy::Verdict& verdict) const;

  WriteThrough& through() { return through_; }
  SettingsFilter& settings() { return settings_; }

  // Called after the layer has served a close, rename or removal, in case that finished a file that must be carried.
  void closed(const layer::Node& written);
  void renamed_to(const layer::Node& directory, Name name);
  void removed(const layer::Node& directory, Name name);

 private:
  void carry(const std::string& path, home::Carrier::Moment moment);

  const store::Stage stage_;
  layer::Passage passage_;
  std::map<uint32_t, std::string> secrets_;  // the patterns of the kAgentSecret rules, by index
  std::mutex runs_mutex_;                    // taken before the carrier's lock
  Grants grants_;
  home::Carrier carrier_;
  WriteThrough through_;
  SettingsFilter settings_;
  Ticker login_watch_;  // retries while a login is still only in the stage
};

}  // namespace stage::fusefs
