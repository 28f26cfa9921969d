#pragma once

#include <mutex>
#include <set>
#include <string>

#include "layer/holder.h"
#include "layer/layer.h"
#include "layer/passage.h"
#include "policy/policy.h"

namespace stage::fusefs {

// Keeps the tokens in ~/.npmrc and its kin out of the home view. Where the real file has one, the layer holds a copy
// without it, which follows the real file until the command changes it. Thread-safe.
class SettingsFilter {
 public:
  SettingsFilter(layer::Layer& layer, const policy::Rules& rules);

  bool covers(const policy::Verdict& verdict) const;
  // Makes or refreshes the copy without tokens. Call it before each lookup of a name for which covers() is true.
  void before_lookup(layer::Node& directory, Name name);
  // Throws EACCES if a covered file would still show a token. That happens when no copy could be made, as after `mv
  // ~/.config ~/c`.
  void require_no_tokens(layer::Node& node);

 private:
  layer::Layer& layer_;
  layer::Passage passage_;
  layer::Holder holder_;
  std::set<uint32_t> rules_;
  std::mutex mutex_;  // taken before the layer's lock; lets one lookup at a time make a copy
};

}  // namespace stage::fusefs
