#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace stage {

// XXH3-128 of a file's bytes. Digests are stored, so the algorithm is part of the stored format.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;
  bool operator==(const Digest&) const = default;
};

uint64_t hash64(std::string_view bytes, uint64_t seed = 0);
Digest digest_of(std::string_view bytes);
// The digest of up to `size` bytes at `offset`.
Digest digest_of(int fd, uint64_t offset, uint64_t size);
uint64_t random64();

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return hash64(text); }
};

// A map with string keys that can be searched by string_view, without making a string.
template <typename Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

}  // namespace stage
