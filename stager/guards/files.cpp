#include "stager/guards/files.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/files.h"
#include "data/whole_content.h"
#include "layer/compare.h"

namespace stage::stager {
namespace {

constexpr size_t kMostSymlinks = 40;  // the kernel's own limit
constexpr uint64_t kLongestRead = 4 << 20;

void push_names(std::vector<std::string>& pending, std::string_view path) {
  const std::vector<Name> names = components_of(path);
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (*name != ".") pending.emplace_back(*name);
  }
}

}  // namespace

HostFiles::Source HostFiles::source_of(const std::string& path) const {
  const std::string& root = snapshot_.workspace().root();
  if (!with_stage_ || !is_within(path, root) || path == root) return {.is_host = true};
  const std::string_view inside = relative_to(path, root);
  if (const layer::Record* record = paths_.find(inside)) return {.record = record};
  return {.is_host = paths_.shows_workspace(inside)};
}

uint32_t HostFiles::type_at(const std::string& path) const {
  const Source source = source_of(path);
  if (source.record != nullptr) return source.record->attributes.mode & S_IFMT;
  struct stat status {};
  return source.is_host && lstat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

std::string HostFiles::target_of(const std::string& link) const {
  if (const layer::Record* record = source_of(link).record) return record->target;
  return symlink_target_or_empty(link);
}

Route HostFiles::route(const std::string& path) const {
  Route route{.end = "/", .type = S_IFDIR};
  std::vector<std::string> pending;  // a stack of the names still to resolve
  push_names(pending, path);
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    route.end = name == ".." ? std::string(parent_of(route.end)) : join(route.end, name);
    route.type = type_at(route.end);
    if (!S_ISLNK(route.type)) {
      if (!pending.empty()) route.directories.push_back(route.end);
      continue;
    }
    route.symlinks.push_back(route.end);
    const std::string target = target_of(route.end);
    if (target.empty() || route.symlinks.size() > kMostSymlinks) break;
    push_names(pending, target);
    route.end = target.starts_with('/') ? "/" : std::string(parent_of(route.end));
    route.type = S_IFDIR;
  }
  return route;
}

std::string HostFiles::read(const std::string& path) const {
  const Route found = route(path);
  if (!S_ISREG(found.type)) return {};
  std::optional<layer::Content> content;
  if (const layer::Record* record = source_of(found.end).record) {
    content = layer::staged_content(snapshot_, *record);
  } else if (Fd file = try_open_at(AT_FDCWD, found.end, O_RDONLY | O_NONBLOCK | O_NOFOLLOW)) {
    content = layer::whole_content(std::move(file));
  }
  if (!content) return {};
  content->size = std::min(content->size, kLongestRead);
  return content->read_all();
}

std::vector<HostFiles::Entry> HostFiles::list(const std::string& directory) const {
  std::vector<Entry> entries;
  if (const Fd opened = try_open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
    for (DirectoryEntry& entry : list_directory(opened.get())) {
      if (with_stage_ && !source_of(join(directory, entry.name)).is_host) continue;
      const uint32_t type = entry.type == DT_UNKNOWN ? type_at(join(directory, entry.name)) : DTTOIF(entry.type);
      entries.push_back({std::move(entry.name), type});
    }
  }
  const layer::State& state = snapshot_.state();
  const bool is_root = with_stage_ && directory == snapshot_.workspace().root();
  const layer::Record* record = is_root ? state.record(layer::kRootId) : source_of(directory).record;
  if (const layer::State::Entries* staged = record != nullptr ? state.entries(record->id) : nullptr) {
    for (const auto& [name, id] : *staged) entries.push_back({name, type_at(join(directory, name))});
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

}  // namespace stage::stager
