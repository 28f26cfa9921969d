#include "stager/git/view/files.h"

#include <dirent.h>

#include <algorithm>
#include <set>

#include "layer/compare.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

bool only_borrows(const layer::Record& record, std::string_view path) {
  return !record.is_directory() && record.borrows() && record.origin->path == path;
}

}  // namespace

void visit_records(const layer::State& state, const std::string& root,
                   const std::function<bool(const std::string&, const layer::Record&)>& visit) {
  std::vector<std::pair<std::string, const layer::Record*>> pending{{root, state.find(root)}};
  while (!pending.empty()) {
    const auto [path, record] = std::move(pending.back());
    pending.pop_back();
    if (record == nullptr) continue;
    if (!visit(path, *record)) return;
    if (const layer::State::Entries* entries = state.entries(record->id)) {
      for (const auto& [name, id] : *entries) pending.emplace_back(join(path, name), state.record(id));
    }
  }
}

void visit_claims(const layer::State& state, std::string_view directory,
                  const std::function<void(const std::string&, const layer::Base&)>& visit) {
  for (const auto& [parent, claims] : state.all_claims()) {
    if (!is_within(parent, directory)) continue;
    for (const auto& [name, base] : claims) visit(join(parent, name), base);
  }
}

bool MountedGitFiles::has_head(const std::string& directory) const {
  const std::string head = join(directory, "HEAD");
  return holder_.record(head) || workspace().stat(head);
}

std::optional<GitPlace> MountedGitFiles::place_of(std::string_view path) const {
  const std::vector<Name> names = components_of(path);
  const auto innermost = std::find(names.rbegin(), names.rend(), ".git");
  if (innermost == names.rend() && volume_ != store::Volume::git) return std::nullopt;
  auto next = static_cast<size_t>(names.rend() - innermost);
  const auto first = [&](size_t count) {
    return count == 0 ? std::string() : std::string(path.begin(), names[count - 1].end());
  };
  CheckoutPaths checkout{first(next), first(next)};
  while (next + 2 < names.size()) {
    if (names[next] == "worktrees" && checkout.directory == checkout.repository) {
      checkout.directory = first(next += 2);
      continue;
    }
    if (names[next] != "modules") break;
    // A submodule's name may have slashes in it, so its git directory is the first one below `modules` that has a HEAD.
    size_t end = next + 2;
    while (end < names.size() && !has_head(first(end))) ++end;
    if (end == names.size()) break;
    checkout.repository = checkout.directory = first(next = end);
  }
  std::string name(relative_to(path, checkout.directory));
  return GitPlace{std::move(checkout), std::move(name)};
}

bool MountedGitFiles::is_shared(const std::string& repository) const {
  const auto record = holder_.record(repository);
  const bool is_in_place = record ? record->is_directory() && record->borrows() && record->origin->path == repository
                                  : holder_.shows_workspace(repository);
  return is_in_place && workspace().stat(join(repository, "HEAD"));
}

std::vector<std::string> MountedGitFiles::staged_repositories() const {
  std::vector<std::string> directories;
  holder_.inspect([&](const layer::State& state) {
    std::vector<std::pair<std::string, layer::NodeId>> pending{{"", layer::kRootId}};
    while (!pending.empty()) {
      const auto [path, directory] = std::move(pending.back());
      pending.pop_back();
      if (outer_git_directory(volume_, path)) directories.push_back(path);
      const layer::State::Entries* entries = state.entries(directory);
      if (entries == nullptr) continue;
      for (const auto& [name, id] : *entries) {
        // Descend only into directories that borrow: one that the stage has made cannot hold a repository of the
        // workspace's.
        const layer::Record* record = state.record(id);
        if (record != nullptr && record->is_directory() && record->borrows())
          pending.emplace_back(join(path, name), id);
      }
    }
  });
  std::set<std::string> repositories;
  for (const std::string& directory : directories) {
    if (const auto place = place_of(join(directory, "HEAD"))) repositories.insert(place->checkout.repository);
  }
  return {repositories.begin(), repositories.end()};
}

std::vector<CheckoutPaths> MountedGitFiles::checkouts_of(const std::string& repository) const {
  const std::string linked = join(repository, "worktrees");
  std::set<std::string> directories{repository};
  for (const std::string& name : staged_names(linked)) directories.insert(join(linked, name));
  for (const DirectoryEntry& entry : workspace().list(linked)) directories.insert(join(linked, entry.name));
  std::vector<CheckoutPaths> checkouts;
  for (const std::string& directory : directories) {
    if (in_view(join(directory, "HEAD"))) checkouts.push_back({repository, directory});
  }
  return checkouts;
}

bool MountedGitFiles::has_reftable(const std::string& repository) const {
  const std::string list = join(repository, "reftable/tables.list");
  return holder_.record(list) || workspace().stat(list);
}

std::optional<layer::Record> MountedGitFiles::record(const std::string& path) const {
  const auto found = holder_.record(path);
  return found && only_borrows(*found, path) ? std::nullopt : found;
}

std::optional<layer::Base> MountedGitFiles::base(const std::string& path) const {
  const auto found = holder_.record(path);
  return found && only_borrows(*found, path) ? std::nullopt : holder_.base(path);
}

bool MountedGitFiles::follows_workspace(const std::string& path) const {
  bool follows = false;
  holder_.inspect([&](const layer::State& state) {
    const layer::Record* found = state.find(path);
    follows = found != nullptr ? only_borrows(*found, path) : layer::shows_workspace(state, path);
  });
  return follows;
}

bool MountedGitFiles::is_staged(const std::string& path) const {
  return record(path) || base(path);
}

std::vector<std::string> MountedGitFiles::staged_files(const std::string& root) const {
  std::set<std::string> paths;
  holder_.inspect([&](const layer::State& state) {
    const layer::Base* own = state.claim(root);
    const layer::Record* top = state.find(root);
    if (own != nullptr && top == nullptr && !S_ISDIR(own->version.attributes.mode)) paths.insert(root);
    visit_records(state, root, [&](const std::string& path, const layer::Record& record) {
      if (!record.is_directory() && !only_borrows(record, path)) paths.insert(path);
      return true;
    });
    if (top != nullptr ? !top->is_directory() : own == nullptr) return;
    visit_claims(state, root, [&](const std::string& path, const layer::Base& base) {
      if (!S_ISDIR(base.version.attributes.mode) && state.find(path) == nullptr) paths.insert(path);
    });
  });
  return {paths.begin(), paths.end()};
}

std::vector<std::string> MountedGitFiles::staged_names(const std::string& directory) const {
  std::set<std::string> names;
  holder_.inspect([&](const layer::State& state) {
    const layer::Record* record = state.find(directory);
    if (const layer::State::Entries* entries = record != nullptr ? state.entries(record->id) : nullptr) {
      for (const auto& [name, id] : *entries) names.insert(name);
    }
    if (const layer::State::Claims* claims = state.claims_in(directory)) {
      for (const auto& [name, base] : *claims) names.insert(name);
    }
  });
  return {names.begin(), names.end()};
}

std::optional<std::string> MountedGitFiles::in_workspace(const std::string& path) const {
  const auto content = layer::workspace_content(workspace(), path);
  return content ? std::optional(content->read_all()) : std::nullopt;
}

std::optional<std::string> MountedGitFiles::in_base(const std::string& path) const {
  const auto base = this->base(path);
  if (!base) return this->record(path) ? std::nullopt : in_view(path);
  if (auto text = holder_.text_of(*base)) return text;
  auto present = in_workspace(path);
  const bool is_the_same = base->digest ? present && digest_of(*present) == *base->digest : !is_outdated(path);
  return is_the_same ? present : std::nullopt;
}

bool MountedGitFiles::is_changed(const std::string& path) const {
  const auto record = this->record(path);
  const auto base = this->base(path);
  if (!record || !base) return record || base;
  if (base->text == record->blob) return false;
  const auto bytes = in_view(path);
  return !bytes || base->digest != digest_of(*bytes);
}

bool MountedGitFiles::is_outdated(const std::string& path) const {
  const auto base = this->base(path);
  const auto present = workspace().stat(path);
  return base && present ? !base->version.untouched_in(*present) : base || present;
}

// Git writes each such file under another name and renames it into place, so the ctimes of the directories are enough.
Time MountedGitFiles::last_use(const std::string& repository) const {
  Time last;
  const auto note = [&](const std::string& directory) {
    const auto version = workspace().stat(directory);
    if (layer::is_directory(version)) last = std::max(last, version->attributes.ctime);
    return layer::is_directory(version);
  };
  note(repository);
  note(join(repository, "objects/pack"));
  std::vector<std::string> pending{join(repository, "refs"), join(repository, "reftable")};
  const std::string linked = join(repository, "worktrees");
  for (const DirectoryEntry& entry : workspace().list(linked)) {
    const std::string directory = join(linked, entry.name);
    note(directory);
    pending.insert(pending.end(), {join(directory, "refs"), join(directory, "reftable")});
  }
  while (!pending.empty()) {
    const std::string directory = std::move(pending.back());
    pending.pop_back();
    if (!note(directory)) continue;
    for (const DirectoryEntry& entry : workspace().list(directory)) {
      if (entry.type == DT_DIR || entry.type == DT_UNKNOWN) pending.push_back(join(directory, entry.name));
    }
  }
  return last;
}

}  // namespace stage::stager
