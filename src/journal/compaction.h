#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stage::layer {

struct Compacted {
  std::string bytes;  // a whole journal, ending in a sync mark: make it durable before it replaces the old one
  uint64_t steps = 0;
};

// Builds a shorter journal that gives the same state at each remaining mark and at its end. Each step gets a frame of
// its own, so that one damaged frame loses little. Throws Error if the journal is damaged.
Compacted compact_journal(std::string_view bytes, const std::string& path);

}  // namespace stage::layer
