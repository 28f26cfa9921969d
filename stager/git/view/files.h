#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layer/holder.h"
#include "store/stage.h"

namespace stage::stager {

// Where one work tree's git files are. The two directories differ only for a linked worktree.
struct CheckoutPaths {
  std::string repository;  // holds the objects and the branches
  std::string directory;   // holds HEAD and the index

  std::string own(std::string_view name) const { return join(directory, name); }
  std::string shared(std::string_view name) const { return join(repository, name); }
  auto operator<=>(const CheckoutPaths&) const = default;
};

// A path in a git directory, split into its checkout and the rest. Files that all checkouts share count as the main
// checkout's.
struct GitPlace {
  CheckoutPaths checkout;
  std::string name;  // relative to the checkout's directory
};

// Reads the git files of one mounted volume in three versions: the view's, the workspace's, and the base of a staged
// file.
class MountedGitFiles {
 public:
  MountedGitFiles(const store::Stage& stage, store::Volume volume, layer::Holder holder)
      : stage_(stage), volume_(volume), holder_(holder) {}

  const store::Stage& stage() const { return stage_; }
  store::Volume volume() const { return volume_; }
  layer::Holder& holder() { return holder_; }
  const layer::Workspace& workspace() const { return holder_.workspace(); }

  // Returns nullopt for a path outside every git directory.
  std::optional<GitPlace> place_of(std::string_view path) const;
  // True for a repository that the workspace has, and that the stage has neither moved nor replaced.
  bool is_shared(const std::string& repository) const;
  // Returns the repositories in which anything is staged.
  std::vector<std::string> staged_repositories() const;
  // Returns the repository's checkouts that have a HEAD in the view.
  std::vector<CheckoutPaths> checkouts_of(const std::string& repository) const;
  bool has_reftable(const std::string& repository) const;

  // From here on, a file whose record only borrows from the same path counts as having no record and no claim, since it
  // still shows the workspace's bytes.
  std::optional<layer::Record> record(const std::string& path) const;
  std::optional<layer::Base> base(const std::string& path) const;
  // True if the view shows the workspace's entry at the path, or would if it were not masked.
  bool follows_workspace(const std::string& path) const;
  // True if the path has a record or a claim.
  bool is_staged(const std::string& path) const;
  // Returns the files at or under `root` that have a record or a claim.
  std::vector<std::string> staged_files(const std::string& root) const;
  // Returns the names in a directory that have a record or a claim.
  std::vector<std::string> staged_names(const std::string& directory) const;

  // These return the file's bytes, or nullopt if that side has no such file.
  std::optional<std::string> in_view(const std::string& path) const { return holder_.read(path); }
  std::optional<std::string> in_workspace(const std::string& path) const;
  // Returns the bytes that a staged path had before the stage changed it; nullopt if it did not exist, or they are not
  // known. For any other path it returns the view's.
  std::optional<std::string> in_base(const std::string& path) const;
  // True if the stage's bytes at the path differ from its base.
  bool is_changed(const std::string& path) const;
  // True if the workspace's file has changed since the stage took its base from it.
  bool is_outdated(const std::string& path) const;

  // Returns when the user's git last made, replaced or removed a ref, an index or a pack.
  Time last_use(const std::string& repository) const;

 private:
  bool has_head(const std::string& directory) const;

  const store::Stage& stage_;
  store::Volume volume_;
  layer::Holder holder_;
};

// Calls `visit` for each record at or under `root`, until it returns false.
void visit_records(const layer::State& state, const std::string& root,
                   const std::function<bool(const std::string& path, const layer::Record&)>& visit);
// Calls `visit` for each claim under `directory`.
void visit_claims(const layer::State& state, std::string_view directory,
                  const std::function<void(const std::string& path, const layer::Base&)>& visit);

}  // namespace stage::stager
