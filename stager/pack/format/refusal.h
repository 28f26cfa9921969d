#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace stage::pack {

// What a reader takes before it refuses a pack.
struct Limits {
  uint64_t bytes = uint64_t{4} << 30;  // of the archive and of its git objects, each without compression
  uint64_t count = 1'000'000;          // of members, of rows about the views, and of git objects
  uint64_t ratio = 200;                // of compression, beyond kBytesAtAnyRatio
};

constexpr uint64_t kBytesAtAnyRatio = 16 << 20;
constexpr size_t kMostBases = 100;
constexpr size_t kLongestPath = 4096;

// The reason is the rest of a sentence about the pack. The Error's cause is EBADMSG.
[[noreturn]] void refuse(const std::string& reason, const std::string& remedy = "have it packed again");
void require_size(uint64_t bytes, const Limits& limits);
// `things` is a plural.
void require_count(uint64_t count, std::string_view things, const Limits& limits);

}  // namespace stage::pack
