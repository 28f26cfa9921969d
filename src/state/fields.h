#pragma once

#include <cstdint>

#include "base/fields.h"
#include "state/record.h"

// The stored fields of the state's types. Journals and apply's plans hold them, so any change here changes both
// formats.
namespace stage::layer {

// clang-format off
void fields(auto& io, Is<Identity> auto& v) { io(v.inode, v.birth, v.device); }
void fields(auto& io, Is<Attributes> auto& v) {
  io(v.size, v.blocks, v.atime, v.mtime, v.ctime, v.mode, v.uid, v.gid, v.links, v.rdev);
}
void fields(auto& io, Is<Version> auto& v) { io(v.identity, v.attributes); }
// clang-format on

// This is added to a blob's stored area number if a checksum follows its other fields. Journal format 1 had no
// checksums, and its blobs still read correctly.
constexpr uint64_t kCheckedBlob = uint64_t{1} << 32;

inline void fields(FieldWriter& write, const Blob& blob) {
  write(blob.area + (blob.is_checked ? kCheckedBlob : 0), blob.file, blob.offset, blob.size, blob.epoch);
  if (blob.is_checked) write(blob.checksum);
}

inline void fields(FieldReader& read, Blob& blob) {
  uint64_t area = 0;
  read(area, blob.file, blob.offset, blob.size, blob.epoch);
  blob.area = static_cast<uint32_t>(area);
  blob.is_checked = area >= kCheckedBlob;
  if (blob.is_checked) read(blob.checksum);
}

}  // namespace stage::layer
