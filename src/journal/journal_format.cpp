#include "journal/journal_format.h"

#include <bit>
#include <cstring>

#include "base/error.h"

namespace stage::layer {
namespace {

static_assert(std::endian::native == std::endian::little, "frame headers are stored as they are in memory");

struct FrameHeader {
  uint32_t length;    // of the payload, with kSyncBit
  uint32_t guard;     // finds the next frame after damage without hashing at every offset
  uint64_t checksum;  // XXH3-64 of the payload, seeded with `length`
};

constexpr uint32_t kSyncBit = 1U << 31;

// A multiplication is used rather than an XOR, so that damage which flips the same bits in both words is still noticed.
uint32_t guard_of(uint32_t length) {
  return (length + 1) * 0x9e3779b9;
}

void seal_frame(std::string& out, size_t start, uint32_t flags) {
  const std::string_view payload = std::string_view(out).substr(start + sizeof(FrameHeader));
  if (payload.size() >= kSyncBit) throw_system_error("record a change", {}, EFBIG);
  const uint32_t length = static_cast<uint32_t>(payload.size()) | flags;
  const FrameHeader header{length, guard_of(length), hash64(payload, length)};
  std::memcpy(&out[start], &header, sizeof header);
}

}  // namespace

std::string journal_header() {
  return std::string(kJournalMagic) + std::to_string(kJournalFormat) + "\n";
}

void frame_steps(std::span<const Step> steps, std::string& out) {
  const size_t start = out.size();
  out.append(sizeof(FrameHeader), '\0');
  for (const Step& step : steps) encode(step, out);
  seal_frame(out, start, 0);
}

void frame_sync_mark(uint64_t unsynced, std::string& out) {
  const size_t start = out.size();
  out.append(sizeof(FrameHeader), '\0');
  out.append(reinterpret_cast<const char*>(&unsynced), sizeof unsynced);
  seal_frame(out, start, kSyncBit);
}

std::optional<Frame> read_frame(std::string_view bytes) {
  FrameHeader header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (guard_of(header.length) != header.guard) return std::nullopt;

  const size_t length = header.length & ~kSyncBit;
  Frame frame{.size = sizeof header + length, .payload = bytes.substr(sizeof header, length)};
  frame.sound = frame.payload.size() == length && hash64(frame.payload, header.length) == header.checksum;
  if ((header.length & kSyncBit) != 0) {
    frame.sound = frame.sound && length == sizeof(uint64_t);
    if (frame.sound) std::memcpy(&frame.unsynced.emplace(), frame.payload.data(), length);
  }
  return frame;
}

}  // namespace stage::layer
