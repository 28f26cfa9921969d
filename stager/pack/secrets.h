#pragma once

#include <list>
#include <set>
#include <string>

#include "policy/policy.h"
#include "state/record.h"
#include "store/stage.h"

namespace stage::pack {

// The paths whose contents stay out of a pack: those under a `warn`, `ask` or `deny` rule, today or in any mount.
class Secrets {
 public:
  // None.
  Secrets() = default;
  Secrets(const store::Stage& stage, store::Volume volume, const policy::Rules& today);

  bool covers(std::string_view path) const;
  // Whether a staged file, which may be null, has been at such a path.
  bool covers_source_of(const layer::Record* record) const;
  // Whether a program opened one in that mount, or may have.
  bool were_opened_in(const std::string& mount_id) const { return opened_in_.contains(mount_id); }

 private:
  std::list<policy::Matcher> matchers_;
  std::set<std::string, std::less<>> seen_;
  std::set<std::string> opened_in_;
};

// A sealed bundle without what the command printed.
std::string without_output(std::string bundle);

}  // namespace stage::pack
