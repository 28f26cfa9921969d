#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace stage {

// SHA-1 or SHA-256 of bytes that arrive in pieces, for the formats that others read: git's, bundles and packs. Our own
// files use the much faster hashes of hash.h.
class Sha {
 public:
  enum class Kind { sha1, sha256 };

  explicit Sha(Kind kind = Kind::sha256);
  Sha(Sha&& other) noexcept;
  Sha& operator=(Sha&& other) noexcept;
  ~Sha();

  Sha& add(std::string_view bytes);
  // The digest as raw bytes, or in lower-case hexadecimal. Call only one of the two, and only once.
  std::string finish();
  std::string finish_hex();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stage
