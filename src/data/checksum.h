#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/hash.h"

struct XXH3_state_s;

namespace stage::layer {

// Computes hash64() and digest_of() incrementally, over all bytes that were added since the last reset().
class Hasher {
 public:
  Hasher();

  void reset();
  void add(std::string_view bytes);
  uint64_t checksum() const;
  Digest digest() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace stage::layer
