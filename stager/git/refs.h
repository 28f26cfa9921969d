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

// Returns the new value in the last entry of a reflog.
RefValue last_logged(std::string_view log);
RefValue parse_ref(const std::optional<std::string>& bytes);
PackedRefs parse_packed_refs(std::string_view bytes);
std::string without_packed_ref(std::string_view bytes, std::string_view name);
// Returns the ref that a symbolic ref points to, or "" for any other value.
std::string branch_in(const RefValue& value);
// Returns "main" for "refs/heads/main", and "tags/v1" for "refs/tags/v1".
std::string short_ref_name(std::string_view name);

// The refs of one git directory, whether each side keeps them loose, packed or in a reftable. Names are relative to the
// directory: "refs/heads/main", "HEAD", "worktrees/NAME/HEAD". Throws Error for a reftable that cannot be read.
class Refs {
 public:
  Refs(const layer::Snapshot& snapshot, std::string directory);

  bool uses_reftable() const { return uses_reftable_; }
  // Returns the reftable of a checkout, which is "" or "worktrees/NAME". Call it only if uses_reftable().
  const RefStacks& stacks(const std::string& checkout) const;

  // Returns the refs that the stage may have moved or packed, given its changed paths in the directory. They are
  // sorted, and include no HEAD.
  std::vector<std::string> candidates(const std::vector<std::string_view>& paths) const;
  Ref compare(const std::string& name);
  // Returns the ref's present value in the workspace.
  RefValue users(const std::string& name) const;
  // Returns the workspace's refs that keep `name` from being created, as refs/heads/a does for refs/heads/a/b and the
  // reverse.
  std::vector<std::string> users_in_the_way(const std::string& name) const;
  // Returns all of the workspace's branches.
  RefMap users_branches() const;
  // True if `descendant` is the commit `ancestor`, or builds on it.
  bool contains(const RefValue& descendant, const RefValue& ancestor);

  // Returns compare_index() for a checkout's index, and caches the result.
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
