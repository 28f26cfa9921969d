#include "base/hash.h"

#include <sys/random.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/xxh3.h"

namespace stage {

uint64_t hash64(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Digest digest_of(int fd, uint64_t offset, uint64_t size) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), &XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  std::vector<char> buffer(std::min<uint64_t>(size, 1 << 18));
  for (uint64_t done = 0; done < size;) {
    const size_t count = read_at(fd, {buffer.data(), std::min<uint64_t>(buffer.size(), size - done)}, offset + done);
    if (count == 0) break;
    XXH3_128bits_update(state.get(), buffer.data(), count);
    done += count;
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return {hash.low64, hash.high64};
}

uint64_t random64() {
  uint64_t value = 0;
  check(retry_interrupted([&] { return getrandom(&value, sizeof value, 0); }), "get random bytes");
  return value;
}

}  // namespace stage
