#include "stager/pack/format/git_objects.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <string>

namespace stage::pack {
namespace {

[[noreturn]] void refuse_objects() {
  refuse(fmt::format("is damaged: {} is no sound pack file of git's", kObjectsMember));
}

// Reads a variable-length size: seven bits from each byte that `next` returns, lowest first. They go above the `shift`
// bits that `value` has already.
template <typename Next>
uint64_t read_size(Next next, uint64_t value, int shift) {
  constexpr int kMostBits = 49;
  for (unsigned char byte = 0x80; (byte & 0x80) != 0; shift += 7) {
    if (shift > kMostBits) refuse_objects();
    byte = next();
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
  }
  return value;
}

// Adds up the sizes of the objects in a packfile. The format is described in gitformat-pack(5).
class Scanner {
 public:
  Scanner(const Source& source, size_t id_size, const Limits& limits)
      : source_(source), id_size_(id_size), limits_(limits) {
    if (inflateInit(&stream_) != Z_OK) throw Error("there is not enough memory to read a pack");
  }
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner() { inflateEnd(&stream_); }

  void run() {
    constexpr uint32_t kSignature = 0x5041434b;  // "PACK"
    if (word() != kSignature || word() != 2) refuse_objects();
    const uint32_t count = word();
    require_count(count, "git objects", limits_);
    for (uint32_t done = 0; done < count; ++done) scan_object();
    skip(id_size_);
    if (!pending_.empty() || !source_().empty()) refuse_objects();
  }

 private:
  void fill() {
    if (pending_.empty()) pending_ = source_();
    if (pending_.empty()) refuse_objects();
  }
  unsigned char byte() {
    fill();
    const char first = pending_.front();
    pending_.remove_prefix(1);
    return first;
  }
  void skip(size_t count) {
    while (count-- > 0) byte();
  }
  uint32_t word() {
    uint32_t value = 0;
    for (int at = 0; at < 4; ++at) value = value << 8 | byte();
    return value;
  }

  void scan_object() {
    constexpr int kDeltaByOffset = 6;
    constexpr int kDeltaById = 7;
    const unsigned char first = byte();
    const int type = first >> 4 & 7;
    const uint64_t size = (first & 0x80) != 0 ? read_size([&] { return byte(); }, first & 0xf, 4) : first & 0xf;
    require_size(total_ += size, limits_);
    if (type == kDeltaByOffset) read_size([&] { return byte(); }, 0, 0);
    if (type == kDeltaById) skip(id_size_);
    const std::string start = inflate_object(size);
    if (type < kDeltaByOffset) return;
    size_t at = 0;
    const auto next = [&] {
      if (at == start.size()) refuse_objects();
      return start[at++];
    };
    read_size(next, 0, 0);  // skips the size of the delta's base
    require_size(total_ += read_size(next, 0, 0), limits_);
  }

  // Inflates an object, checks its size, and returns only its first few bytes, where a delta states its sizes.
  std::string inflate_object(uint64_t size) {
    constexpr size_t kTwoSizes = 20;
    std::string start;
    if (inflateReset(&stream_) != Z_OK) refuse_objects();
    for (int result = Z_OK; result != Z_STREAM_END;) {
      fill();
      stream_.next_in = reinterpret_cast<const Bytef*>(pending_.data());
      stream_.avail_in = pending_.size();
      stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
      stream_.avail_out = output_.size();
      result = inflate(&stream_, Z_NO_FLUSH);
      if ((result != Z_OK && result != Z_STREAM_END) || stream_.total_out > size) refuse_objects();
      pending_.remove_prefix(pending_.size() - stream_.avail_in);
      start.append(output_, 0, std::min(output_.size() - stream_.avail_out, kTwoSizes - start.size()));
    }
    if (stream_.total_out != size) refuse_objects();
    return start;
  }

  const Source& source_;
  size_t id_size_;
  const Limits& limits_;
  z_stream stream_{};
  std::string_view pending_;
  std::string output_ = std::string(size_t{1} << 16, '\0');
  uint64_t total_ = 0;
};

}  // namespace

void measure_git_objects(const Source& source, size_t id_digits, const Limits& limits) {
  Scanner(source, id_digits / 2, limits).run();
}

}  // namespace stage::pack
