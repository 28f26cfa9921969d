#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "state/record.h"

// Small functions on records that several files of this folder need.
namespace stage::layer {

constexpr uint64_t kBlockSize = 4096;

// The st_blocks of a file of this size without holes.
inline uint64_t blocks_for(uint64_t size) {
  return (size + kBlockSize - 1) / kBlockSize * (kBlockSize / S_BLKSIZE);
}

inline Version version_of(const Record& record) {
  return {record.origin ? record.origin->version.identity : Identity{}, record.attributes};
}

inline bool is_borrowed_link(const Record& record) {
  return record.borrows() && record.is_workspace_link();
}

}  // namespace stage::layer
