#include "journal/journal_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "journal/journal_format.h"
#include "journal/recovery.h"

namespace stage::layer {
namespace {

constexpr size_t kReadChunk = 1 << 18;

// Where the frames start; nothing if the first line names no format.
std::optional<size_t> read_header(std::string_view bytes, const std::string& path) {
  const size_t end = bytes.substr(0, 32).find('\n');
  if (!bytes.starts_with(kJournalMagic) || end == std::string_view::npos) return std::nullopt;
  unsigned format = 0;
  const auto parsed = std::from_chars(bytes.data() + kJournalMagic.size(), bytes.data() + end, format);
  if (parsed.ptr != bytes.data() + end || format == 0) return std::nullopt;
  if (format > kJournalFormat) {
    throw Error(fmt::format("{} is in journal format {}, and this version of stage reads up to format {}; it was left "
                            "untouched",
                            printable(path), format, kJournalFormat),
                "use the newer version of stage that wrote it");
  }
  return end + 1;
}

// The offset of the first intact frame after the bad one at `at`, or the end of `bytes`.
size_t next_sound_frame(std::string_view bytes, size_t at) {
  do {
    const auto frame = read_frame(bytes.substr(at));
    at += frame && frame->size <= bytes.size() - at ? frame->size : 1;
  } while (at < bytes.size() && !read_frame(bytes.substr(at)).value_or(Frame{}).sound);
  return at;
}

// The length of the start of `bytes` that some sync mark after `at` says was durable.
size_t durable_length(std::string_view bytes, size_t at) {
  size_t length = 0;
  while (at < bytes.size()) {
    const auto frame = read_frame(bytes.substr(at));
    if (!frame || !frame->sound) {
      at = next_sound_frame(bytes, at);
      continue;
    }
    if (frame->unsynced && *frame->unsynced <= at) length = std::max<size_t>(length, at - *frame->unsynced);
    at += frame->size;
  }
  return length;
}

Scan scan_header(std::string_view bytes, const std::string& path) {
  if (const auto end = read_header(bytes, path)) return {.end = *end};
  // A power cut while the journal was being created may have left part of the header, followed by zeros. That is an
  // empty journal.
  const std::string header = journal_header();
  const std::string_view written = bytes.substr(0, bytes.find('\0'));
  const bool is_unwritten =
      bytes.substr(0, header.size()).find_first_not_of('\0', written.size()) == std::string_view::npos;
  if (written.size() < header.size() && header.starts_with(written) && is_unwritten) return {};
  // Anything else has lost its first line, and may still hold frames.
  return {.end = std::min(header.size(), bytes.size()), .damage = 0};
}

// A journal without a header is empty, unless part of it was once synced. Then it had a header, and is damaged.
Scan scan_headless(std::string_view bytes, uint64_t synced) {
  if (synced == 0 && durable_length(bytes, 0) == 0) return {};
  return {.end = std::min(journal_header().size(), bytes.size()), .damage = 0};
}

}  // namespace

bool scan_frames(std::string_view bytes, bool more_follow, Scan& scan, const TransactionVisitor& visit) {
  const uint64_t start = scan.end;
  std::optional<size_t> durable;
  Transaction transaction;
  for (size_t at = 0; at < bytes.size();) {
    const auto frame = read_frame(bytes.substr(at));
    if (!frame || !frame->sound) {
      if (more_follow) break;
      if (!durable) durable = durable_length(bytes, at);
      if (at >= *durable && start + at >= scan.durable) break;
      scan.damage = scan.damage.value_or(start + at);
      at = next_sound_frame(bytes, at);
      continue;
    }
    at += frame->size;
    scan.end = start + at;
    if (frame->unsynced) {
      const uint64_t mark = scan.end - frame->size;
      scan.durable = std::max(scan.durable, mark - std::min(mark, *frame->unsynced));
      continue;
    }
    try {
      transaction.clear();
      decode(frame->payload, transaction);
    } catch (const Error&) {
      scan.damage = scan.damage.value_or(scan.end - frame->size);
      continue;
    }
    if (!visit(transaction, scan.end)) return false;
  }
  return true;
}

Scan scan_journal(std::string_view bytes, const std::string& path, const TransactionVisitor& visit) {
  Scan scan = scan_header(bytes, path);
  if (scan.end == 0) scan = scan_headless(bytes, 0);
  if (scan.end > 0) scan_frames(bytes.substr(scan.end), false, scan, visit);
  return scan;
}

void JournalReader::read(const TransactionVisitor& visit) {
  // The note of the synced length is read both before and after the journal is opened. A writer raises the note after
  // the journal has grown, and lowers it before compaction replaces the journal, so a single reading could make a
  // healthy journal look cut short.
  const uint64_t first_note = file_ ? 0 : read_synced_note(path_);
  if (!file_) file_ = try_open_at(AT_FDCWD, path_, O_RDONLY);
  if (!file_ && errno != ENOENT) throw_system_error("open", path_);
  const uint64_t note = read_synced_note(path_);
  using Status = struct stat;
  const Status status = file_ ? stat_of(file_.get()) : Status{};
  const uint64_t synced = !file_ ? std::min(first_note, note) : status.st_nlink > 0 ? note : 0;
  auto size = static_cast<uint64_t>(status.st_size);
  std::string buffer;
  const auto load = [&](uint64_t count) {
    buffer.resize(std::min(count, size - scan_.end));
    return std::string_view(buffer.data(), buffer.empty() ? 0 : read_at(file_.get(), buffer, scan_.end));
  };
  if (scan_.end == 0) scan_ = scan_header(load(64), path_);
  if (scan_.end == 0) scan_ = scan_headless(load(size), synced);
  scan_.durable = std::max(scan_.durable, synced);
  is_cut_short_ = size < synced;
  if (scan_.end == 0) return;
  size = readable_length(size);

  // Read in chunks into one buffer for as long as each chunk holds a whole frame. Page faults on a buffer for the whole
  // journal would cost more than the reading.
  for (uint64_t before = 0; before < scan_.end && scan_.end + kReadChunk < size;) {
    before = scan_.end;
    if (!scan_frames(load(kReadChunk), true, scan_, visit)) return;
  }
  if (scan_.end < size && !scan_frames(load(size - scan_.end), false, scan_, visit)) return;
  if (is_cut_short_) scan_.damage = scan_.damage.value_or(scan_.end);
}

uint64_t JournalReader::readable_length(uint64_t size) {
  if (size <= scan_.durable || has_writer(file_.get())) {
    scan_.lost = checked_size_ = 0;
  } else if (std::exchange(checked_size_, size) != size) {
    scan_.lost = size - usable_length(file_.get(), path_, size, scan_.durable);
    // A server may have started meanwhile and freed the data that seemed to be missing.
    if (scan_.lost > 0 && has_writer(file_.get())) return readable_length(stat_of(file_.get()).st_size);
  }
  return size - scan_.lost;
}

void JournalReader::catch_up(State& state) {
  if (file_ && stat_of(file_.get()).st_nlink == 0) {  // Compaction has replaced it.
    *this = JournalReader(path_);
    state = {};
  }
  read([&](Transaction& transaction, uint64_t) {
    state.consume(transaction);
    return true;
  });
}

std::string JournalReader::prefix(uint64_t end) const {
  if (end == 0) return journal_header();
  std::string bytes(end, '\0');
  if (read_at(file_.get(), bytes, 0) != end) throw_system_error("read", path_, EIO);
  return bytes;
}

void JournalReader::require_sound() const {
  if (!scan_.damage) return;
  const std::string name(name_of(parent_of(path_)));
  throw Error(
      fmt::format("the journal {} is damaged at byte {}{}; it was left as it is", printable(path_), *scan_.damage,
                  is_cut_short_ ? fmt::format(", and ends before the {} bytes that it had", scan_.durable) : ""),
      Remedy::command("see what is readable:        ", "status", name) +
          Remedy::command("copy that to a sound stage:  ", "fork NAME", name) +
          Remedy::command("or go on with it here:       ", "verify --repair", name),
      ExitCode::error, EIO);
}

}  // namespace stage::layer
