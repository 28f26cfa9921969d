#include "store/stage.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "store/labels.h"
#include "store/stand_in.h"

namespace stage::store {
namespace {

constexpr size_t kLongestName = 100;

bool is_stage_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  // A name also becomes part of a git ref.
  return !name.empty() && name.size() <= kLongestName && std::all_of(name.begin(), name.end(), is_allowed) &&
         name[0] != '.' && name[0] != '-' && name.find("..") == std::string_view::npos && !name.ends_with(".lock");
}

std::string key_of(const std::string& workspace) {
  return fmt::format("{:016x}", hash64(workspace));
}

}  // namespace

std::string_view name_of(Volume volume) {
  return volume == Volume::workspace ? "workspace" : volume == Volume::git ? "git" : "home";
}

std::string state_home() {
  if (const auto home = environment_variable("STAGE_HOME")) return resolve_what_exists(*home);
  if (const auto state = environment_variable("XDG_STATE_HOME"); state && state->starts_with('/')) {
    return resolve_what_exists(join(*state, "stage"));
  }
  if (const auto home = environment_variable("HOME")) return resolve_what_exists(join(*home, ".local/state/stage"));
  throw Error("there is no place to keep stages: HOME is not set", "set STAGE_HOME to a directory of your own");
}

std::optional<std::string> config_home() {
  if (const auto config = environment_variable("XDG_CONFIG_HOME"); config && config->starts_with('/')) {
    return join(*config, "stage");
  }
  const auto home = environment_variable("HOME");
  return home ? std::optional(join(*home, ".config/stage")) : std::nullopt;
}

Stage::Stage(std::string workspace, std::string name, std::string home)
    : workspace_(std::move(workspace)), name_(std::move(name)), home_(std::move(home)) {
  if (is_stage_name(name_)) return;
  throw Error(fmt::format("'{}' is not a valid stage name", printable(name_)),
              fmt::format("use up to {} letters, digits, '-', '_' and single dots, starting with a letter or digit",
                          kLongestName),
              ExitCode::usage);
}

std::optional<Stage> Stage::at(const std::string& directory) {
  const std::string_view shared = parent_of(parent_of(directory));
  const auto workspace = read_file_if_present(join(shared, "workspace"));
  if (!workspace || !is_stage_name(stage::name_of(directory))) return std::nullopt;
  Stage stage(*workspace, std::string(stage::name_of(directory)), std::string(parent_of(shared)));
  if (!stage.exists()) return std::nullopt;
  return stage;
}

std::string Stage::shared_directory() const {
  return join(home_, key_of(workspace_));
}

std::string Stage::directory() const {
  return shared_directory() + "/stages/" + name_;
}

std::string Stage::file(std::string_view name) const {
  return join(directory(), name);
}

std::string Stage::journal(Volume volume) const {
  return file(volume == Volume::workspace ? "journal" : fmt::format("{}.journal", name_of(volume)));
}

std::string Stage::view(Volume volume) const {
  return file(volume == Volume::workspace ? "view" : fmt::format("{}.view", name_of(volume)));
}

bool Stage::exists() const {
  return stage::exists(directory());
}

bool Stage::create(const std::function<void(const std::string&)>& fill) const {
  if (exists()) {
    mend_labels(*this);
    return false;
  }
  make_directories(home_);
  const Fd keeps_shared_directory = lock_home(LockMode::shared);
  const std::string draft = fmt::format("{}/stages/.new-{:016x}", shared_directory(), random64());
  make_directories(draft);
  try {
    // The user may have made the state directory readable by others, so we restrict it. A shared one, such as /tmp,
    // stays as it is.
    const struct stat home = stat_of(open_at(AT_FDCWD, home_, O_PATH).get());
    if (home.st_uid == geteuid() && (home.st_mode & S_ISVTX) == 0 && (home.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      check(chmod(home_.c_str(), S_IRWXU), "restrict", home_);
    }
    const std::string label = join(shared_directory(), "workspace");
    if (read_file_if_present(label) != workspace_) replace_file(label, workspace_);
    if (fill) fill(draft);
    if (const auto git = read_root(join(draft, "git.root"))) write_root(join(draft, "git.root"), *git);
    // rename(2) replaces an empty directory. With this file in it, a process that creates the same stage at the same
    // time cannot replace ours.
    open_at(AT_FDCWD, join(draft, "lock"), O_RDONLY | O_CREAT);
    if (rename(draft.c_str(), directory().c_str()) == 0) return true;
    if (errno != EEXIST && errno != ENOTEMPTY) throw_system_error("create", directory());
  } catch (...) {
    remove_tree(draft);
    throw;
  }
  remove_tree(draft);
  return false;
}

std::optional<std::string> Stage::root(Volume volume) const {
  if (volume == Volume::workspace) return StandIn::of(workspace_).value_or(workspace_);
  return read_root(file(fmt::format("{}.root", name_of(volume))));
}

void Stage::set_root(Volume volume, const std::string& path) const {
  write_root(file(fmt::format("{}.root", name_of(volume))), path);
}

std::vector<Volume> Stage::applied_volumes() const {
  if (root(Volume::git)) return {Volume::workspace, Volume::git};
  return {Volume::workspace};
}

Fd Stage::try_lock_journals() const {
  Fd lock = open_at(AT_FDCWD, file("lock"), O_RDWR | O_CREAT);
  if (!try_lock_file(lock.get(), LockMode::exclusive)) return {};
  return lock;
}

Fd Stage::lock_home(LockMode mode) const {
  Fd lock = open_at(AT_FDCWD, home_, O_RDONLY | O_DIRECTORY);
  lock_file(lock.get(), mode);
  return lock;
}

std::string Stage::scratch_name() const {
  return ".stage-apply-" + key_of(workspace_);
}

std::vector<Stage> stages_of(const std::string& workspace, const std::string& home) {
  std::vector<Stage> stages;
  for (auto& entry : list_directory(join(home, key_of(workspace)) + "/stages")) {
    if (is_stage_name(entry.name)) stages.emplace_back(workspace, std::move(entry.name), home);
  }
  std::sort(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) { return a.name() < b.name(); });
  return stages;
}

std::vector<std::string> known_workspaces(const std::string& home) {
  std::vector<std::string> workspaces;
  for (const auto& entry : list_directory(home)) {
    if (entry.name.size() != key_of("").size()) continue;
    auto workspace = read_file_if_present(join(home, entry.name) + "/workspace");
    if (workspace && key_of(*workspace) == entry.name) workspaces.push_back(std::move(*workspace));
  }
  std::sort(workspaces.begin(), workspaces.end());
  return workspaces;
}

}  // namespace stage::store
