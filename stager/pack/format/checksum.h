#pragma once

// As in stager/diff/sha256.cpp. Include this header in .cpp files only.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <string>
#include <string_view>

namespace stage::pack {

// The SHA-256 of a member, as its bytes go by.
class Checksum {
 public:
  Checksum() { SHA256_Init(&state_); }
  void add(std::string_view bytes) { SHA256_Update(&state_, bytes.data(), bytes.size()); }
  // In lower-case hexadecimal.
  std::string finish() {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state_);
    std::string text;
    for (const unsigned char byte : digest) text.append({kDigits[byte >> 4], kDigits[byte & 0xf]});
    return text;
  }

 private:
  SHA256_CTX state_{};
};

}  // namespace stage::pack
