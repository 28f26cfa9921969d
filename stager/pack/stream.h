#pragma once

#include <algorithm>
#include <string>

#include "data/content.h"
#include "stager/pack/format/archive_writer.h"

namespace stage::pack {

// Writes all of the content to the sink in pieces, with holes as zeros.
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
