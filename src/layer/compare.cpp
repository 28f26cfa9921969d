#include "layer/compare.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "state/path_cursor.h"
#include "state/unless_denied.h"

namespace stage::layer {
namespace {

constexpr uint64_t kChunk = 1 << 18;

// Runs a comparison, and returns false if it meets damaged data.
template <typename Comparison>
bool unless_damaged(Comparison is_same) {
  try {
    return is_same();
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return false;
  }
}

bool has_base_content(const Snapshot& snapshot, const Record& record, const Base& base) {
  if (S_ISLNK(record.attributes.mode)) {
    return comes_from(record, base.version) || base.digest == digest_of(record.target);
  }
  if (!record.is_file()) return record.attributes.rdev == base.version.attributes.rdev;
  if (record.borrows() && comes_from(record, base.version)) return true;
  if (!base.digest || record.attributes.size != base.version.attributes.size) return false;
  const auto content = staged_content(snapshot, record);
  return content && unless_damaged([&] { return content->digest() == *base.digest; });
}

}  // namespace

bool shows_workspace(const State& state, std::string_view path) {
  return PathCursor(state).shows_workspace(path);
}

std::optional<Content> content_at(const Workspace& workspace, std::string_view path) {
  SharedFd file = workspace.open_shared(path);
  if (!file) return std::nullopt;
  const Attributes attributes = workspace.stat(file).attributes;
  if (!S_ISREG(attributes.mode)) return std::nullopt;
  return Content{std::move(file), 0, attributes.size};
}

std::optional<Content> workspace_content(const Workspace& workspace, std::string_view path) {
  return unless_denied([&] { return content_at(workspace, path); });
}

std::optional<Content> staged_content(const Snapshot& snapshot, const Record& record) {
  try {
    auto content = snapshot.content(record);
    if (content && record.blob.is_packed()) content->verify();
    return content;
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != EIO) throw;
    return std::nullopt;
  }
}

std::optional<Content> kept_text(const Snapshot& snapshot, const Base& base) {
  if (!base.text) return std::nullopt;
  try {
    Content content = snapshot.data().open(*base.text);
    return content.digest() == base.digest ? std::optional(std::move(content)) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return std::nullopt;
  }
}

bool same_bytes(const std::optional<Content>& one, const std::optional<Content>& other) {
  if (!one || !other || one->size != other->size) return false;
  std::string left(std::min(one->size, kChunk), '\0');
  std::string right(left.size(), '\0');
  for (uint64_t at = 0; at < one->size;) {
    size_t count = 0;
    const auto is_same_piece = [&] {
      count = one->read(left, at);
      return count > 0 && other->read(right, at) == count && left.compare(0, count, right, 0, count) == 0;
    };
    if (!unless_damaged(is_same_piece)) return false;
    at += count;
    // Skip the holes that both have, so that comparing two huge sparse files costs only as much as their data.
    at = std::min(one->next_data(at), other->next_data(at));
  }
  return true;
}

bool equals_workspace(const Snapshot& snapshot, const Record& record, std::string_view path, const Version& present) {
  const Workspace& workspace = snapshot.workspace();
  const Attributes attributes = snapshot.attributes(record);
  if (attributes.mode != present.attributes.mode || attributes.rdev != present.attributes.rdev) return false;
  if (S_ISLNK(attributes.mode) && record.target != workspace.read_link(path)) return false;
  if (record.is_file() && !(record.borrows() && comes_from(record, present))) {
    if (attributes.size != present.attributes.size) return false;
    if (!same_bytes(staged_content(snapshot, record), workspace_content(workspace, path))) return false;
  }
  return same_xattrs(snapshot.xattrs(record), workspace.xattrs(path));
}

bool equals_base(const Snapshot& snapshot, const Record& record, std::string_view path, const Base& base) {
  const bool inherits = comes_from(record, base.version);
  const bool keeps_mode = inherits && !record.owns(kOwnMode);
  if (!keeps_mode && record.attributes.mode != base.version.attributes.mode) return false;
  if (!has_base_content(snapshot, record, base)) return false;
  // A base stores no xattrs, so the record's are compared with those that the workspace has now.
  return (inherits && !record.owns(kOwnXattrs)) ||
         same_xattrs(snapshot.xattrs(record), snapshot.workspace().xattrs(path));
}

bool holds_base(const Workspace& workspace, std::string_view path, const Version& present, const Base& base) {
  if (type_of(present) != type_of(base.version)) return false;
  const bool is_link = S_ISLNK(present.attributes.mode);
  if (!is_link && !S_ISREG(present.attributes.mode)) return true;
  // Compare the bytes where possible. Equal times prove nothing if two writes fell within one tick of the clock.
  if (base.digest) {
    if (is_link) return digest_of(workspace.read_link(path)) == *base.digest;
    if (present.attributes.size > kLargestText) return false;
    if (const auto content = workspace_content(workspace, path)) return content->digest() == *base.digest;
  }
  if (base.version.untouched_in(present)) return true;
  // The ctime has moved, which is harmless in two cases: a symlink cannot be edited in place, and a hard link's ctime
  // also moves when another of its names comes or goes.
  const Attributes& old = base.version.attributes;
  return base.version.identity == present.identity &&
         (is_link || (looks_unedited(old, present.attributes) && std::max(old.links, present.attributes.links) > 1));
}

bool looks_unedited(const Attributes& earlier, const Attributes& later) {
  return earlier.mode == later.mode && earlier.size == later.size && earlier.mtime == later.mtime;
}

}  // namespace stage::layer
