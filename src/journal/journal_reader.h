#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "state/state.h"

namespace stage::layer {

// What a reader has found out about a journal's bytes.
struct Scan {
  // Where the last intact frame ends. What follows is a torn tail, or a frame that is still being written.
  uint64_t end = 0;
  // Where the first unreadable frame that had been made durable starts. The intact frames after it were still read.
  std::optional<uint64_t> damage;
  // How much is known to have been synced, with the data that it names. A power cut may take back what follows.
  uint64_t durable = 0;
  // How many bytes of frames were left out at the end, since a power cut came before their data reached the disk.
  uint64_t lost = 0;
};

// Gets each transaction and the offset at which its frame ends; returns false to stop there.
using TransactionVisitor = std::function<bool(Transaction& transaction, uint64_t end)>;

// Reads the frames of `bytes`, a whole journal. Throws Error for one of a newer format.
Scan scan_journal(std::string_view bytes, const std::string& path, const TransactionVisitor& visit);

// Reads frames from `bytes`, which start at offset `scan.end` of the journal. With `more_follow`, it stops at the first
// bad frame, since only a call that has all remaining bytes can tell damage from a torn tail. Returns false if the
// visitor stopped it.
bool scan_frames(std::string_view bytes, bool more_follow, Scan& scan, const TransactionVisitor& visit);

// Reads a journal, even while a server appends to it. A missing file counts as an empty journal, unless the note beside
// it says that it was once synced. After a power cut, reading stops at usable_length() (see recovery.h).
class JournalReader {
 public:
  explicit JournalReader(std::string path) : path_(std::move(path)) {}

  // Visits the transactions that no earlier call has visited.
  void read(const TransactionVisitor& visit);
  // Makes the next read() begin at this offset. The caller has the earlier state from elsewhere, such as an outline.
  void skip_to(uint64_t frame_end) { scan_.end = frame_end; }
  // Brings a State, which only this reader has filled, up to date.
  void catch_up(State& state);
  // The first `end` bytes: a whole journal that stops at a transaction that was visited.
  std::string prefix(uint64_t end) const;

  const Scan& scan() const { return scan_; }
  // Throws an Error that names the damage and the remedy, if there is any.
  void require_sound() const;

 private:
  uint64_t readable_length(uint64_t size);

  std::string path_;
  Fd file_;
  uint64_t checked_size_ = 0;  // the size at which Scan::lost was found
  bool is_cut_short_ = false;
  Scan scan_;
};

}  // namespace stage::layer
