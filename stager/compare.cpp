#include "stager/compare.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace stage::stager {
namespace {

constexpr uint64_t kChunk = 1 << 18;

// Where data next lies, so that two vast sparse files cost no more than what they hold.
uint64_t next_data(const layer::Content& content, uint64_t at) {
  const off_t found = lseek(content.fd->get(), static_cast<off_t>(content.offset + at), SEEK_DATA);
  if (found < 0) return errno == ENXIO ? content.size : at;
  return found - content.offset;
}

bool comes_from(const layer::Record& record, const layer::Version& version) {
  return record.origin && record.origin->version.identity == version.identity;
}

bool has_base_content(const layer::Snapshot& snapshot, const layer::Record& record, const layer::Base& base) {
  if (S_ISLNK(record.attributes.mode)) {
    return comes_from(record, base.version) || base.digest == digest_of(record.target);
  }
  if (!record.is_file()) return record.attributes.rdev == base.version.attributes.rdev;
  if (record.borrows() && comes_from(record, base.version)) return true;
  if (!base.digest || record.attributes.size != base.version.attributes.size) return false;
  const auto content = staged_content(snapshot, record);
  return content && content->digest() == *base.digest;
}

}  // namespace

bool shows_workspace(const layer::State& state, std::string_view path) {
  for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
    if (const layer::Record* record = state.find(above)) {
      return above != path && record->is_directory() && record->borrows() && record->origin->path == above;
    }
    if (state.claim(above) != nullptr) return false;
  }
  return !path.empty() || state.record(layer::kRootId) == nullptr;
}

std::optional<layer::Content> content_at(const layer::Workspace& workspace, std::string_view path) {
  Fd file = workspace.open(path);
  if (!file) return std::nullopt;
  const struct stat status = stat_of(file.get());
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return layer::Content{std::make_shared<const Fd>(std::move(file)), 0, static_cast<uint64_t>(status.st_size)};
}

std::optional<layer::Content> workspace_content(const layer::Workspace& workspace, std::string_view path) {
  try {
    return content_at(workspace, path);
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return std::nullopt;
  }
}

std::optional<layer::Content> staged_content(const layer::Snapshot& snapshot, const layer::Record& record) {
  try {
    return snapshot.content(record);
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != EIO) throw;
    return std::nullopt;
  }
}

std::optional<layer::Content> kept_text(const layer::Snapshot& snapshot, const layer::Base& base) {
  if (!base.text) return std::nullopt;
  try {
    layer::Content content = snapshot.data().open(*base.text);
    return content.digest() == base.digest ? std::optional(std::move(content)) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return std::nullopt;
  }
}

bool same_bytes(const std::optional<layer::Content>& one, const std::optional<layer::Content>& other) {
  if (!one || !other || one->size != other->size) return false;
  std::string left(std::min(one->size, kChunk), '\0');
  std::string right(left.size(), '\0');
  for (uint64_t at = 0; at < one->size;) {
    const size_t count = one->read(left, at);
    if (count == 0 || other->read(right, at) != count || left.compare(0, count, right, 0, count) != 0) return false;
    at += count;
    if (at < one->size) at = std::min(next_data(*one, at), next_data(*other, at));
  }
  return true;
}

bool same_xattrs(layer::Xattrs one, layer::Xattrs other) {
  const auto is_label = [](const auto& xattr) { return xattr.first == "security.selinux"; };
  std::erase_if(one, is_label);
  std::erase_if(other, is_label);
  return one == other;
}

bool equals_workspace(const layer::Snapshot& snapshot, const layer::Record& record, std::string_view path,
                      const layer::Version& present) {
  const layer::Workspace& workspace = snapshot.workspace();
  const layer::Attributes attributes = snapshot.attributes(record);
  if (attributes.mode != present.attributes.mode || attributes.rdev != present.attributes.rdev) return false;
  if (S_ISLNK(attributes.mode) && record.target != workspace.read_link(path)) return false;
  if (record.is_file() && !(record.borrows() && comes_from(record, present))) {
    if (attributes.size != present.attributes.size) return false;
    if (!same_bytes(staged_content(snapshot, record), workspace_content(workspace, path))) return false;
  }
  return same_xattrs(snapshot.xattrs(record), workspace.xattrs(path));
}

bool equals_base(const layer::Snapshot& snapshot, const layer::Record& record, std::string_view path,
                 const layer::Base& base) {
  const bool inherits = comes_from(record, base.version);
  const bool keeps_mode = inherits && !record.owns(layer::kOwnMode);
  if (!keeps_mode && record.attributes.mode != base.version.attributes.mode) return false;
  if (!has_base_content(snapshot, record, base)) return false;
  // A base holds no xattrs, so the workspace's stand in for them.
  return (inherits && !record.owns(layer::kOwnXattrs)) ||
         same_xattrs(snapshot.xattrs(record), snapshot.workspace().xattrs(path));
}

}  // namespace stage::stager
