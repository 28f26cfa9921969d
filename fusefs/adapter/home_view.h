#pragma once

#include <map>
#include <string>

#include "base/ticker.h"
#include "fusefs/adapter/grants.h"
#include "fusefs/adapter/settings_filter.h"
#include "fusefs/adapter/write_through.h"
#include "home/carrier.h"

namespace stage::fusefs {

// What the view of $HOME does beyond the others: docs/security.md says what passes. Thread-safe.
class HomeView {
 public:
  HomeView(const store::Stage& stage, layer::Layer& layer, const policy::Rules& rules);

  // From the start of a run to its end. Both carry what is staged among its paths.
  void begin_run(pid_t run, home::Sharing sharing);
  void end_run(pid_t run);

  // True if agents' secrets are all that deny a path.
  bool is_agent_secret(const policy::Verdict& verdict) const;
  // And they are those of the requesting thread's own run.
  bool is_own_secret(const policy::Verdict& verdict) const;

  WriteThrough& through() { return through_; }
  SettingsFilter& settings() { return settings_; }

  // After the layer has served such a request.
  void closed(const layer::Node& written);
  void renamed_to(const layer::Node& directory, Name name);
  void removed(const layer::Node& directory, Name name);

 private:
  void carry(const std::string& path, home::Carrier::Moment moment);

  const store::Stage stage_;
  layer::Passage passage_;
  std::map<uint32_t, std::string> secrets_;  // the patterns of the kAgentSecret rules, by index
  std::mutex runs_mutex_;                    // before the carrier's
  Grants grants_;
  home::Carrier carrier_;
  WriteThrough through_;
  SettingsFilter settings_;
  Ticker login_watch_;  // while a login is staged
};

}  // namespace stage::fusefs
