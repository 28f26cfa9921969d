#include "journal/recovery.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "data/data_store.h"
#include "data/file_map.h"
#include "data/linked_origin.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"

namespace stage::layer {
namespace {

using Note = std::array<uint64_t, 2>;  // the length, and a checksum of it

Note note_for(uint64_t length) {
  return {length, hash64({reinterpret_cast<const char*>(&length), sizeof length})};
}

std::string read_journal_range(int fd, uint64_t start, uint64_t end) {
  std::string bytes(end - start, '\0');
  bytes.resize(read_at(fd, bytes, start));
  return bytes;
}

// The blob of a record, or the old text of a claim.
const Blob* blob_in(const Step& step) {
  const Blob* blob = nullptr;
  if (const auto* put = std::get_if<Put>(&step)) blob = &put->record.blob;
  if (const auto* claim = std::get_if<Claim>(&step); claim != nullptr && claim->base.text) blob = &*claim->base.text;
  return blob != nullptr && blob->area != 0 ? blob : nullptr;
}

// The transactions after the last sync.
struct Tail {
  uint64_t start = 0;
  std::vector<std::pair<Transaction, uint64_t>> transactions;  // each with its end

  bool names_data() const {
    return std::ranges::any_of(transactions, [](const auto& each) { return std::ranges::any_of(each.first, blob_in); });
  }
};

bool ends_with_sync(int journal, uint64_t size) {
  std::string mark;
  frame_sync_mark(0, mark);
  return size >= mark.size() && read_journal_range(journal, size - mark.size(), size) == mark;
}

Tail read_tail(int journal, uint64_t size, uint64_t synced) {
  Tail tail{std::max<uint64_t>(synced, journal_header().size())};
  if (size <= tail.start || ends_with_sync(journal, size)) return tail;
  Scan scan{.end = tail.start, .durable = tail.start};
  scan_frames(read_journal_range(journal, tail.start, size), false, scan, [&](Transaction& transaction, uint64_t end) {
    tail.transactions.emplace_back(std::move(transaction), end);
    return true;
  });
  tail.start = scan.durable;
  std::erase_if(tail.transactions, [&](const auto& each) { return each.second <= tail.start; });
  return tail;
}

// Tells whether a blob's bytes reached the disk. A blob that a synced frame names is trusted without a check: if its
// bytes are wrong now, that is damage to one file, and no reason to give up all later work.
class DataOnDisk {
 public:
  explicit DataOnDisk(const std::string& journal) : data_(DataStore::of_journal(journal)) {}

  void trust(const Blob& blob) {
    uint64_t& known = trusted_[key_of(blob)];
    // A linked origin is the lowest level of a large file. No frame names that level, so it is trusted along with the
    // file.
    const bool may_lie_over_origin = known == 0 && blob.has_map() && blob.size > largest_copied_origin();
    known = std::max(known, reach_of(blob));
    if (!may_lie_over_origin) return;
    for (const Blob& level : blobs_under(data_.areas_directory(), blob)) trust(level);
  }

  bool contains(const Blob& blob) {
    if (!blob.is_checked) return true;  // Format 1 stored no checksum to check it by.
    const auto known = trusted_.find(key_of(blob));
    if (known != trusted_.end() && reach_of(blob) <= known->second) return true;
    if (reach_of(blob) >= missing_.try_emplace(key_of(blob), UINT64_MAX).first->second) return false;
    const bool is_whole = check(blob, known != trusted_.end() ? known->second : 0);
    if (is_whole) trust(blob);
    if (!is_whole) missing_[key_of(blob)] = reach_of(blob);
    return is_whole;
  }

 private:
  using Key = std::tuple<uint32_t, uint32_t, uint64_t>;

  // All versions of one data file share a key. A version's *reach* is how far it extends, and it includes every version
  // with a smaller reach.
  static Key key_of(const Blob& blob) { return {blob.area, blob.file, blob.is_file() ? 0 : blob.offset}; }
  static uint64_t reach_of(const Blob& blob) { return blob.is_file() ? blob.offset : blob.size; }

  bool check(const Blob& blob, uint64_t trusted) {
    try {
      if (blob.is_packed()) {
        data_.open(blob).verify();
        return true;
      }
      const std::string areas = data_.areas_directory();
      if (!std::ranges::all_of(data_.paths_of(blob), exists) || !is_whole_beyond(areas, blob, trusted)) return false;
      if (const auto origin = origin_of(areas, blob)) return LinkedOrigin(origins_directory(areas), *origin).is_whole();
      const std::vector<Blob> earlier = blobs_under(areas, blob);
      return earlier.empty() || contains(earlier.front());
    } catch (const Error& error) {
      if (error.cause() != EIO && error.cause() != EACCES) throw;
      return error.cause() == EACCES;  // The user has taken away our right to read an origin.
    }
  }

  DataStore data_;
  std::map<Key, uint64_t> trusted_;  // the largest reach that is known to be complete
  std::map<Key, uint64_t> missing_;  // the smallest reach that is known to be incomplete
};

// The end of the last frame after which every file is complete. Missing data does not stop the search: with `echo 1 >
// f; echo 2 > f`, the first blob may have been freed without ever being synced, and the state is good again once the
// second frame has replaced it.
uint64_t last_whole_moment(const Tail& tail, DataOnDisk& on_disk) {
  uint64_t whole = tail.start;
  std::set<NodeId> lacking;
  for (const auto& [transaction, end] : tail.transactions) {
    for (const Step& step : transaction) {
      if (const auto* put = std::get_if<Put>(&step)) {
        lacking.erase(put->record.id);
        if (blob_in(step) != nullptr && !on_disk.contains(put->record.blob)) lacking.insert(put->record.id);
      } else if (const auto* drop = std::get_if<Drop>(&step)) {
        lacking.erase(drop->id);
      } else if (std::holds_alternative<AddMark>(step) && !lacking.empty()) {
        return whole;
      }
    }
    if (lacking.empty()) whole = end;
  }
  return whole;
}

struct flock whole_file(short type) {
  return {.l_type = type, .l_whence = SEEK_SET};
}

}  // namespace

std::string synced_note_path(const std::string& journal) {
  return journal + ".synced";
}

std::string encode_synced_note(uint64_t length) {
  const Note note = note_for(length);
  return {reinterpret_cast<const char*>(note.data()), sizeof note};
}

uint64_t read_synced_note(const std::string& journal) {
  const Fd file = try_open_at(AT_FDCWD, synced_note_path(journal), O_RDONLY);
  if (!file && errno != ENOENT && errno != ENOTDIR) throw_system_error("open", synced_note_path(journal));
  Note note{};
  if (file) read_at(file.get(), {reinterpret_cast<char*>(note.data()), sizeof note}, 0);
  return note == note_for(note[0]) ? note[0] : 0;
}

void announce_writer(int journal) {
  struct flock lock = whole_file(F_RDLCK);
  check(fcntl(journal, F_OFD_SETLK, &lock), "lock the journal");
}

bool has_writer(int journal) {
  struct flock lock = whole_file(F_WRLCK);
  return fcntl(journal, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

uint64_t usable_length(int journal, const std::string& path, uint64_t size, uint64_t synced) {
  const Tail tail = read_tail(journal, size, synced);
  if (!tail.names_data()) return size;
  DataOnDisk on_disk(path);
  scan_journal(read_journal_range(journal, 0, tail.start), path, [&](const Transaction& transaction, uint64_t) {
    for (const Step& step : transaction) {
      if (const Blob* blob = blob_in(step)) on_disk.trust(*blob);
    }
    return true;
  });
  const uint64_t whole = last_whole_moment(tail, on_disk);
  return whole == tail.transactions.back().second ? size : whole;
}

bool has_unsynced_changes(const std::string& path) {
  const Fd journal = try_open_at(AT_FDCWD, path, O_RDONLY);
  if (!journal && errno != ENOENT) throw_system_error("open", path);
  if (!journal) return false;
  const auto is_change = [](const Step& step) {
    return !std::holds_alternative<AddMark>(step) && !std::holds_alternative<RemoveMark>(step);
  };
  const Tail tail = read_tail(journal.get(), stat_of(journal.get()).st_size, read_synced_note(path));
  return std::ranges::any_of(tail.transactions,
                             [&](const auto& each) { return std::ranges::any_of(each.first, is_change); });
}

}  // namespace stage::layer
