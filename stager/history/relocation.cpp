#include "stager/history/relocation.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "control/edit_lock.h"
#include "data/data_store.h"
#include "stager/git/head_history.h"
#include "stager/git/work_trees.h"
#include "stager/history/remove.h"
#include "stager/history/workspace_lock.h"
#include "store/sealed_file.h"

namespace stage::stager {
namespace {

constexpr store::SealedFormat kDirectoryFormat{"directory", 1};

// Identifies a directory by its inode number and birth time. Returns nothing where the file system has no birth times,
// since an inode number alone is soon used again.
std::optional<std::string> identity_of_directory(const std::string& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 || (status.stx_mask & STATX_BTIME) == 0)
    return std::nullopt;
  return fmt::format("{} {} {}\n", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

std::string directory_note(const store::Stage& stage) {
  return join(stage.shared_directory(), "directory");
}

std::optional<std::string> noted_directory(const store::Stage& stage) {
  try {
    return store::read_sealed_file(directory_note(stage), kDirectoryFormat);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void note_present_directory(const store::Stage& stage) {
  remove_tree(directory_note(stage));
  note_directory(stage);
}

// While this object lives, nothing can change these stages or free their data.
class ExclusiveAccess {
 public:
  ExclusiveAccess(const std::vector<store::Stage>& stages, std::string_view verb) {
    const store::Stage& any = stages.front();
    locks_.push_back(try_lock_workspace(any));
    if (!locks_.back() || exists(intent_directory(any))) {
      throw Error(
          fmt::format("an apply or undo in {} has not ended; nothing was {}", printable(any.workspace()), verb),
          Remedy::command("wait for it; if it was cut short, put the directory back there and run: ", "status"));
    }
    for (const store::Stage& stage : stages) {
      control::recover_from_dead_server(stage);
      locks_.push_back(lock_unmounted(stage, verb));
    }
    locks_.push_back(layer::DataStore(any).lease());
  }

 private:
  std::vector<Fd> locks_;
};

[[noreturn]] void throw_occupied(const store::Stage& here) {
  throw Error(fmt::format("{} has stages of its own; nothing was moved", printable(here.workspace())),
              "apply what they hold, and remove them first: stage rm --clean");
}

// The git directory outside a linked worktree may have moved along with it.
void follow_git_directory(const store::Stage& stage) {
  const auto root = stage.root(store::Volume::git);
  const auto present = root && !exists(*root) ? common_git_directory(stage.workspace()) : std::nullopt;
  if (present) stage.set_root(store::Volume::git, *present);
}

}  // namespace

void rename_stage(const store::Stage& stage, const store::Stage& renamed) {
  const ExclusiveAccess exclusive({stage}, "renamed");
  const Fd keeps_sweep_away = stage.lock_home(LockMode::shared);
  if (renameat2(AT_FDCWD, stage.directory().c_str(), AT_FDCWD, renamed.directory().c_str(), RENAME_NOREPLACE) != 0) {
    if (errno != EEXIST) throw_system_error("rename", stage.directory());
    throw Error(fmt::format("there is already a stage named '{}'; nothing was renamed", renamed.name()),
                "choose another name, or remove that stage first");
  }
  sync_directory(std::string(parent_of(stage.directory())));
}

std::vector<std::string> move_stages(const std::string& old_workspace, const store::Stage& here) {
  const std::vector<store::Stage> stages = store::stages_of(old_workspace, here.home());
  if (stages.empty()) {
    throw Error(fmt::format("{} has no stages", printable(old_workspace)), "see all that there are: stage list --all");
  }
  const std::string from = stages.front().shared_directory();
  const std::string to = here.shared_directory();
  if (from != to) {
    if (!store::stages_of(here.workspace(), here.home()).empty()) throw_occupied(here);
    const ExclusiveAccess exclusive(stages, "moved");
    const Fd keeps_new_stages_away = here.lock_home(LockMode::exclusive);
    if (rename(from.c_str(), to.c_str()) != 0) {
      if (errno != ENOTEMPTY && errno != EEXIST) throw_system_error("move", from);
      throw Error(fmt::format("earlier stages of {} have left files in {}; nothing was moved",
                              printable(here.workspace()), printable(to)),
                  "clear them away: stage gc");
    }
    sync_directory(here.home());
  }
  // After a crash here, `move` with the present path as OLD_DIR does the rest.
  replace_file(join(to, "workspace"), here.workspace());
  note_present_directory(here);
  std::vector<std::string> names;
  for (const store::Stage& stage : store::stages_of(here.workspace(), here.home())) {
    follow_git_directory(stage);
    names.push_back(stage.name());
  }
  return names;
}

void note_directory(const store::Stage& stage) {
  try {
    const auto identity = exists(directory_note(stage)) ? std::nullopt : identity_of_directory(stage.workspace());
    if (identity) store::write_sealed_file(directory_note(stage), kDirectoryFormat, *identity);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next mount tries again
  }
}

bool has_other_directory(const store::Stage& stage) {
  const auto noted = noted_directory(stage);
  const auto present = noted ? identity_of_directory(stage.workspace()) : std::nullopt;
  if (!present || present == noted || store::stages_of(stage.workspace(), stage.home()).empty()) return false;
  try {
    if (!has_noted_commit(stage)) return true;
    note_present_directory(stage);
    return false;
  } catch (const Error&) {
    return true;
  }
}

std::vector<std::string> earlier_paths_of(const store::Stage& stage) {
  const auto identity = identity_of_directory(stage.workspace());
  std::vector<std::string> paths = identity ? store::known_workspaces(stage.home()) : std::vector<std::string>();
  std::erase_if(paths, [&](const std::string& path) {
    return path == stage.workspace() || noted_directory({path, stage.name(), stage.home()}) != identity ||
           identity_of_directory(path) == identity || store::stages_of(path, stage.home()).empty();
  });
  return paths;
}

}  // namespace stage::stager
