#include <linux/limits.h>
#include <sys/xattr.h>

#include "layer/acl.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// ext4 stores a file's xattrs in one block. The view has the same limit, so that an apply can store whatever it
// accepted.
constexpr size_t kRoomForXattrs = 4096 - 32 - 4;

size_t room_taken(const Xattrs& xattrs) {
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  size_t total = 0;
  for (const auto& [name, value] : xattrs)
    total += 16 + padded(name.size() - name.find('.') - 1) + padded(value.size());
  return total;
}

uint32_t without_set_id(uint32_t mode) {
  // As in Linux, the set-group-id bit stays on a file that its group cannot execute, since it grants nothing there.
  return mode & ~((mode & S_IXGRP) != 0 ? S_ISUID | S_ISGID : S_ISUID);
}

void set_mode(Record& record, uint32_t mode) {
  record.attributes.mode = (record.attributes.mode & S_IFMT) | (mode & ALLPERMS);
  record.own |= kOwnMode;
}

// Clamps a time to the range that ext4 can store, as ext4 does.
Time storable(Time time) {
  constexpr int64_t kEarliest = INT32_MIN;
  constexpr int64_t kLatest = kEarliest + (int64_t{1} << 34) - 1;
  if (time.seconds() <= kEarliest) return {kEarliest, 0};
  return time.seconds() >= kLatest ? Time{kLatest, 0} : time;
}

}  // namespace

Stat Layer::stat(Node& node) {
  LayerLock lock(mutex_);
  freshness_.refresh(lock, node);
  return stat_of(lock, node);
}

Stat Layer::change_attributes(Node& node, const AttributeChange& change) {
  LayerLock lock(mutex_);
  const OpenFiles::Changing changing(lock, node);
  if (!node.is_open()) require_current(node);
  freshness_.refresh(lock, node);
  const bool changes_owner = change.uid || change.gid;
  const bool drops_set_id = change.drops_set_id || changes_owner;
  if (!node.directory && (change.size || drops_set_id)) drop_privileges(lock, node, drops_set_id);
  if (change.size) contents_.resize(lock, node, *change.size);
  if (change.size && !change.mode && !changes_owner && !change.atime && !change.mtime) return stat_of(lock, node);

  Record record = change.mode ? staging_.draft_with_xattrs(lock, node) : staging_.draft(lock, node);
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
  staging_.save(lock, node, std::move(record));
  return stat_of(lock, node);
}

// Removes a file's capabilities, and with `set_id_bits` its set-id bits, as a write, a truncation or a chown must.
void Layer::drop_privileges(const LayerLock& lock, Node& node, bool set_id_bits) {
  const uint32_t mode = set_id_bits ? without_set_id(node.attributes().mode) : node.attributes().mode;
  // A borrowed file's xattrs are not read here. Its copy-up removes the capabilities.
  const bool has_capabilities = node.record() != nullptr && find_xattr(node.record()->xattrs, kCapabilities) != nullptr;
  if (mode == node.attributes().mode && !has_capabilities) return;
  Record record = staging_.draft(lock, node);
  if (mode != node.attributes().mode) set_mode(record, mode);
  erase_xattr(record.xattrs, kCapabilities);
  staging_.save(lock, node, std::move(record));
  listener_.node_changed(node, false);
}

std::string Layer::read_link(Node& node) {
  LayerLock lock(mutex_);
  if (!S_ISLNK(node.attributes().mode)) throw Errno(EINVAL);
  if (node.record() != nullptr) return node.record()->target;
  const auto path = workspace_path(node);
  if (!path) throw Errno(ESTALE);
  return freshness_.read_workspace(lock, [&] { return workspace_.read_link(*path); });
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
  LayerLock lock(mutex_);
  return freshness_.xattrs(lock, node);
}

void Layer::set_xattr(Node& node, std::string_view name, std::string_view value, int flags, bool drop_setgid) {
  require_known_namespace(name);
  LayerLock lock(mutex_);
  const OpenFiles::Changing changing(lock, node);
  Record record = staging_.draft_with_xattrs(lock, node);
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
  staging_.save(lock, node, std::move(record));
}

void Layer::remove_xattr(Node& node, std::string_view name) {
  require_known_namespace(name);
  LayerLock lock(mutex_);
  const OpenFiles::Changing changing(lock, node);
  Record record = staging_.draft_with_xattrs(lock, node);
  if (!erase_xattr(record.xattrs, name)) {
    if (name == kAccessAcl || name == kDefaultAcl) return;
    throw Errno(ENODATA);
  }
  record.own |= kOwnXattrs;
  record.attributes.ctime = Time::now();
  staging_.save(lock, node, std::move(record));
}

}  // namespace stage::layer
