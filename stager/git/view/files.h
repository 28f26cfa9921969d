#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layer/holder.h"
#include "store/stage.h"

namespace stage::stager {

// Where one work tree's git files are. The two directories differ for a linked worktree.
struct CheckoutPaths {
  std::string repository;  // holds the objects and the branches
  std::string directory;   // holds HEAD and the index

  std::string own(std::string_view name) const { return join(directory, name); }
  std::string shared(std::string_view name) const { return join(repository, name); }
  auto operator<=>(const CheckoutPaths&) const = default;
};

// A path in a git directory. What the checkouts share counts as the main checkout's.
struct GitPlace {
  CheckoutPaths checkout;
  std::string name;  // relative to the checkout's directory
};

// The git files of one mounted volume, as the view, the workspace and the stage's bases each have them.
class MountedGitFiles {
 public:
  MountedGitFiles(const store::Stage& stage, store::Volume volume, layer::Holder holder)
      : stage_(stage), volume_(volume), holder_(holder) {}

  const store::Stage& stage() const { return stage_; }
  store::Volume volume() const { return volume_; }
  layer::Holder& holder() { return holder_; }
  const layer::Workspace& workspace() const { return holder_.workspace(); }

  // Nothing outside git directories.
  std::optional<GitPlace> place_of(std::string_view path) const;
  // True for a repository that the workspace has, and that the stage has neither moved nor replaced.
  bool is_shared(const std::string& repository) const;
  // The repositories in which anything is staged.
  std::vector<std::string> staged_repositories() const;
  // Those that have a HEAD in the view.
  std::vector<CheckoutPaths> checkouts_of(const std::string& repository) const;
  bool has_reftable(const std::string& repository) const;

  // A file whose record only borrows it from the same path follows the workspace. Below, it has no record or claim.
  std::optional<layer::Record> record(const std::string& path) const;
  std::optional<layer::Base> base(const std::string& path) const;
  // True if the view shows the workspace's entry there, or would without masks.
  bool follows_workspace(const std::string& path) const;
  // True if it has a record or a claim.
  bool is_staged(const std::string& path) const;
  // The files with a record or a claim at or under `root`.
  std::vector<std::string> staged_files(const std::string& root) const;
  // The names in a directory that have a record or a claim.
  std::vector<std::string> staged_names(const std::string& directory) const;

  // Each is nothing for no such file.
  std::optional<std::string> in_view(const std::string& path) const { return holder_.read(path); }
  std::optional<std::string> in_workspace(const std::string& path) const;
  // For a staged path, what it held when the stage took it over; also nothing if that is not known.
  std::optional<std::string> in_base(const std::string& path) const;
  // True if the stage has other bytes there than its base.
  bool is_changed(const std::string& path) const;
  // True if the workspace's file is no longer the one that the stage took over.
  bool is_outdated(const std::string& path) const;

  // When the user's git last made, replaced or removed a ref, an index or a pack.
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
