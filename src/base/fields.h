#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/codec.h"
#include "base/hash.h"

// Stores a struct as the list of its fields, in the encoding of codec.h. Journals, plans and catalogues are written
// this way, so any change here changes all of their formats.
//
// A type lists its fields once, in an overload of fields() in its own namespace:
//
//     void fields(auto& io, Is<Login> auto& v) { io(v.path, v.target); }
//
// That serves both directions: `io` is a FieldWriter, with const values, or a FieldReader.
namespace stage {

template <typename Value, typename Wanted>
concept Is = std::is_same_v<std::remove_const_t<Value>, Wanted>;

void fields(auto& io, Is<Digest> auto& v) {
  io(v.low, v.high);
}

// A field whose type is an enumeration that counts from 0 to `last`. The reader refuses a larger value as malformed.
template <typename Enum>
struct UpTo {
  Enum& value;
  std::remove_const_t<Enum> last;
};

template <typename Enum>
UpTo<Enum> up_to(Enum& value, std::remove_const_t<Enum> last) {
  return {value, last};
}

class FieldWriter {
 public:
  explicit FieldWriter(std::string& out) : encoder_(out) {}

  void operator()(const auto&... values) { (write(values), ...); }

 private:
  void write(const std::string& text) { encoder_.text(text); }
  void write(std::string_view text) { encoder_.text(text); }
  void write(const Time& time) { (*this)(time.seconds(), time.nanoseconds()); }
  template <typename Enum>
  void write(const UpTo<Enum>& bounded) {
    write(bounded.value);
  }
  template <typename First, typename Second>
  void write(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <typename T>
  void write(const std::vector<T>& values) {
    write(values.size());
    for (const T& value : values) write(value);
  }
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      encoder_.number(static_cast<uint64_t>(value));
    }
  }

  Encoder encoder_;
};

// Throws Error on input that ends early.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : decoder_(bytes) {}

  bool at_end() const { return decoder_.at_end(); }
  void operator()(auto&&... values) { (read(values), ...); }

 private:
  void read(std::string& text) { text = decoder_.text(); }
  // The result points into the input.
  void read(std::string_view& text) { text = decoder_.text(); }
  void read(Time& time) {
    const auto seconds = static_cast<int64_t>(decoder_.number());
    time = {seconds, static_cast<uint32_t>(decoder_.number())};
  }
  template <typename Enum>
  void read(UpTo<Enum>& bounded) {
    bounded.value = decoder_.choice(bounded.last);
  }
  template <typename First, typename Second>
  void read(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename T>
  void read(std::optional<T>& value) {
    if (decoder_.number() != 0) read(value.emplace());
  }
  template <typename T>
  void read(std::vector<T>& values) {
    for (uint64_t count = decoder_.number(); count > 0; --count) read(values.emplace_back());
  }
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      value = static_cast<T>(decoder_.number());
    }
  }

  Decoder decoder_;
};

}  // namespace stage
