#include "journal/journal.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "data/area.h"
#include "journal/compaction.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"
#include "journal/recovery.h"

namespace stage::layer {
namespace {

constexpr uint64_t kReserve = 128 << 10;
constexpr uint64_t kFewSteps = 5'000;

std::string read_range(int fd, uint64_t start, uint64_t end) {
  std::string bytes(end - start, '\0');
  if (read_at(fd, bytes, start) != bytes.size()) throw_system_error("read the journal", {}, EIO);
  return bytes;
}

uint64_t count_keys(const State& state) {
  uint64_t keys = 2 * state.count_records() + state.marks().size();  // Nearly every record has one entry.
  for (const auto& [directory, claims] : state.all_claims()) keys += claims.size();
  return keys;
}

}  // namespace

Journal::Journal(std::string path, State& state, const OutlineFile::Point& start)
    : path_(std::move(path)), steps_(start.steps) {
  // Compaction ends its output with a lone Advance, so the steps up to that one are what the last compaction left.
  uint64_t compacted_steps = start.compacted_steps;
  JournalReader reader(path_);
  reader.skip_to(start.end);
  reader.read([&](Transaction& transaction, uint64_t) {
    steps_ += transaction.size();
    if (transaction.size() == 1 && std::holds_alternative<Advance>(transaction[0])) compacted_steps = steps_;
    state.consume(transaction);
    return true;
  });
  reader.require_sound();
  live_steps_ = std::max(compacted_steps, count_keys(state));

  file_ = open_at(AT_FDCWD, path_, O_RDWR | O_CREAT);
  size_ = position_ = reader.scan().end;
  if (const auto length = static_cast<uint64_t>(stat_of(file_.get()).st_size); length > size_) {
    log::warn(fmt::format("{}: dropped a torn tail of {} bytes", path_, length - size_));
    check(ftruncate(file_.get(), static_cast<off_t>(size_)), "drop the torn tail of", path_);
    // Without this sync, another power cut could bring the dropped frames back, behind new ones.
    check(fdatasync(file_.get()), "save", path_);
  }
  if (size_ == 0) write(Lock(mutex_), journal_header());
  is_current_format_ = read_range(file_.get(), 0, journal_header().size()) == journal_header();
  inherits_unsynced_changes_ = has_unsynced_changes(path_);
  // The last writer may have left these changes unsynced because its sync failed: see write_again().
  if (inherits_unsynced_changes_) write_again(path_, reader.scan().durable);
  announce_writer(file_.get());
}

void Journal::write(const Lock& /*lock*/, std::string_view bytes) {
  try {
    write_at(file_.get(), bytes, size_);
  } catch (...) {
    // Cut off the partly written frame. If the next frame were shorter, the rest of this one would stay behind it.
    if (ftruncate(file_.get(), static_cast<off_t>(size_)) == 0) reserved_ = 0;
    throw;
  }
  size_ += bytes.size();
  position_ += bytes.size();
}

void Journal::append(const Transaction& steps) {
  if (steps.empty()) return;
  const Lock lock(mutex_);
  // One byte changes, and that is all that a journal of format 1 needs to become one of format 2.
  if (!is_current_format_) write_at(file_.get(), journal_header(), 0);
  is_current_format_ = true;
  buffer_.clear();
  frame_steps(steps, buffer_);
  write(lock, buffer_);
  steps_ += steps.size();
  if (buffer_.size() > kReserve) std::string().swap(buffer_);
}

void Journal::require_room() {
  const Lock lock(mutex_);
  if (reserved_ >= size_ + kReserve) return;
  const auto reserve = [&] {
    return fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_), 2 * kReserve);
  };
  if (retry_interrupted(reserve) != 0 && errno != EOPNOTSUPP) throw_system_error("extend", path_);
  reserved_ = size_ + 2 * kReserve;
}

void Journal::give_back_room() {
  const Lock lock(mutex_);
  if (std::exchange(reserved_, 0) <= size_) return;
  check(ftruncate(file_.get(), static_cast<off_t>(size_)), "give back the spare room of", path_);
}

uint64_t Journal::position() const {
  const Lock lock(mutex_);
  return position_;
}

void Journal::sync(uint64_t position) {
  const std::lock_guard one_at_a_time(sync_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  Lock lock(mutex_);
  if (synced_ >= position) return;
  lock.unlock();
  save();

  lock.lock();
  const uint64_t unsynced = position_ - position;
  const uint64_t length = size_ - unsynced;
  synced_ = position;
  buffer_.clear();
  frame_sync_mark(unsynced, buffer_);
  try {
    write(lock, buffer_);
    if (unsynced == 0) synced_ = position_;
    lock.unlock();
    write_note(length, false);
  } catch (const Error& error) {
    // The steps are durable by now, so a lack of room for the sync mark or the note is no failure.
    if (error.cause() != ENOSPC && error.cause() != EDQUOT && error.cause() != EMFILE) throw;
  }
}

void Journal::save() {
  try {
    check(fdatasync(file_.get()), "save", path_);
    // The stage's own directory may be new too.
    for (std::string_view directory = parent_of(path_), top = parent_of(parent_of(parent_of(directory)));
         !named_durably_ && directory.size() >= top.size() && directory != "/"; directory = parent_of(directory)) {
      sync_directory(std::string(directory));
    }
    named_durably_ = true;
  } catch (const Error& error) {
    if (error.cause() == EMFILE || error.cause() == ENFILE) throw;
    failure_ = std::current_exception();
    const Lock lock(mutex_);
    write_again(path_, 0);
    throw;
  }
}

void Journal::write_note(uint64_t length, bool durable) {
  if (!note_) note_ = open_at(AT_FDCWD, synced_note_path(path_), O_WRONLY | O_CREAT);
  write_at(note_.get(), encode_synced_note(length), 0);
  if (durable) check(fdatasync(note_.get()), "save", synced_note_path(path_));
}

uint64_t Journal::size() const {
  const Lock lock(mutex_);
  return size_;
}

bool Journal::is_bloated() const {
  const Lock lock(mutex_);
  return steps_ > 2 * live_steps_ + kFewSteps;
}

void Journal::compact() {
  const std::lock_guard one_at_a_time(compaction_mutex_);
  Lock lock(mutex_);
  if (synced_ == 0) return;
  uint64_t copied = size_ - (position_ - synced_);
  const uint64_t steps_before = steps_;
  live_steps_ = steps_;  // If this fails, as on a full disk, it is not worth trying again at once.
  lock.unlock();

  const Compacted compacted = compact_journal(read_range(file_.get(), 0, copied), path_);
  const std::string draft_path = path_ + ".new";
  try {
    Fd draft = open_at(AT_FDCWD, draft_path, O_RDWR | O_CREAT | O_TRUNC);
    announce_writer(draft.get());
    write_all(draft.get(), compacted.bytes);
    check(fdatasync(draft.get()), "save", draft_path);
    const auto copy_up_to = [&](uint64_t end) {
      write_all(draft.get(), read_range(file_.get(), std::exchange(copied, end), end));
    };

    // Frames that were synced while the draft was being written must be durable in the draft too. No further sync can
    // start until the draft has replaced the journal.
    const std::lock_guard no_promises(sync_mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (const uint64_t end = size(); end > copied) {
      copy_up_to(end);
      check(fdatasync(draft.get()), "save", draft_path);
    }
    // After a power cut the name may lead to the old journal or to the new one. The header's length is the only synced
    // length that is true of both.
    write_note(journal_header().size(), true);
    lock.lock();
    copy_up_to(size_);
    const auto new_size = static_cast<uint64_t>(stat_of(draft.get()).st_size);
    check(rename(draft_path.c_str(), path_.c_str()), "replace", path_);
    std::swap(file_, draft);
    size_ = new_size;
    reserved_ = 0;
    is_current_format_ = true;
    steps_ = steps_ - steps_before + compacted.steps;
    live_steps_ = compacted.steps;
    named_durably_ = false;
    lock.unlock();
    save();
    write_note(compacted.bytes.size(), false);
  } catch (...) {
    unlink(draft_path.c_str());  // The first failure is the one to report.
    throw;
  }
}

}  // namespace stage::layer
