#include "journal/journal_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "journal/journal_format.h"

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

// The first sound frame after the unsound one at `at`, or the end.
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

// Reads frames from `bytes`, which start at `scan.end`. With `more_follow`, it stops at the first unsound frame and
// leaves the verdict to a call that has all the bytes. False if the visitor has had enough.
bool scan_frames(std::string_view bytes, bool more_follow, Scan& scan, const TransactionVisitor& visit) {
  const uint64_t start = scan.end;
  std::optional<size_t> durable;
  Transaction transaction;
  for (size_t at = 0; at < bytes.size();) {
    const auto frame = read_frame(bytes.substr(at));
    if (!frame || !frame->sound) {
      if (more_follow) break;
      if (!durable) durable = durable_length(bytes, at);
      if (at >= *durable) break;
      scan.damage = scan.damage.value_or(start + at);
      at = next_sound_frame(bytes, at);
      continue;
    }
    at += frame->size;
    scan.end = start + at;
    if (frame->unsynced) continue;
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

Scan scan_header(std::string_view bytes, const std::string& path) {
  if (const auto end = read_header(bytes, path)) return {.end = *end};
  // A journal that was being created. Anything else has lost its first line, and may still hold frames.
  const std::string header = journal_header();
  if (bytes.size() < header.size() && header.starts_with(bytes)) return {};
  return {.end = std::min(header.size(), bytes.size()), .damage = 0};
}

}  // namespace

Scan scan_journal(std::string_view bytes, const std::string& path, const TransactionVisitor& visit) {
  Scan scan = scan_header(bytes, path);
  if (scan.end > 0) scan_frames(bytes.substr(scan.end), false, scan, visit);
  return scan;
}

void JournalReader::read(const TransactionVisitor& visit) {
  if (!file_) file_ = try_open_at(AT_FDCWD, path_, O_RDONLY);
  if (!file_ && errno != ENOENT) throw_system_error("open", path_);
  if (!file_) return;
  const auto size = static_cast<uint64_t>(stat_of(file_.get()).st_size);
  std::string buffer;
  const auto load = [&](uint64_t count) {
    buffer.resize(count);
    return std::string_view(buffer.data(), read_at(file_.get(), buffer, scan_.end));
  };
  if (scan_.end == 0) scan_ = scan_header(load(64), path_);
  if (scan_.end == 0) return;

  // A piece at a time while that gets somewhere, since fresh memory costs more than the reading.
  for (uint64_t before = 0; before < scan_.end && scan_.end + kReadChunk < size;) {
    before = scan_.end;
    if (!scan_frames(load(kReadChunk), true, scan_, visit)) return;
  }
  if (scan_.end < size) scan_frames(load(size - scan_.end), false, scan_, visit);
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
      fmt::format("the journal {} is damaged at byte {}; it was left as it is", printable(path_), *scan_.damage),
      fmt::format("see what is readable:        stage -s {0} status\n"
                  "copy that to a sound stage:  stage -s {0} fork NAME",
                  name),
      ExitCode::error, EIO);
}

}  // namespace stage::layer
