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
  // For a name that it covers.
  void before_lookup(layer::Node& directory, Name name);
  // Refuses a node that it covers and that has a token all the same, as after its directory was moved.
  void require_no_tokens(layer::Node& node);

 private:
  layer::Layer& layer_;
  layer::Passage passage_;
  layer::Holder holder_;
  std::set<uint32_t> rules_;
  std::mutex mutex_;  // before the layer's; one lookup at a time makes a copy
};

}  // namespace stage::fusefs
