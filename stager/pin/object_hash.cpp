#include "stager/pin/object_hash.h"

// The newer interface brings in all of libcrypto's providers; this one is a few kilobytes when linked statically.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>

#include "stager/git/binary.h"

namespace stage::stager {
namespace {

constexpr uint64_t kChunk = 1 << 18;

// None of these calls can fail.
class Hash {
 public:
  explicit Hash(bool uses_sha256) : uses_sha256_(uses_sha256) {
    uses_sha256 ? SHA256_Init(&long_) : SHA1_Init(&short_);
  }
  void add(std::string_view bytes) {
    uses_sha256_ ? SHA256_Update(&long_, bytes.data(), bytes.size()) : SHA1_Update(&short_, bytes.data(), bytes.size());
  }
  std::string finish() {
    std::string digest(uses_sha256_ ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH, '\0');
    auto* out = reinterpret_cast<unsigned char*>(digest.data());
    uses_sha256_ ? SHA256_Final(out, &long_) : SHA1_Final(out, &short_);
    return digest;
  }

 private:
  bool uses_sha256_;
  SHA_CTX short_{};
  SHA256_CTX long_{};
};

}  // namespace

std::string index_checksum(std::string_view bytes, bool uses_sha256) {
  Hash hash(uses_sha256);
  hash.add(bytes);
  return hash.finish();
}

std::string blob_id(const layer::Content& content, bool uses_sha256) {
  Hash hash(uses_sha256);
  hash.add(fmt::format("blob {}{}", content.size, '\0'));
  std::string buffer(std::min(content.size, kChunk), '\0');
  for (uint64_t at = 0; at < content.size;) {
    const size_t count = content.read(buffer, at);
    if (count == 0) break;
    hash.add({buffer.data(), count});
    at += count;
  }
  const std::string digest = hash.finish();
  return BinaryReader(digest).id(digest.size());
}

}  // namespace stage::stager
