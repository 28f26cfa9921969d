#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// Where stages live. docs/architecture.md describes each file.
namespace stage::store {

// A real directory that a stage lays changes over. Each has its own journal.
enum class Volume {
  workspace,
  git,   // the git directory outside a linked worktree or submodule; checkpointed and applied with the workspace
  home,  // $HOME inside the sandbox; never checkpointed, forked or applied
};

std::string_view name_of(Volume volume);

// $STAGE_HOME, else $XDG_STATE_HOME/stage, else ~/.local/state/stage. Absolute; it need not exist.
std::string state_home();
// The user's own settings: $XDG_CONFIG_HOME/stage, else ~/.config/stage. It need not exist.
std::optional<std::string> config_home();

// The paths of one stage, which need not exist.
class Stage {
 public:
  // `workspace` is absolute and holds no symlink. A bad name is a usage error.
  Stage(std::string workspace, std::string name, std::string home = state_home());
  // The stage that directory() names, if there is one.
  static std::optional<Stage> at(const std::string& directory);

  const std::string& workspace() const { return workspace_; }
  const std::string& name() const { return name_; }
  const std::string& home() const { return home_; }
  Stage sibling(std::string name) const { return {workspace_, std::move(name), home_}; }

  // What all stages of the workspace share: file data, and the lock for changing the workspace.
  std::string shared_directory() const;
  std::string directory() const;
  std::string file(std::string_view name) const;
  std::string journal(Volume volume) const;
  // Where the volume is mounted unless the user names a place.
  std::string view(Volume volume) const;
  std::string control_socket() const { return file("control.sock"); }

  bool exists() const;
  // Makes the stage appear whole or not at all; `fill` may add files to the directory first. False if it exists.
  bool create(const std::function<void(const std::string& directory)>& fill = {}) const;

  // The real directory under a volume, if the stage has that volume.
  std::optional<std::string> root(Volume volume) const;
  void set_root(Volume volume, const std::string& path) const;
  // The volumes that are checkpointed and applied: the workspace, then git if the stage has it.
  std::vector<Volume> applied_volumes() const;

  // Tries to take the lock that the writer of the journals holds: the server while it lives, else a verb. Returns an
  // empty Fd if another process has it.
  Fd try_lock_journals() const;
  // Locks the whole state directory: shared to create a stage, exclusive to delete unfinished stages or a workspace's
  // directory that has no stages left.
  Fd lock_home(LockMode mode) const;

  // The name of the directory in which an apply keeps files in transit. Views hide this name in every directory.
  std::string scratch_name() const;

 private:
  std::string workspace_;
  std::string name_;
  std::string home_;
};

// Sorted by name.
std::vector<Stage> stages_of(const std::string& workspace, const std::string& home = state_home());
// Every workspace that has, or has had, a stage. Sorted.
std::vector<std::string> known_workspaces(const std::string& home = state_home());

}  // namespace stage::store
