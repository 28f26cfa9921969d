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

// The regular files of a tar archive that may be gzipped, from start to end, within the limits. Every failure is a
// refusal. Nothing that it gave is to be believed until next() has come to the end, where the checksums are.
class ArchiveReader {
 public:
  struct Member {
    std::string name;  // it does not climb, but may be any other
    uint64_t size = 0;
  };

  // `fd` may be a pipe.
  ArchiveReader(int fd, const Limits& limits);
  ~ArchiveReader();

  // Passes over what is left of the last member. Nothing once all have matched their checksums.
  std::optional<Member> next();
  // The next bytes of the member, valid until the next call. Empty at its end.
  std::string_view read();
  // The SHA-256 of the member, in hexadecimal. It reads what is left.
  const std::string& checksum();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stage::pack
