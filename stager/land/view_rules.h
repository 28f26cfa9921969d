#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/temporary_directory.h"
#include "stager/land/staged_checkout.h"

namespace stage::stager {

// Tells what the view's own .gitignore and .gitattributes files say of some paths, which are relative to the checkout's
// top. Git reads copies of those files in a scratch work tree, with commands that run no filter.
class ViewRules {
 public:
  ViewRules(const StagedCheckout& checkout, const std::set<std::string>& paths);

  // These return the paths that are ignored, or have `filter=lfs`, whether or not they are tracked.
  std::set<std::string> ignored() const;
  std::set<std::string> in_lfs() const;

 private:
  TemporaryDirectory scratch_;
  std::string top_;
  Git git_;
  Git::Arguments settings_;
  std::string paths_;
};

}  // namespace stage::stager
