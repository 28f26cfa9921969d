#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "stager/pack/format/refusal.h"

namespace stage::pack {

constexpr std::string_view kChecksumsMember = "SHA256SUMS";

// True if a file with these first bytes may be a pack.
bool looks_like_archive(std::string_view start);

// Reads the regular files of a tar archive, gzipped or not, in one pass and within the limits. Every failure calls
// refuse(). Trust nothing that it has returned until next() has reached the end, where the checksums are.
class ArchiveReader {
 public:
  struct Member {
    std::string name;  // a relative path without "..", but otherwise untrusted
    uint64_t size = 0;
  };

  // `fd` may be a pipe.
  ArchiveReader(int fd, const Limits& limits);
  ~ArchiveReader();

  // Skips the rest of the present member, and returns the next. At the end it checks all checksums, and returns
  // nullopt.
  std::optional<Member> next();
  // Returns the member's next bytes, which are valid until the next call. The result is empty at the member's end.
  std::string_view read();
  // Reads the rest of the member, and returns its SHA-256 in hexadecimal.
  const std::string& checksum();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stage::pack
