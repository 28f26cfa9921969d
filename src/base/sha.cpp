#include "base/sha.h"

// OpenSSL's newer interface would link all of libcrypto's providers. The older one adds a few kilobytes, and none of
// its calls can fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "base/text.h"

namespace stage {

struct Sha::State {
  bool is_sha256 = true;
  SHA_CTX sha1{};
  SHA256_CTX sha256{};
};

Sha::Sha(Kind kind) : state_(std::make_unique<State>()) {
  state_->is_sha256 = kind == Kind::sha256;
  state_->is_sha256 ? SHA256_Init(&state_->sha256) : SHA1_Init(&state_->sha1);
}

Sha::Sha(Sha&& other) noexcept = default;
Sha& Sha::operator=(Sha&& other) noexcept = default;
Sha::~Sha() = default;

Sha& Sha::add(std::string_view bytes) {
  state_->is_sha256 ? SHA256_Update(&state_->sha256, bytes.data(), bytes.size())
                    : SHA1_Update(&state_->sha1, bytes.data(), bytes.size());
  return *this;
}

std::string Sha::finish() {
  std::string digest(state_->is_sha256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH, '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  state_->is_sha256 ? SHA256_Final(out, &state_->sha256) : SHA1_Final(out, &state_->sha1);
  return digest;
}

std::string Sha::finish_hex() {
  return hex_of(finish());
}

}  // namespace stage
