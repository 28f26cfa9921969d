#pragma once

#include <algorithm>
#include <string>

#include "data/content.h"
#include "stager/pack/format/archive_writer.h"

namespace stage::pack {

// All of the bytes, holes too, a piece at a time.
inline void stream(const layer::Content& content, const Sink& sink) {
  constexpr uint64_t kChunk = 1 << 18;
  std::string buffer(std::min(content.size, kChunk), '\0');
  for (uint64_t at = 0; at < content.size;) {
    const size_t count = content.read(buffer, at);
    if (count == 0) return;
    sink({buffer.data(), count});
    at += count;
  }
}

}  // namespace stage::pack
