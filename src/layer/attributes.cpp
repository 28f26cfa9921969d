#include <linux/limits.h>
#include <sys/xattr.h>

#include "data/pinned_file.h"
#include "layer/acl.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// What ext4 fits into its one block, so that an apply can store whatever the view accepted.
constexpr size_t kRoomForXattrs = 4096 - 32 - 4;

size_t room_taken(const Xattrs& xattrs) {
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  size_t total = 0;
  for (const auto& [name, value] : xattrs)
    total += 16 + padded(name.size() - name.find('.') - 1) + padded(value.size());
  return total;
}

uint32_t without_set_id(uint32_t mode) {
  // Without group execution, set-group-id confers nothing, and stays.
  return mode & ~((mode & S_IXGRP) != 0 ? S_ISUID | S_ISGID : S_ISUID);
}

void set_mode(Record& record, uint32_t mode) {
  record.attributes.mode = (record.attributes.mode & S_IFMT) | (mode & ALLPERMS);
  record.own |= kOwnMode;
}

// The range of ext4, to which it clamps.
Time storable(Time time) {
  constexpr int64_t kEarliest = INT32_MIN;
  constexpr int64_t kLatest = kEarliest + (int64_t{1} << 34) - 1;
  if (time.seconds <= kEarliest) return {kEarliest, 0};
  return time.seconds >= kLatest ? Time{kLatest, 0} : time;
}

}  // namespace

Stat Layer::stat(Node& node) {
  Lock lock = enter();
  refresh(lock, node);
  return stat_of(lock, node);
}

Stat Layer::change_attributes(Node& node, const AttributeChange& change) {
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  if (!node.file) require_current(node);
  refresh(lock, node);
  const bool changes_owner = change.uid || change.gid;
  const bool drops_set_id = change.drops_set_id || changes_owner;
  if (!node.directory && (change.size || drops_set_id)) drop_privileges(lock, node, drops_set_id);
  if (change.size) resize(lock, node, *change.size);
  if (change.size && !change.mode && !changes_owner && !change.atime && !change.mtime) return stat_of(lock, node);

  Record record = change.mode ? draft_with_xattrs(lock, node) : draft(lock, node);
  Attributes& attributes = record.attributes;
  if (change.mode) {
    set_mode(record, *change.mode);
    derive_acl_from_mode(record);
  }
  if (change.uid.value_or(attributes.uid) != attributes.uid || change.gid.value_or(attributes.gid) != attributes.gid) {
    attributes.uid = change.uid.value_or(attributes.uid);
    attributes.gid = change.gid.value_or(attributes.gid);
    record.own |= kOwnOwner;
  }
  if (change.atime) {
    attributes.atime = storable(*change.atime);
    record.own |= kOwnAtime;
  }
  if (change.mtime) {
    attributes.mtime = storable(*change.mtime);
    record.own |= kOwnMtime;
  }
  attributes.ctime = Time::now();
  save(lock, node, std::move(record));
  return stat_of(lock, node);
}

// What a write, a truncation or a chown takes from a file.
void Layer::drop_privileges(const Lock& lock, Node& node, bool set_id_bits) {
  const uint32_t mode = set_id_bits ? without_set_id(node.attributes().mode) : node.attributes().mode;
  // Reading a borrowed file's attributes can wait for its copy-up, which drops them too.
  const bool has_capabilities = node.record != nullptr && find_xattr(node.record->xattrs, kCapabilities) != nullptr;
  if (mode == node.attributes().mode && !has_capabilities) return;
  Record record = draft(lock, node);
  if (mode != node.attributes().mode) set_mode(record, mode);
  erase_xattr(record.xattrs, kCapabilities);
  save(lock, node, std::move(record));
  listener_.node_changed(node, false);
}

std::string Layer::read_link(Node& node) {
  Lock lock = enter();
  if (!S_ISLNK(node.attributes().mode)) throw Errno(EINVAL);
  if (node.record != nullptr) return node.record->target;
  const auto path = workspace_path(node);
  if (!path) throw Errno(ESTALE);
  poller_.poke();
  return unlocked(lock, [&] { return workspace_.read_link(*path); });
}

struct statvfs Layer::file_system_status() {
  // What can be written depends on the disk that holds the stage.
  struct statvfs status {};
  check(statvfs(std::string(parent_of(data_.areas_directory())).c_str(), &status), "examine the stage's file system");
  status.f_namemax = NAME_MAX;
  if (const auto limit = space_.limit_and_room(); limit && status.f_frsize > 0) {
    status.f_blocks = std::min<uint64_t>(status.f_blocks, limit->first / status.f_frsize);
    status.f_bfree = status.f_bavail = std::min<uint64_t>(status.f_bavail, limit->second / status.f_frsize);
  }
  return status;
}

Xattrs Layer::xattrs(Node& node) {
  Lock lock = enter();
  return xattrs(lock, node);
}

Xattrs Layer::xattrs(Lock& lock, Node& node) {
  const auto are_staged = [&] { return node.record != nullptr && (!node.borrows() || node.record->owns(kOwnXattrs)); };
  if (are_staged()) return node.record->xattrs;
  refresh(lock, node);
  if (are_staged()) return node.record->xattrs;
  const auto path = workspace_path(node);
  if (node.lacks_xattrs || !path) return {};

  const auto origin = node.record != nullptr ? node.record->origin : std::nullopt;
  const SharedFd fd = node.file ? node.file->fd : nullptr;
  const uint32_t generation = node.generation;
  poller_.poke();
  Xattrs found = unlocked(lock, [&] {
    if (fd && PinnedFile::of(fd) == nullptr) return Workspace::xattrs(fd->get());
    return origin ? data_.xattrs(*origin, workspace_) : workspace_.xattrs(*path);
  });
  node.lacks_xattrs = found.empty() && generation == node.generation;
  return are_staged() ? node.record->xattrs : found;
}

void Layer::set_xattr(Node& node, std::string_view name, std::string_view value, int flags, bool drop_setgid) {
  require_known_namespace(name);
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  Record record = draft_with_xattrs(lock, node);
  const bool exists = find_xattr(record.xattrs, name) != nullptr;
  if (exists && (flags & XATTR_CREATE) != 0) throw Errno(EEXIST);
  if (!exists && (flags & XATTR_REPLACE) != 0) throw Errno(ENODATA);
  const size_t room_before = room_taken(record.xattrs);
  put_xattr(record.xattrs, name, value);
  if (room_taken(record.xattrs) > std::max(kRoomForXattrs, room_before)) throw Errno(ENOSPC);
  if (name == kAccessAcl) derive_mode_from_acl(record);
  if (name == kAccessAcl && drop_setgid) set_mode(record, record.attributes.mode & ~S_ISGID);
  record.own |= kOwnXattrs;
  record.attributes.ctime = Time::now();
  space_.require();
  save(lock, node, std::move(record));
}

void Layer::remove_xattr(Node& node, std::string_view name) {
  require_known_namespace(name);
  Lock lock = enter();
  const Changing changing(*this, lock, node);
  Record record = draft_with_xattrs(lock, node);
  if (!erase_xattr(record.xattrs, name)) {
    if (name == kAccessAcl || name == kDefaultAcl) return;
    throw Errno(ENODATA);
  }
  record.own |= kOwnXattrs;
  record.attributes.ctime = Time::now();
  save(lock, node, std::move(record));
}

}  // namespace stage::layer
