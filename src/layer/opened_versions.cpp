#include "layer/opened_versions.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"

namespace stage::layer {
namespace {

constexpr uint64_t kOlder = 1;
constexpr size_t kFewRows = 50'000;

uint64_t key_of(std::string_view path) {
  return hash64(path) | 1;
}

// A hash of a version. With `as_link` it leaves out the ctime, which for a hard link also moves when another name comes
// or goes.
uint64_t stamp_of(const Version& version, bool as_link) {
  const Attributes& attributes = version.attributes;
  const Time ctime = as_link ? Time{} : attributes.ctime;
  const std::array<uint64_t, 7> fields{version.identity.inode,
                                       version.identity.birth,
                                       attributes.size,
                                       static_cast<uint64_t>(attributes.mtime.seconds()),
                                       attributes.mtime.nanoseconds(),
                                       static_cast<uint64_t>(ctime.seconds()),
                                       ctime.nanoseconds()};
  return (hash64({reinterpret_cast<const char*>(fields.data()), sizeof fields}) | 2) & ~kOlder;
}

template <typename Row>
bool shows_another(const Row& row, const Version& version, const std::optional<Digest>& digest) {
  if (row.stamp == 0) return false;
  if (digest && row.digest != 0) return digest->low != row.digest;
  // The file may have gained or lost a hard link since it was opened, so either kind of stamp may match.
  const uint64_t stamp = row.stamp & ~kOlder;
  return stamp != stamp_of(version, true) && stamp != stamp_of(version, false);
}

template <typename Row>
std::string_view bytes_of(const std::vector<Row>& rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

}  // namespace

OpenedVersions::Row& OpenedVersions::slot(uint64_t path) {
  if (used_ * 5 >= table_.size() * 4) {
    const std::vector<Row> old = std::exchange(table_, std::vector<Row>(table_.size() * 3 / 2 + 256));
    used_ = 0;
    for (const Row& row : old) {
      if (row.path != 0) slot(row.path) = row;
    }
  }
  size_t at = (path >> 1) % table_.size();
  while (table_[at].path != 0 && table_[at].path != path) at = at + 1 == table_.size() ? 0 : at + 1;
  if (table_[at].path == 0) ++used_;
  return table_[at];
}

void OpenedVersions::note(std::string_view path, const Version& version, const std::optional<Digest>& digest) {
  const uint64_t key = key_of(path);
  const uint64_t stamp = stamp_of(version, version.attributes.links > 1);
  Row& row = slot(key);
  const bool known = (row.stamp & ~kOlder) == stamp;
  if (known && (!digest || digest->low == row.digest)) return;
  const uint64_t older = shows_another(row, version, digest) ? kOlder : row.stamp & kOlder;
  row = {key, stamp | older, digest ? digest->low : 0};
  // The saved row lacks kOlder, since an older version that an earlier mount read is no reason for a warning.
  unsaved_.push_back({key, stamp, row.digest});
}

void OpenedVersions::judge(std::string_view path, Base& base) {
  load();
  const uint64_t key = key_of(path);
  Row& row = slot(key);
  if (row.path == 0) --used_;
  base.has_unseen_edit = shows_another(row, base.version, base.digest);
  base.saw_older = (row.stamp & kOlder) != 0;
}

void OpenedVersions::forget(const Transaction& steps) {
  for (const Step& step : steps) {
    if (const auto* claim = std::get_if<Claim>(&step)) forget(claim->path);
    if (const auto* release = std::get_if<Release>(&step)) forget(release->path);
  }
}

void OpenedVersions::forget(std::string_view path) {
  const uint64_t key = key_of(path);
  unsaved_.push_back(slot(key) = {key});
}

void OpenedVersions::load() {
  if (!loaded_) merge_saved(read_file_if_present(path_).value_or(""));
}

void OpenedVersions::merge_saved(std::string_view bytes) {
  if (loaded_) return;
  const size_t count = bytes.size() / sizeof(Row);
  // The newest row for a path wins, and those in memory are the newest of all.
  for (size_t index = count; index-- > 0;) {
    Row row;
    std::memcpy(&row, &bytes[index * sizeof row], sizeof row);
    if (row.path == 0) continue;
    if (Row& found = slot(row.path); found.path == 0) found = row;
  }
  loaded_ = true;
}

void OpenedVersions::save(LayerMutex& mutex) {
  const std::lock_guard one_at_a_time(save_mutex_);
  std::vector<Row> rows;
  {
    const LayerLock lock(mutex, LayerLock::DuringPause());
    rows.swap(unsaved_);
  }
  if (rows.empty()) return;
  const Fd file = open_at(AT_FDCWD, path_, O_WRONLY | O_CREAT);
  const size_t saved = stat_of(file.get()).st_size / sizeof(Row);
  write_at(file.get(), bytes_of(rows), saved * sizeof(Row));

  // Each mount appends rows again for what it opens. So whenever the file has doubled, it is rewritten if half of its
  // rows are superseded.
  if (saved < kFewRows || std::bit_width(saved) == std::bit_width(saved + rows.size())) return;
  const std::string bytes = read_file_if_present(path_).value_or("");
  LayerLock lock(mutex, LayerLock::DuringPause());
  merge_saved(bytes);
  if (saved < 2 * used_) return;
  std::vector<Row> live;
  for (const Row& row : table_) {
    if (row.stamp != 0) live.push_back({row.path, row.stamp & ~kOlder, row.digest});
  }
  lock.unlock();
  replace_file(path_, bytes_of(live), false);
}

}  // namespace stage::layer
