#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "state/state.h"

namespace stage::layer {

// How reading a journal's bytes went.
struct Scan {
  // Where the last sound frame ends. What follows is a torn tail, or a frame that is still being written.
  uint64_t end = 0;
  // Where the first unreadable frame that had been made durable starts. The sound frames after it were still read.
  std::optional<uint64_t> damage;
};

// Gets each transaction and the offset at which its frame ends; returns false to stop there.
using TransactionVisitor = std::function<bool(Transaction& transaction, uint64_t end)>;

// Reads the frames of `bytes`, a whole journal. Throws Error for one of a newer format.
Scan scan_journal(std::string_view bytes, const std::string& path, const TransactionVisitor& visit);

// Reads a journal, also while a server appends to it. A missing file is an empty journal.
class JournalReader {
 public:
  explicit JournalReader(std::string path) : path_(std::move(path)) {}

  // Visits the transactions that no earlier call has visited.
  void read(const TransactionVisitor& visit);
  // Brings a State, which only this reader has filled, up to date.
  void catch_up(State& state);
  // The first `end` bytes: a whole journal that stops at a transaction that was visited.
  std::string prefix(uint64_t end) const;

  const Scan& scan() const { return scan_; }
  // Throws an Error that names the damage and the remedy, if there is any.
  void require_sound() const;

 private:
  std::string path_;
  Fd file_;
  Scan scan_;
};

}  // namespace stage::layer
