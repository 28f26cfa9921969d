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

// What `git add -A` would add in the view, limited to what the stage has changed: the user's own uncommitted edits are
// left out. Paths are relative to the checkout's top.
struct Uncommitted {
  IndexEntries files;        // where the view differs from its HEAD; the mode is 0 for a deleted file
  size_t only_in_stage = 0;  // how many of `files` no plain apply has brought to the workspace
  // The edits that make the index match a commit of `files`.
  IndexEntries index_edits;
  bool has_other_index = false;      // true if the index has a version that neither HEAD nor the view has
  std::set<std::string> submodules;  // submodules and nested repositories with changes that this commit cannot take
  std::set<std::string> ignored;
  LfsFiles lfs;
  std::shared_ptr<TemporaryDirectory> scratch;  // holds the files of `lfs`
};

// Finds the uncommitted files among `changes`, which are those of the workspace volume. Their blobs are written to the
// checkout's scratch repository. Only the user's own configuration and attributes choose a filter to run.
Uncommitted find_uncommitted(StagedCheckout& checkout, const Changes& changes);

// Writes the tree of the checkout's HEAD with `files` put in, and returns its id.
std::string tree_with(StagedCheckout& checkout, const IndexEntries& files);

}  // namespace stage::stager
