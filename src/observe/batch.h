#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/codec.h"
#include "observe/event_queue.h"

// Writing a SQLite row costs more than the request that it counts. So a server saves thousands of paths or events as
// one blob, a "batch", and fold() turns batches into rows when a report needs them. Each batch can be read by itself.
// It holds a path's totals since the mount began, so the latest batch that names a path is the right one. The
// catalogue's format version covers this format too.
namespace stage::observe {

constexpr std::string_view kCounterBatch = "counters";
constexpr std::string_view kEventBatch = "events";

// Encodes one batch: either paths with their counters, or events.
class BatchWriter {
 public:
  void add(const Path& path);
  void add(const QueuedEvent& event, std::string_view rule);

  size_t entries() const { return entries_; }
  std::string_view bytes() const { return bytes_; }
  bool is_full() const;
  // Returns the batch and starts another.
  std::string take();

 private:
  void write(const Path& path);
  uint32_t declare(const Path& directory);

  std::string bytes_;
  size_t entries_ = 0;
  std::unordered_map<const Path*, uint32_t> directories_;
  const Path* last_directory_ = nullptr;
  uint32_t last_number_ = 0;
  int64_t last_time_ms_ = 0;
  Caller last_caller_;
};

// Decodes one batch. Throws Error, with the cause EBADMSG, if it is damaged.
class BatchReader {
 public:
  explicit BatchReader(std::string_view bytes) : in_(bytes) {}

  bool at_end() const { return in_.at_end(); }
  // Reads one path's counters into `cells`, and returns the path.
  std::string read_counters(std::vector<Cell>& cells);
  const Event& read_event();

 private:
  std::string read_path();

  Decoder in_;
  std::vector<std::string> directories_{""};
  Event event_;
};

}  // namespace stage::observe
