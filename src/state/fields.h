#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/codec.h"
#include "state/record.h"

// How values are stored, in journals and in apply's plans: any change here changes both formats.
//
// A type lists its fields once, in an overload of fields() in its own namespace. That serves both directions: `io` is a
// FieldWriter, with const values, or a FieldReader.
namespace stage::layer {

template <typename Value, typename Wanted>
concept Is = std::is_same_v<std::remove_const_t<Value>, Wanted>;

// clang-format off
void fields(auto& io, Is<Digest> auto& v) { io(v.low, v.high); }
void fields(auto& io, Is<Identity> auto& v) { io(v.inode, v.birth, v.device); }
void fields(auto& io, Is<Attributes> auto& v) {
  io(v.size, v.blocks, v.atime, v.mtime, v.ctime, v.mode, v.uid, v.gid, v.links, v.rdev);
}
void fields(auto& io, Is<Version> auto& v) { io(v.identity, v.attributes); }
void fields(auto& io, Is<Xattrs::value_type> auto& v) { io(v.first, v.second); }
// clang-format on

// This is added to a blob's stored area number if a checksum follows its other fields. Journal format 1 had no
// checksums, and its blobs still read correctly.
constexpr uint64_t kCheckedBlob = uint64_t{1} << 32;

class FieldWriter {
 public:
  explicit FieldWriter(std::string& out) : encoder_(out) {}

  void operator()(const auto&... values) { (write(values), ...); }

 private:
  void write(const std::string& text) { encoder_.text(text); }
  void write(std::string_view text) { encoder_.text(text); }
  void write(const Time& time) { (*this)(int64_t{time.seconds}, time.nanoseconds); }
  void write(const Blob& blob) {
    (*this)(blob.area + (blob.is_checked ? kCheckedBlob : 0), blob.file, blob.offset, blob.size, blob.epoch);
    if (blob.is_checked) write(blob.checksum);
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
  void operator()(auto&... values) { (read(values), ...); }

 private:
  void read(std::string& text) { text = decoder_.text(); }
  // The result points into the input.
  void read(std::string_view& text) { text = decoder_.text(); }
  void read(Time& time) {
    time.seconds = static_cast<int64_t>(decoder_.number());
    time.nanoseconds = static_cast<uint32_t>(decoder_.number());
  }
  void read(Blob& blob) {
    const uint64_t area = decoder_.number();
    blob.area = static_cast<uint32_t>(area);
    blob.is_checked = area >= kCheckedBlob;
    (*this)(blob.file, blob.offset, blob.size, blob.epoch);
    if (blob.is_checked) read(blob.checksum);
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

}  // namespace stage::layer
