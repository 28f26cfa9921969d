#include "stager/diff/sha256.h"

// The newer interface brings in all of libcrypto's providers; this one is a few kilobytes when linked statically.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

namespace stage::stager {
namespace {

constexpr uint64_t kHashChunk = 1 << 18;

// None of these calls can fail.
class Sha256 {
 public:
  Sha256() { SHA256_Init(&state_); }
  void add(std::string_view bytes) { SHA256_Update(&state_, bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state_);
    std::string text;
    for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
    return text;
  }

 private:
  SHA256_CTX state_{};
};

}  // namespace

std::string sha256_of(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string sha256_of(const layer::Content& content) {
  Sha256 hash;
  std::string buffer(std::min(content.size, kHashChunk), '\0');
  for (uint64_t at = 0; at < content.size;) {
    const size_t count = content.read(buffer, at);
    if (count == 0) break;
    hash.add({buffer.data(), count});
    at += count;
  }
  return hash.finish();
}

}  // namespace stage::stager
