#pragma once

#include <string>
#include <vector>

#include "stager/apply/plan/choose.h"
#include "stager/apply/session.h"

namespace stage::stager {

struct DiscardReport {
  size_t discarded = 0;
  std::vector<std::string> rewritten;  // changed in the view meanwhile, and so still staged
};

// Drops the changes that `paths` cover, guarded and ignored ones too. If `chooser` is set, it is asked about each.
DiscardReport discard(const store::Stage& stage, const std::vector<std::string>& paths, const Chooser& chooser,
                      const Feedback& feedback);

}  // namespace stage::stager
