#pragma once

#include <optional>
#include <string>

#include "cli/report/policy_flags.h"
#include "fusefs/server/server.h"

namespace stage::cli {

// --mode, --allow-other, --observe, --max-size and the policy flags: what `mount` and `run` share.
class ViewFlags {
 public:
  void declare(Arguments& arguments);
  // A bad value or policy is a usage error.
  control::ViewOptions load(Context& context) const;

 private:
  std::string mode_ = "stage";
  bool allow_other_ = false;
  std::string observe_ = "fast";
  std::optional<std::string> max_size_;
  PolicyFlags policy_;
};

}  // namespace stage::cli
