#include "stager/git/view/object_keeper.h"

#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <unordered_set>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/kept_objects.h"
#include "stager/git/lost_objects.h"

namespace stage::stager {
namespace {

constexpr auto kDelay = std::chrono::milliseconds(50);
constexpr int64_t kTimeForARequestNs = 20'000'000;
constexpr int64_t kTimeBetweenRequestsNs = 200'000'000;
constexpr mode_t kDirectoryMode = 0755;

// True for an object file that is worth keeping. Bitmaps and `.keep` files are left out: git needs neither, and would
// change its behaviour if it saw them.
bool is_kept(std::string_view directory, std::string_view name) {
  if (directory != "pack") return name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  constexpr std::array<std::string_view, 5> kEndings{".pack", ".idx", ".rev", ".mtimes", ".promisor"};
  return !name.starts_with('.') && !name.starts_with("tmp_") &&
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// True if `time` is more than one tick of the file system's clock ago, so that any further change gets a later time.
bool is_past(Time time) {
  const int64_t tick_ms = time.nanoseconds() == 0 ? 2000 : 20;
  return Time::now().unix_ms() - time.unix_ms() > tick_ms;
}

// One pass that keeps a repository's objects. Once a kept directory is complete, its mtime is set to the ctime of the
// workspace's directory, so the next pass can skip the directories that have not changed.
class Walk {
 public:
  Walk(const layer::Workspace& workspace, std::string objects, std::string kept, std::optional<int64_t> deadline_ns)
      : workspace_(workspace),
        objects_(std::move(objects)),
        kept_(std::move(kept)),
        incoming_(fmt::format("{}/incoming-{:016x}", parent_of(kept_), random64())),
        deadline_ns_(deadline_ns) {}

  void run() {
    try {
      // `pack` is read both first and last, since the user's git may move loose objects into a new pack during the
      // walk.
      bool has_time = keep_directory("pack");
      for (const DirectoryEntry& entry : workspace_.list(objects_)) {
        if (has_time && entry.name != "pack" && holds_object_files(entry.name)) has_time = keep_directory(entry.name);
      }
      if (has_time) keep_directory("pack");
      conclude();
    } catch (...) {
      remove_tree(incoming_);
      throw;
    }
    if (!copies_.empty()) remove_tree(incoming_);
  }

  // LFS objects lie two levels deep. They are only ever linked, since they can be huge.
  void run_for_lfs() {
    may_copy_ = false;
    for (const DirectoryEntry& outer : workspace_.list(objects_)) {
      if (!holds_object_files(outer.name)) continue;
      make_directories(join(kept_, outer.name));
      for (const DirectoryEntry& inner : workspace_.list(join(objects_, outer.name))) {
        if (holds_object_files(inner.name) && !keep_directory(join(outer.name, inner.name))) return conclude();
      }
    }
    conclude();
  }

 private:
  // Keeps the files of one directory. Returns false if it stopped early: at the deadline, or at a file that it may not
  // copy now.
  bool keep_directory(const std::string& name) {
    if (deadline_ns_ && monotonic_ns() > *deadline_ns_) return false;
    const layer::SharedFd source = workspace_.directory(join(objects_, name));
    if (!source) return true;
    const Time changed = Time::from(stat_of(source->get()).st_ctim);
    const bool has_final_time = is_past(changed);
    const std::string path = join(kept_, name);
    if (mkdir(path.c_str(), kDirectoryMode) != 0 && errno != EEXIST) throw_system_error("create", path);
    const Fd kept = open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (Time::from(stat_of(kept.get()).st_mtim) == changed) return true;

    std::unordered_set<std::string> present;
    for (DirectoryEntry& entry : list_directory(kept.get())) present.insert(std::move(entry.name));
    std::vector<DirectoryEntry> entries = list_directory(source->get());
    // Keep the .idx files last, since git starts to use a pack as soon as its index exists.
    std::partition(entries.begin(), entries.end(),
                   [](const DirectoryEntry& entry) { return !entry.name.ends_with(".idx"); });
    for (const DirectoryEntry& entry : entries) {
      if (present.contains(entry.name) || !is_kept(name, entry.name)) continue;
      if (deadline_ns_ && monotonic_ns() > *deadline_ns_) return false;
      const char* file = entry.name.c_str();
      if (linkat(source->get(), file, kept.get(), file, 0) == 0 || errno == EEXIST || errno == ENOENT) continue;
      if (errno != EXDEV && errno != EPERM && errno != EMLINK && errno != EOPNOTSUPP) throw_system_error("link", file);
      if (deadline_ns_ || !may_copy_) return false;
      copy(source->get(), entry.name, join(path, entry.name));
    }
    if (has_final_time) complete_.emplace_back(path, changed);
    return true;
  }

  void copy(int directory, const std::string& name, const std::string& target) {
    if (copied_.contains(target)) return;
    const Fd from = try_open_at(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_NOATIME);
    const Fd fallback =
        from || errno != EPERM ? Fd() : try_open_at(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const int source = from ? from.get() : fallback.get();
    if (source < 0 && errno != ENOENT && errno != EACCES && errno != ELOOP) throw_system_error("open", name);
    if (source < 0) return;
    const struct stat status = stat_of(source);
    if (!S_ISREG(status.st_mode)) return;

    if (copies_.empty()) make_directories(incoming_);
    struct statvfs disk {};
    check(statvfs(incoming_.c_str(), &disk), "examine", incoming_);
    // Never use more than half of the free space, which the stage needs for its own changes.
    if (static_cast<uint64_t>(status.st_size) > disk.f_bavail * disk.f_frsize / 2)
      throw_system_error("copy", name, ENOSPC);
    const std::string draft = join(incoming_, std::to_string(copies_.size()));
    const Fd to = open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, status.st_mode & DEFFILEMODE);
    copy_bytes(source, 0, status.st_size, to.get());
    const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
    check(futimens(to.get(), times.data()), "set the time of", draft);
    copies_.emplace_back(draft, target);
    copied_.insert(target);
  }

  // Syncs the copies and only then renames them into place, so that a power cut cannot leave an empty object file.
  void conclude() {
    if (!copies_.empty()) check(syncfs(open_at(AT_FDCWD, incoming_, O_RDONLY | O_DIRECTORY).get()), "save", incoming_);
    for (const auto& [draft, target] : copies_) check(rename(draft.c_str(), target.c_str()), "create", target);
    for (const auto& [path, time] : complete_) {
      const std::array<timespec, 2> times{time.to_timespec(), time.to_timespec()};
      check(utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "set the time of", path);
    }
  }

  const layer::Workspace& workspace_;
  const std::string objects_;
  const std::string kept_;
  const std::string incoming_;
  const std::optional<int64_t> deadline_ns_;
  bool may_copy_ = true;
  std::vector<std::pair<std::string, std::string>> copies_;  // the temporary and the final path of each copy
  std::unordered_set<std::string> copied_;                   // the final paths of `copies_`
  std::vector<std::pair<std::string, Time>> complete_;
};

// Adds the new lines of `shallow` to the kept copy. It only appends, so several servers can do it without a lock.
void keep_boundaries(const layer::Workspace& workspace, const std::string& shallow, const std::string& kept) {
  const auto content = layer::workspace_content(workspace, shallow);
  if (!content) return;
  const std::string known = read_file_if_present(kept).value_or("");
  std::istringstream lines(content->read_all());
  std::string added;
  for (std::string line; std::getline(lines, line);) added += known.find(line) == std::string::npos ? line + "\n" : "";
  if (!added.empty()) write_all(open_at(AT_FDCWD, kept, O_WRONLY | O_CREAT | O_APPEND).get(), added);
}

}  // namespace

ObjectKeeper::ObjectKeeper(const store::Stage& stage, store::Volume volume)
    : stage_(stage), volume_(volume), ticker_(kDelay, [this] { return keep_pending(); }) {}

bool ObjectKeeper::shows(std::string_view repository) const {
  const std::lock_guard lock(mutex_);
  return shown_.contains(repository);
}

bool ObjectKeeper::show(const std::string& repository, bool shows) {
  const std::lock_guard lock(mutex_);
  if (shows) return shown_.insert(repository).second;
  pending_.erase(repository);
  return shown_.erase(repository) != 0;
}

void ObjectKeeper::keep_soon(const std::string& repository) {
  const std::lock_guard lock(mutex_);
  pending_.insert(repository);
  ticker_.poke();
}

void ObjectKeeper::keep_a_little(const std::string& repository) {
  const std::unique_lock work(work_mutex_, std::try_to_lock);
  if (!work || monotonic_ns() < next_attempt_ns_) return;
  keep(repository, monotonic_ns() + kTimeForARequestNs);
  next_attempt_ns_ = monotonic_ns() + kTimeBetweenRequestsNs;
}

std::string ObjectKeeper::lost_boundaries(const layer::Workspace& workspace, const std::string& repository) const {
  return stager::lost_boundaries(stage_, volume_, workspace, repository);
}

void ObjectKeeper::finish() {
  ticker_.stop();
  keep_pending();
}

bool ObjectKeeper::keep_pending() {
  const std::lock_guard work(work_mutex_);
  std::unique_lock lock(mutex_);
  const std::set<std::string> repositories = std::exchange(pending_, {});
  lock.unlock();
  for (const std::string& repository : repositories) keep(repository, std::nullopt);
  return false;
}

void ObjectKeeper::keep(const std::string& repository, std::optional<int64_t> deadline_ns) {
  try {
    const Fd keeps_gc_away = layer::DataStore(stage_).lease();
    const layer::Workspace workspace(stage_, volume_);
    const std::string kept = make_kept_objects_directory(stage_, volume_, repository);
    keep_boundaries(workspace, join(repository, "shallow"), kept_boundaries_file(kept));
    Walk(workspace, join(repository, "objects"), kept, deadline_ns).run();
    Walk(workspace, join(repository, "lfs/objects"), kept_lfs_directory(kept), deadline_ns).run_for_lfs();
  } catch (const Error& error) {
    log::warn(
        fmt::format("cannot keep the objects of '{}', so a git gc in the workspace could break staged commits: {}",
                    printable(repository), error.what()));
  }
}

}  // namespace stage::stager
