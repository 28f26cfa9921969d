#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "stager/git/command.h"
#include "stager/git/side_files.h"

namespace stage {
class TemporaryDirectory;
}

namespace stage::stager {

// Refs by full name: "refs/heads/main", "HEAD", "worktrees/NAME/HEAD". A value is an object id, or "ref: NAME".
using RefMap = std::map<std::string, std::string, std::less<>>;

// Follows symbolic refs, and returns the object id. Returns nullopt if there is no such ref, or its branch is unborn.
std::optional<std::string> resolve_ref(const RefMap& refs, std::string_view name);

// One git directory of a snapshot, in a form that git can read. Each side becomes a bare repository in a temporary
// directory, with that side's refs, reflogs, HEADs and indexes, and a configuration that only names the formats. All
// sides share one set of objects: the staged ones, the workspace's and the kept ones. Nothing is made, and no git runs,
// until it is needed. What runs git throws Error if git is missing or cannot read the repository.
//
// A `checkout` is "" for the main work tree, and "worktrees/NAME" for a linked one.
class Repository {
 public:
  // `directory` is as git_directory_of() gives it. The snapshot must outlive this.
  Repository(const layer::Snapshot& snapshot, std::string directory);
  ~Repository();

  const layer::Snapshot& snapshot() const { return snapshot_; }
  const std::string& directory() const { return directory_; }

  // exists(), uses_reftable(), is_partial_clone() and checkouts() run no git.
  bool exists(GitSide side) const;
  bool uses_reftable(GitSide side) const;
  bool is_partial_clone() const;
  std::vector<std::string> checkouts(GitSide side) const;

  // Returns a Git for one side. Run only commands that write nothing, since unstaged files are symlinks into the
  // workspace.
  Git git(GitSide side, const std::string& checkout = {});
  // Returns a Git for queries about objects alone. Its repository has no refs, and has the shallow boundaries of both
  // sides.
  Git objects();

  // Lets all sides read the objects of another git directory too, given by its absolute path.
  void borrow_objects(const std::string& git_directory);

  struct Copy {
    std::string path;  // the copy's git directory, which lasts as long as the Repository
    Git git;
  };
  // Makes a new copy of a side, in which commands may change refs and indexes. They must write no object.
  Copy writable_copy(GitSide side, const std::string& checkout = {});

  // Returns all refs and HEADs of a side; none if the side has no repository.
  const RefMap& refs(GitSide side);
  // Returns the files, relative to the directory, whose old bytes are lost, so that GitSide::base lacks them.
  const std::set<std::string>& unknown_in_base();
  // False if unknown_in_base() has a file of a reftable, in which case none of the base's refs is known.
  bool can_read_base();

 private:
  const std::string& scratch();
  std::string lay_out(GitSide side, bool is_writable);
  const std::string& laid_out(GitSide side);

  const layer::Snapshot& snapshot_;
  std::string directory_;
  std::unique_ptr<TemporaryDirectory> scratch_;
  std::string root_;  // the absolute path of `scratch_`
  std::map<GitSide, std::string> sides_;
  std::map<GitSide, RefMap> refs_;
  std::set<std::string> unknown_in_base_;
  size_t layouts_ = 0;
};

}  // namespace stage::stager
