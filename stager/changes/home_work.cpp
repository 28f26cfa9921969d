#include "stager/changes/home_work.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "home/tokens.h"
#include "state/unless_denied.h"

namespace stage::stager {
namespace {

// Directories of $HOME that tools manage. They are never taken for the user's work, although some hold git
// repositories.
constexpr std::array<std::string_view, 22> kToolDirectories{
    "go/pkg",     "go/bin",     "snap", "miniconda3", "miniforge3", "anaconda3",   "micromamba", "Android",
    "R",          "perl5",      "sdk",  "nltk_data",  ".nvm",       ".pyenv",      ".rbenv",     ".asdf",
    ".oh-my-zsh", ".linuxbrew", ".fzf", ".cache",     ".local",     "node_modules"};
constexpr std::array<std::string_view, 10> kProjectFiles{
    ".hg",     ".jj",      "package.json", "Cargo.toml",     "go.mod",
    "pom.xml", "Makefile", "meson.build",  "CMakeLists.txt", "pyproject.toml"};
// Up to this size, reading the journal takes no time that anyone would notice.
constexpr off_t kSmallJournal = 256 << 10;

// Whether a file is one that merely using a project writes, as `git status` or a Python import does.
bool is_by_product(std::string_view path) {
  const std::vector<Name> names = components_of(path);
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  const Name name = stage::name_of(path);
  return has("__pycache__") || has("node_modules") ||
         (has(".git") && (name == "index" || name == "FETCH_HEAD" || name.ends_with(".lock")));
}

class HomeWorkFinder {
 public:
  explicit HomeWorkFinder(const layer::Snapshot& snapshot) : real_(snapshot.workspace()) {}

  // False if no work can lie at or under the path.
  bool may_hold_work(std::string_view path) {
    const auto is_tools = [&](std::string_view directory) { return is_within(path, directory); };
    if (path.empty() || std::ranges::any_of(kToolDirectories, is_tools)) return false;
    if (!path.starts_with('.')) return true;
    // A hidden directory holds work only if it is a repository in the real home, such as ~/.dotfiles or ~/.config/nvim.
    const std::vector<Name> names = components_of(path);
    const std::string top =
        names[0] == ".config" && names.size() > 1 ? join(names[0], names[1]) : std::string(names[0]);
    const auto [known, is_new] = repositories_.try_emplace(top);
    if (is_new) known->second = has_real(join(top, ".git"));
    return known->second;
  }

  bool may_hold_work(const layer::State& state) {
    bool found = false;
    layer::for_each_entry(state, [&](const std::string& path, const layer::Record& record) {
      found = found || (!record.is_directory() && may_hold_work(path));
    });
    return found || std::ranges::any_of(state.all_claims(), [&](const auto& claims) {
             return std::ranges::any_of(
                 claims.second, [&](const auto& claim) { return may_hold_work(join(claims.first, claim.first)); });
           });
  }

  // The nearest repository above a path, or else the topmost directory with a build file. Empty if there is neither.
  const std::string& project_of(const layer::State& state, std::string_view directory) {
    static const std::string kNone;
    if (directory.empty()) return kNone;
    if (const auto known = projects_.find(directory); known != projects_.end()) return known->second;
    const auto has = [&](std::string_view name) {
      return state.find(join(directory, name)) != nullptr || has_real(join(directory, name));
    };
    std::string project = project_of(state, parent_of(directory));
    if (has(".git") || (project.empty() && std::ranges::any_of(kProjectFiles, has))) project = directory;
    return projects_.emplace(directory, std::move(project)).first->second;
  }

 private:
  bool has_real(const std::string& path) const {
    return layer::unless_denied([&] { return real_.stat(path).has_value(); });
  }

  const layer::Workspace& real_;
  std::map<std::string, bool> repositories_;
  std::map<std::string, std::string, std::less<>> projects_;
};

std::vector<HomeWork> work_in(const layer::Snapshot& snapshot) {
  HomeWorkFinder finder(snapshot);
  Changes changes = find_home_changes(snapshot);
  std::erase_if(changes, [&](const Change& change) {
    return change.is_directory() || is_by_product(change.path) ||
           !(finder.may_hold_work(change.path) || finder.may_hold_work(change.old_path));
  });
  if (!changes.empty()) classify(changes, snapshot, {});
  std::map<std::string, HomeWork> places;
  for (const Change& change : changes) {
    const std::string& path = finder.may_hold_work(change.path) ? change.path : change.old_path;
    const std::string& project = finder.project_of(snapshot.state(), parent_of(path));
    if (change.ignored && !project.empty()) continue;
    const std::string top = project.empty() ? path.substr(0, path.find('/')) : project;
    HomeWork& work = places[top];
    work.path = join(snapshot.workspace().root(), top);
    ++work.changes;
    work.is_directory = top != path;
    work.is_project = work.is_project || !project.empty() || (work.is_directory && change.kind != Kind::added);
  }
  std::vector<HomeWork> found;
  found.reserve(places.size());
  for (auto& [top, work] : places) found.push_back(std::move(work));
  return found;
}

}  // namespace

Changes find_home_changes(const layer::Snapshot& home) {
  Changes changes = find_changes(home);
  std::erase_if(changes, [](const Change& change) {
    return change.record != nullptr && home::is_copy_without_tokens(*change.record, change.base);
  });
  return changes;
}

std::vector<HomeWork> find_home_work(const store::Stage& stage) {
  struct stat journal {};
  const auto root = stage.root(store::Volume::home);
  if (!root || !exists(*root) || stat(stage.journal(store::Volume::home).c_str(), &journal) != 0) return {};
  // Most layers hold only caches, and then we skip the comparison with the real home. For a large journal a note
  // records that finding, so that the journal is not read again until it changes.
  const std::string note = stage.file("home.only-caches");
  const std::string version = fmt::format("{} {}.{}", journal.st_size, journal.st_mtim.tv_sec, journal.st_mtim.tv_nsec);
  if (journal.st_size > kSmallJournal && read_file_if_present(note) == version) return {};
  bool has_only_caches = false;
  const layer::Snapshot snapshot(stage, store::Volume::home, std::nullopt,
                                 [&](layer::State& stored, const layer::Snapshot& reading) {
                                   has_only_caches = !HomeWorkFinder(reading).may_hold_work(stored);
                                   if (has_only_caches) stored = layer::State();
                                 });
  if (!has_only_caches) return work_in(snapshot);
  try {
    if (journal.st_size > kSmallJournal) replace_file(note, version, false);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as on a full disk; the note only saves time
  }
  return {};
}

}  // namespace stage::stager
