#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The binary encoding of stored records and control messages: LEB128 numbers, and strings led by their length.
namespace stage {

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
  }
  void text(std::string_view bytes) {
    number(bytes.size());
    out_ += bytes;
  }

 private:
  std::string& out_;
};

// Throws Error on input that ends early.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  uint64_t number() {
    uint64_t value = 0;
    for (size_t at = 0; at < rest_.size() && at < kLongestNumber; ++at) {
      const auto byte = static_cast<unsigned char>(rest_[at]);
      value |= static_cast<uint64_t>(byte & 0x7f) << (7 * at);
      if (byte < 0x80) {
        rest_.remove_prefix(at + 1);
        return value;
      }
    }
    malformed();
  }
  std::string_view text() {
    const uint64_t size = number();
    if (size > rest_.size()) malformed();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }
  // A value of an enumeration that counts from 0 to `last`.
  template <typename Enum>
  Enum choice(Enum last) {
    const uint64_t value = number();
    if (value > static_cast<uint64_t>(last)) malformed();
    return static_cast<Enum>(value);
  }
  [[noreturn]] static void malformed();

 private:
  static constexpr size_t kLongestNumber = 10;
  std::string_view rest_;
};

}  // namespace stage
