#include "stager/git/directories.h"

#include "layer/compare.h"
#include "stager/git/index.h"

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
    if (!in_modules && name != "modules") break;
    reached = join(reached, name);
    const std::string head = join(reached, "HEAD");
    in_modules = !in_modules || (!snapshot.workspace().stat(head) && snapshot.state().find(head) == nullptr);
    if (!in_modules) directory = reached;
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

bool git_was_used_since(const layer::Workspace& workspace, const std::string& directory, Time time,
                        const std::function<bool(const std::string& path)>& is_exempt) {
  for (std::vector<std::string> pending{directory, join(directory, "objects/pack")}; !pending.empty();) {
    const std::string reached = std::move(pending.back());
    pending.pop_back();
    for (const DirectoryEntry& entry : workspace.list(reached)) {
      if (reached == directory && (entry.name == "objects" || entry.name == "modules" || entry.name == "lfs")) continue;
      std::string path = join(reached, entry.name);
      const auto version = workspace.stat(path);
      if (version && S_ISDIR(version->attributes.mode)) {
        pending.push_back(std::move(path));
      } else if (version && version->attributes.mtime > time && !(is_exempt && is_exempt(path))) {
        return true;
      }
    }
  }
  return false;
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

std::optional<std::string> GitFile::in_base() const {
  if (base_ == nullptr || base_->overtaken) return std::nullopt;
  if (const auto text = kept_text(snapshot_, *base_)) return text->read_all();
  const auto present = snapshot_.workspace().stat(path_);
  if (present && holds_base(snapshot_.workspace(), path_, *present, *base_)) return in_workspace();
  return std::nullopt;
}

IndexChange compare_index(const GitFile& index) {
  if (!index.is_staged()) return {};
  const auto digest = [](const std::optional<std::string>& bytes) {
    return bytes ? std::optional(digest_of_index(*bytes)) : std::nullopt;
  };
  const auto staged = digest(index.in_stage());
  const auto present = digest(index.in_workspace());
  if (staged == present) return {};
  const auto old = digest(index.in_base());
  if (!old && index.base() != nullptr) return {true, true};
  return {staged != old, present != old};
}

bool is_in_git(std::string_view path) {
  return path == ".git" || path.starts_with(".git/") || path.ends_with("/.git") ||
         path.find("/.git/") != std::string_view::npos;
}

}  // namespace stage::stager
