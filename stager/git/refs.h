#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/directories.h"
#include "stager/git/ref_stacks.h"
#include "stager/git/ref_value.h"
#include "stager/git/repository.h"

namespace stage::stager {

using PackedRefs = std::map<std::string, std::string, std::less<>>;

// The value that a reflog ends with.
RefValue last_logged(std::string_view log);
RefValue parse_ref(const std::optional<std::string>& bytes);
PackedRefs parse_packed_refs(std::string_view bytes);
std::string without_packed_ref(std::string_view bytes, std::string_view name);
// The ref that a symbolic one names; "" for any other.
std::string branch_in(const RefValue& value);
// "main" for "refs/heads/main", "tags/v1" for "refs/tags/v1".
std::string short_ref_name(std::string_view name);

// The refs of one git directory, whether each side keeps them loose, packed or in a reftable. Names are relative to the
// directory: "refs/heads/main", "HEAD", "worktrees/NAME/HEAD". Throws Error for a reftable that cannot be read.
class Refs {
 public:
  Refs(const layer::Snapshot& snapshot, std::string directory);

  bool uses_reftable() const { return uses_reftable_; }
  // For a reftable only. `checkout` is "" or "worktrees/NAME".
  const RefStacks& stacks(const std::string& checkout) const;

  // All that the stage may have moved, or packed, given its changed paths in the directory. Sorted; no HEAD.
  std::vector<std::string> candidates(const std::vector<std::string_view>& paths) const;
  Ref compare(const std::string& name);
  // What the workspace has now.
  RefValue users(const std::string& name) const;
  // The workspace's refs that leave no room for `name`, as refs/heads/a and refs/heads/a/b do for each other.
  std::vector<std::string> users_in_the_way(const std::string& name) const;
  // All of the workspace's branches.
  RefMap users_branches() const;
  // True if `descendant` is the commit `ancestor`, or builds on it.
  bool contains(const RefValue& descendant, const RefValue& ancestor);

  // As compare_index(), which it runs once for each checkout.
  IndexChange index_change(const std::string& checkout) const;

  GitFile file(std::string_view name) const { return {snapshot_, join(directory_, name)}; }
  Repository& repository() { return repository_; }

 private:
  Ref compare_files(const std::string& name) const;
  RefValue base_of_loose(const GitFile& loose, const Ref& ref) const;
  RefValue base_of_packed(const std::string& name) const;

  const layer::Snapshot& snapshot_;
  std::string directory_;
  bool uses_reftable_;
  mutable std::map<std::string, RefStacks> stacks_;  // read on first use
  mutable std::map<std::string, IndexChange> index_changes_;
  PackedRefs base_;
  PackedRefs stage_;
  PackedRefs user_;
  bool repacked_unseen_ = false;  // the user may have rewritten packed-refs since the stage read it
  Repository repository_;
};

}  // namespace stage::stager
