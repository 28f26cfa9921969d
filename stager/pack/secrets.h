#pragma once

#include <list>
#include <set>
#include <string>

#include "policy/policy.h"
#include "state/record.h"
#include "store/stage.h"

namespace stage::pack {

// The paths whose contents stay out of a pack: those under a `warn`, `ask` or `deny` rule, now or in any earlier mount.
class Secrets {
 public:
  // Makes a set that covers no path, for `--include-secrets`.
  Secrets() = default;
  Secrets(const store::Stage& stage, store::Volume volume, const policy::Rules& today);

  bool covers(std::string_view path) const;
  // True if a staged file was ever at such a path. `record` may be null.
  bool covers_source_of(const layer::Record* record) const;
  // True if a program opened such a path in that mount, or may have.
  bool were_opened_in(const std::string& mount_id) const { return opened_in_.contains(mount_id); }

 private:
  std::list<policy::Matcher> matchers_;
  std::set<std::string, std::less<>> seen_;
  std::set<std::string> opened_in_;
};

// Removes the command's output from a complete bundle, and computes its hash again.
std::string without_output(std::string bundle);

}  // namespace stage::pack
