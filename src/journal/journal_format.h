#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "state/transaction.h"

// The bytes of a journal: a line that names the format, then frames. docs/architecture.md has the layout.
namespace stage::layer {

constexpr std::string_view kJournalMagic = "stage journal ";
constexpr unsigned kJournalFormat = 2;

// Format 2 adds checked blobs and pinned bases. Every frame of format 1 is one of format 2 as well.
std::string journal_header();

// Appends one frame with these steps to `out`.
void frame_steps(std::span<const Step> steps, std::string& out);
// Appends a sync mark to `out`. It records that everything before it, except the last `unsynced` bytes, was durable
// when it was written.
void frame_sync_mark(uint64_t unsynced, std::string& out);

struct Frame {
  size_t size = 0;     // with its header
  bool sound = false;  // the payload is whole and matches its checksum
  std::string_view payload;
  std::optional<uint64_t> unsynced;  // for a sync mark
};

// The frame at the start of `bytes`; nothing if no frame header is there.
std::optional<Frame> read_frame(std::string_view bytes);

}  // namespace stage::layer
