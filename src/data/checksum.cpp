#include "data/checksum.h"

#include <new>

#include "base/xxh3.h"

namespace stage::layer {

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  reset();
}

void Hasher::reset() {
  XXH3_64bits_reset(state_.get());
}

void Hasher::add(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t Hasher::checksum() const {
  return XXH3_64bits_digest(state_.get());
}

// XXH3 uses the same state and the same update step for its 64-bit and 128-bit results, so one state gives both.
Digest Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.low64, hash.high64};
}

}  // namespace stage::layer
