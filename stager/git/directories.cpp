#include "stager/git/directories.h"

#include "layer/compare.h"

namespace stage::stager {
namespace {

std::optional<std::string> bytes_of(const std::optional<layer::Content>& content) {
  return content ? std::optional(content->read_all()) : std::nullopt;
}

}  // namespace

std::optional<std::string_view> outer_git_directory(store::Volume volume, std::string_view path) {
  if (volume == store::Volume::git) return "";
  if (!is_in_git(path)) return std::nullopt;
  for (const Name name : components_of(path)) {
    if (name == ".git") return path.substr(0, name.end() - path.begin());
  }
  return std::nullopt;
}

std::optional<std::string> git_directory_of(const layer::Snapshot& snapshot, std::string_view path) {
  const auto outer = outer_git_directory(snapshot.volume(), path);
  if (!outer) return std::nullopt;
  std::string directory(*outer);
  std::string reached = directory;
  bool in_modules = false;
  for (const Name name : components_of(relative_to(path, *outer))) {
    reached = join(reached, name);
    if (in_modules) {
      const std::string head = join(reached, "HEAD");
      in_modules = !snapshot.workspace().stat(head) && snapshot.state().find(head) == nullptr;
      if (!in_modules) directory = reached;
    } else if (name == "modules" && parent_of(reached) != join(directory, "worktrees")) {
      in_modules = true;
    } else if (const std::string worktrees = join(directory, "worktrees");
               reached != worktrees && parent_of(reached) != worktrees) {
      // The walk stops here unless it is in worktrees/NAME, where a linked worktree has a `modules` directory of its
      // own.
      break;
    }
  }
  return directory;
}

std::optional<Time> oldest_change(const layer::Snapshot& snapshot, std::string_view directory) {
  std::optional<Time> oldest;
  const auto visit = [&](const std::string& path, const layer::Record& record) {
    const Time changed = record.attributes.ctime;
    if (!is_within(path, directory) || (record.origin && record.origin->version.attributes.ctime == changed)) return;
    oldest = std::min(oldest.value_or(changed), changed);
  };
  if (const layer::Record* root = snapshot.state().record(layer::kRootId)) visit("", *root);
  snapshot.for_each_entry(visit);
  return oldest;
}

GitFile::GitFile(const layer::Snapshot& snapshot, std::string path)
    : snapshot_(snapshot),
      path_(std::move(path)),
      record_(snapshot.state().find(path_)),
      base_(snapshot.state().claim(path_)) {
  if (record_ != nullptr && !record_->is_file()) record_ = nullptr;
  if (base_ != nullptr && !S_ISREG(base_->version.attributes.mode)) base_ = nullptr;
}

std::optional<std::string> GitFile::in_stage() const {
  return record_ != nullptr ? bytes_of(staged_content(snapshot_, *record_)) : std::nullopt;
}

std::optional<std::string> GitFile::in_workspace() const {
  return bytes_of(workspace_content(snapshot_.workspace(), path_));
}

std::optional<Time> GitFile::mtime() const {
  const auto present = snapshot_.workspace().stat(path_);
  return present ? std::optional(present->attributes.mtime) : std::nullopt;
}

std::optional<std::string> GitFile::in_base() const {
  if (base_ == nullptr || base_->has_unseen_edit) return std::nullopt;
  if (const auto text = kept_text(snapshot_, *base_)) return text->read_all();
  const auto present = snapshot_.workspace().stat(path_);
  if (present && holds_base(snapshot_.workspace(), path_, *present, *base_)) return in_workspace();
  return std::nullopt;
}

std::optional<Index> parse_index(const GitFile& file, const std::optional<std::string>& bytes) {
  if (!bytes) return Index();
  // A shared index is named after the hash of its bytes, so either side's copy will do.
  return parse_index(*bytes, [&](const std::string& name) {
    const auto users = file.beside(name).in_workspace();
    return users ? users : file.beside(name).in_stage();
  });
}

IndexChange compare_index(const GitFile& index) {
  if (!index.is_staged()) return {};
  const auto same = [&](const std::optional<std::string>& one, const std::optional<std::string>& other) {
    if (one == other) return true;
    const auto first = parse_index(index, one);
    const auto second = first ? parse_index(index, other) : std::nullopt;
    return second && first->rows == second->rows;
  };
  const auto staged = index.in_stage();
  const auto present = index.in_workspace();
  if (same(staged, present)) return {};
  const auto old = index.in_base();
  if (!old && index.base() != nullptr) return {true, true};
  const bool in_stage = !same(staged, old);
  return {in_stage, !in_stage || !same(present, old)};
}

}  // namespace stage::stager
