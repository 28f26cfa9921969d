#include "stager/git/binary.h"

#include <utility>

#include "base/codec.h"

namespace stage::stager {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

}  // namespace

std::string_view BinaryReader::take(size_t size) {
  if (size > rest_.size()) Decoder::malformed();
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::string_view BinaryReader::take_until(char end) {
  const std::string_view text = take(rest_.find(end));
  take(1);
  return text;
}

uint64_t BinaryReader::number(size_t size) {
  uint64_t value = 0;
  for (const unsigned char byte : take(size)) value = value << 8 | byte;
  return value;
}

uint64_t BinaryReader::varint() {
  for (uint64_t value = 0;; value = (value + 1) << 7) {
    const uint64_t byte = number(1);
    value += byte & 0x7f;
    if (byte < 0x80) return value;
  }
}

std::string BinaryReader::id(size_t hash_size) {
  std::string text;
  text.reserve(2 * hash_size);
  for (const unsigned char byte : take(hash_size)) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

void append_number(std::string& bytes, uint64_t value, size_t size) {
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
}

void append_varint(std::string& bytes, uint64_t value) {
  std::string backwards(1, static_cast<char>(value & 0x7f));
  while ((value >>= 7) != 0) backwards += static_cast<char>(0x80 | (--value & 0x7f));
  bytes.append(backwards.rbegin(), backwards.rend());
}

void append_id(std::string& bytes, std::string_view id, size_t hash_size) {
  if (!id.empty() && (id.size() != 2 * hash_size || id.find_first_not_of(kDigits) != std::string_view::npos)) {
    Decoder::malformed();
  }
  for (size_t at = 0; at < 2 * hash_size; at += 2) {
    bytes += static_cast<char>(id.empty() ? 0 : kDigits.find(id[at]) << 4 | kDigits.find(id[at + 1]));
  }
}

bool names_object(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of(kDigits) == std::string_view::npos &&
         text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace stage::stager
