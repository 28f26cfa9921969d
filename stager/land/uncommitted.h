#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/temporary_directory.h"
#include "stager/changes/changes.h"
#include "stager/land/lfs.h"
#include "stager/land/staged_checkout.h"

namespace stage::stager {

// What `git add -A` would add in the view, but only of what the stage has changed: the user's own uncommitted edits are
// none of it. Paths are from the checkout's top.
struct Uncommitted {
  IndexEntries files;        // where the view differs from its HEAD; the mode is 0 for a deleted one
  size_t only_in_stage = 0;  // how many of those a plain apply has not taken
  // What the index needs to agree with a commit of those.
  IndexEntries index_edits;
  bool has_other_index = false;      // it holds a version that neither HEAD nor the view has
  std::set<std::string> submodules;  // and other repositories, with changes that no commit here can take
  std::set<std::string> ignored;
  LfsFiles lfs;
  std::shared_ptr<TemporaryDirectory> scratch;  // holds those
};

// `changes` are those of the workspace volume. The blobs are written to the checkout's scratch repository. Only the
// user's own configuration and attributes choose a filter to run.
Uncommitted find_uncommitted(StagedCheckout& checkout, const Changes& changes);

// The tree of the checkout's HEAD, with those files.
std::string tree_with(StagedCheckout& checkout, const IndexEntries& files);

}  // namespace stage::stager
