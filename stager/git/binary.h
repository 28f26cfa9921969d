#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Encodings that git's binary files share: big-endian numbers, git's variable-length number, and raw object ids.
namespace stage::stager {

// Reads those encodings from the front of a buffer. Each call throws Error if the bytes run out.
class BinaryReader {
 public:
  explicit BinaryReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(size_t size);
  // Returns the bytes before `end`, and skips `end` itself.
  std::string_view take_until(char end);
  uint64_t number(size_t size);
  uint64_t varint();
  // Reads a raw object id, and returns it in hexadecimal.
  std::string id(size_t hash_size);

 private:
  std::string_view rest_;
};

void append_number(std::string& bytes, uint64_t value, size_t size);
void append_varint(std::string& bytes, uint64_t value);
// Appends `id`, given in hexadecimal, as raw bytes. An empty `id` is written as all zeros.
void append_id(std::string& bytes, std::string_view id, size_t hash_size);

// True if `text` is an object id of 40 or 64 hexadecimal digits. False for the all-zero id, which means "no object".
bool names_object(std::string_view text);

}  // namespace stage::stager
