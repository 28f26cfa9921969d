#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"

// A small stored file that is written whole: a line with its checksum, and then its bytes.
namespace stage {

constexpr size_t kSealLength = 18;

inline std::string seal(std::string_view payload) {
  return fmt::format("#{:016x}\n{}", hash64(payload), payload);
}

// The payload, or nothing if the checksum does not match.
inline std::optional<std::string_view> unseal(std::string_view bytes) {
  if (bytes.size() < kSealLength || seal(bytes.substr(kSealLength)) != bytes) return std::nullopt;
  return bytes.substr(kSealLength);
}

}  // namespace stage
