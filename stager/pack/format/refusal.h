#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace stage::pack {

// The limits above which a reader refuses a pack.
struct Limits {
  uint64_t bytes = uint64_t{4} << 30;  // for the archive and for its git objects, each uncompressed
  uint64_t count = 1'000'000;          // for members, for rows about the views, and for git objects
  uint64_t ratio = 200;                // for compression, once kBytesAtAnyRatio have been read
};

constexpr uint64_t kBytesAtAnyRatio = 16 << 20;
constexpr size_t kMostBases = 100;
constexpr size_t kLongestPath = 4096;

// Throws Error with the cause EBADMSG. `reason` is the rest of a sentence about the pack, such as "is cut short".
[[noreturn]] void refuse(const std::string& reason, const std::string& remedy = "have it packed again");
void require_size(uint64_t bytes, const Limits& limits);
// `things` is a plural noun for the message, such as "members".
void require_count(uint64_t count, std::string_view things, const Limits& limits);

}  // namespace stage::pack
