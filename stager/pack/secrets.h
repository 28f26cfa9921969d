#pragma once

#include <list>
#include <set>
#include <string>

#include "policy/policy.h"
#include "store/catalogue.h"

namespace stage::pack {

// The paths whose contents stay out of a pack: those under a `warn`, `ask` or `deny` rule, today or in any mount.
class Secrets {
 public:
  // None.
  Secrets() = default;
  Secrets(store::Catalogue& catalogue, const policy::Rules& today);

  bool covers(std::string_view path) const;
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
