#include "stager/sync/file_versions.h"

#include "data/whole_content.h"
#include "layer/compare.h"

namespace stage::stager {

FileVersion version_in(const layer::Workspace& base, const std::string& path) {
  const auto version = base.stat(path);
  if (!version) return {};
  FileVersion found{version->attributes.mode};
  if (const layer::Manifest::Row* row = base.pinned()->manifest().find(path)) found.entry = row->entry();
  if (found.entry) found.object = found.entry->object;
  found.content = [&base, path, is_link = S_ISLNK(found.mode)] {
    return is_link ? layer::content_in_memory(base.read_link(path)) : layer::workspace_content(base, path);
  };
  return found;
}

FileVersion version_in(const layer::Snapshot& view, const std::string& path) {
  const layer::Record* record = view.state().find(path);
  if (record == nullptr)
    return shows_workspace(view.state(), path) ? version_in(view.workspace(), path) : FileVersion();
  return {.mode = view.attributes(*record).mode, .content = [&view, record] {
            return record->is_file() ? staged_content(view, *record) : layer::content_in_memory(record->target);
          }};
}

FileVersion version_in(const GitMove& git, const std::string& path, const CommittedFile& file, FileVersion like) {
  if (file.mode == 0) return like.is_directory() ? like : FileVersion();
  // Git records only whether a file is executable, so the other mode bits come from `like`.
  uint32_t mode = S_ISLNK(file.mode) ? S_IFLNK | ACCESSPERMS : file.mode;
  if (S_ISREG(mode) && S_ISREG(like.mode) && ((mode ^ like.mode) & S_IXUSR) == 0) mode = like.mode;
  if (like.object == file.id && like.mode == mode) return like;
  return {.mode = mode, .object = file.id, .content = [&git, path, file] {
            return layer::content_in_memory(git.read(path, file, S_ISREG(file.mode)));
          }};
}

bool has_same_content(const FileVersion& one, const FileVersion& other) {
  if (one.type() != other.type()) return false;
  if (!S_ISREG(one.mode) && !S_ISLNK(one.mode)) return true;
  if (!one.object.empty() && !other.object.empty()) return one.object == other.object;
  if (one.entry && other.entry && is_same_content(*one.entry, *other.entry)) return true;
  return layer::same_bytes(one.content(), other.content());
}

}  // namespace stage::stager
