#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What git's binary files have in common: big-endian numbers, one kind of variable-length number, and raw object ids.
namespace stage::stager {

// Each call throws Error if the bytes run out.
class BinaryReader {
 public:
  explicit BinaryReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(size_t size);
  // What comes before `end`, which is taken too.
  std::string_view take_until(char end);
  uint64_t number(size_t size);
  uint64_t varint();
  // In hexadecimal.
  std::string id(size_t hash_size);

 private:
  std::string_view rest_;
};

void append_number(std::string& bytes, uint64_t value, size_t size);
void append_varint(std::string& bytes, uint64_t value);
// `id` is in hexadecimal, or empty for zeros.
void append_id(std::string& bytes, std::string_view id, size_t hash_size);

// True for the 40 or 64 hexadecimal digits of an object, and false for the zeros that stand for none.
bool names_object(std::string_view text);

}  // namespace stage::stager
