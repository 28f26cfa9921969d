#include "stager/diff/sha256.h"

#include <algorithm>

namespace stage::stager {

void add_content(Sha& hash, const layer::Content& content) {
  constexpr uint64_t kHashChunk = 1 << 18;
  std::string buffer(std::min(content.size, kHashChunk), '\0');
  for (uint64_t at = 0; at < content.size;) {
    const size_t count = content.read(buffer, at);
    if (count == 0) break;
    hash.add({buffer.data(), count});
    at += count;
  }
}

std::string sha256_of(std::string_view bytes) {
  return Sha().add(bytes).finish_hex();
}

std::string sha256_of(const layer::Content& content) {
  Sha hash;
  add_content(hash, content);
  return hash.finish_hex();
}

}  // namespace stage::stager
