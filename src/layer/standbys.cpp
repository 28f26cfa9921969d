#include "layer/standbys.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <set>
#include <thread>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "layer/compare.h"
#include "state/carried.h"
#include "state/expansion.h"

namespace stage::layer {
namespace {

// The most that is copied for one file, and for all the files of one moved directory together.
constexpr uint64_t kMostBytes = 32 << 20;
constexpr uint64_t kCostOfAFile = 16 << 10;
constexpr size_t kRecordsAtATime = 1000;
constexpr size_t kCopiesAtATime = 32;
constexpr size_t kMostNamedPaths = 100;

using Paths = std::set<std::string, std::less<>>;

// A hard link gets no copy, since it can be read through another of its names.
bool may_need_copy(const Record& record) {
  return record.is_file() && record.borrows() && record.origin->version.attributes.links == 1;
}

bool is_in_git_directory(const std::string& path) {
  return ("/" + path).find("/.git/") != std::string::npos;
}

// False if a view has been mounted over the workspace's path. Git must not be run there: it would send requests to this
// server.
bool is_reached_by_path(const Workspace& workspace) {
  struct statx named {};
  struct statx held {};
  const auto root = workspace.pinned() ? nullptr : workspace.directory("");
  return root && statx(AT_FDCWD, workspace.root().c_str(), AT_STATX_DONT_SYNC, STATX_INO, &named) == 0 &&
         statx(root->get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &held) == 0 &&
         named.stx_dev_major == held.stx_dev_major && named.stx_dev_minor == held.stx_dev_minor;
}

// The files that git's index has unmodified, including at least those at or under `paths`. Empty if git cannot tell.
Paths unmodified_in_git(const Workspace& workspace, const Paths& paths) {
  if (!is_reached_by_path(workspace) || !find_program("git")) return {};
  std::vector<std::string> command{"env", "-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE", *find_program("git")};
  command.insert(command.end(), {"-C", workspace.root(), "-c", "core.fsmonitor=false", "--literal-pathspecs"});
  command.insert(command.end(), {"ls-files", "-z", "-v", "--cached", "--modified", "--"});
  if (paths.size() <= kMostNamedPaths) command.insert(command.end(), paths.begin(), paths.end());
  const ProgramResult result = run_program(command);
  Paths unmodified;
  // Each tracked file has a line "H PATH", unless git was told not to look at it. A modified one then also has a line
  // "C PATH".
  for (std::string_view rest = result.output; result.status == 0 && !rest.empty();) {
    const size_t end = rest.find('\0');
    if (end == std::string_view::npos || end < 2 || rest[1] != ' ') return {};
    std::string path(rest.substr(2, end - 2));
    if (rest[0] == 'H') {
      unmodified.insert(std::move(path));
    } else {
      unmodified.erase(path);
    }
    rest.remove_prefix(end + 1);
  }
  return unmodified;
}

// The temporary files of one batch of copies. Those that have not been renamed are deleted with this object.
struct Drafts {
  struct Draft {
    std::string path;
    std::string standby;
    Fd file;
  };

  Drafts() = default;
  Drafts(const Drafts&) = delete;
  ~Drafts() {
    for (const Draft& draft : all) unlink(draft.path.c_str());
  }

  std::vector<Draft> all;
};

}  // namespace

void Standbys::note(const Record& record) {
  if (may_need_copy(record) && (noted_.empty() || noted_.back() != record.id)) noted_.push_back(record.id);
}

// After `touch d/f; checkpoint; mv d e`, the file has moved although its record is not put again. So the directory is
// noted, and take_candidates() goes through what is in it.
void Standbys::note_new_name(NodeId id) {
  const Record* record = state_.record(id);
  if (record != nullptr && record->is_directory() && record->borrows()) noted_.push_back(id);
}

void Standbys::note_checkpoint() {
  due_.insert(due_.end(), noted_.begin(), noted_.end());
  noted_ = {};
}

std::vector<Standbys::Candidate> Standbys::take_candidates() {
  LayerLock lock(state_mutex_, LayerLock::DuringPause());
  std::vector<NodeId> ids = std::exchange(due_, {});
  lock.unlock();
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());

  std::vector<Candidate> candidates;
  candidates.reserve(ids.size());
  std::unordered_set<NodeId> seen(ids.begin(), ids.end());
  for (size_t at = 0; at < ids.size();) {
    if (at > 0) std::this_thread::sleep_for(std::chrono::microseconds(200));  // Let requests have the lock.
    const LayerLock held(state_mutex_, LayerLock::DuringPause());
    for (const size_t end = at + kRecordsAtATime; at < std::min(ids.size(), end); ++at) {
      const Record* record = state_.record(ids[at]);
      if (record == nullptr) continue;
      if (const State::Entries* entries = has_moved(state_, *record) ? state_.entries(record->id) : nullptr) {
        for (const auto& [name, id] : *entries) {
          if (seen.insert(id).second) ids.push_back(id);
        }
      }
      if (!may_need_copy(*record)) continue;
      if ((record->own & (kOwnMode | kOwnOwner | kOwnXattrs)) != 0) {
        candidates.push_back({*record->origin});
      } else if (state_.find(record->origin->path) != record) {
        candidates.push_back({*record->origin, std::string(carrier_of(state_, *record))});
      }
    }
  }
  return candidates;
}

void Standbys::choose(std::vector<Candidate> candidates) {
  std::erase_if(candidates, [&](const Candidate& candidate) {
    const std::string& path = candidate.origin.path;
    return is_in_git_directory(path) || workspace_.holds_still(parent_of(path), name_of(path), false);
  });
  if (candidates.empty()) return;
  Paths asked;
  for (const auto& [origin, carrier] : candidates) asked.insert(carrier.empty() ? origin.path : carrier);
  const Paths safe = unmodified_in_git(workspace_, asked);
  std::erase_if(candidates, [&](const Candidate& candidate) { return safe.contains(candidate.origin.path); });

  std::map<std::string_view, uint64_t> costs;
  for (const auto& [origin, carrier] : candidates)
    costs[carrier] += std::max(origin.version.attributes.size, kCostOfAFile);
  for (auto& [origin, carrier] : candidates) {
    if (carrier.empty() || costs[carrier] <= kMostBytes) chosen_.push_back(std::move(origin));
  }
}

// Writes a copy to the path `draft`, without syncing it. Returns an empty Fd if no copy is needed, or none can be made.
Fd Standbys::start_copy(const Origin& origin, const std::string& draft) {
  const std::string standby = data_.standby_path(origin.version.identity);
  const auto content = workspace_content(workspace_, origin.path);
  if (!content || content->size > kMostBytes) return {};
  const Time changed = workspace_.stat(content->fd).attributes.ctime;
  if (struct stat status{}; lstat(standby.c_str(), &status) == 0 && Time::from(status.st_mtim) == changed) return {};
  space_.require(content->size);
  make_directories(data_.kept_directory());
  Fd file = open_at(AT_FDCWD, draft, O_RDWR | O_CREAT | O_EXCL);
  const uint64_t size = content->copy_to(file.get());
  space_.account(static_cast<int64_t>(size));
  // Its mtime says which version it is a copy of.
  const std::array<timespec, 2> times{changed.to_timespec(), changed.to_timespec()};
  check(futimens(file.get(), times.data()), "set the time of", draft);
  DataStore::add_sum(standby, {std::make_shared<const Fd>(open_at(AT_FDCWD, draft, O_RDONLY)), 0, size});
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // A hint; fdatasync reports any failure.
  return file;
}

void Standbys::copy_some() {
  Drafts drafts;
  for (uint64_t bytes = 0; !chosen_.empty() && drafts.all.size() < kCopiesAtATime && bytes < kMostBytes;) {
    const Origin origin = std::move(chosen_.front());
    chosen_.pop_front();
    const std::string standby = data_.standby_path(origin.version.identity);
    Drafts::Draft& draft = drafts.all.emplace_back(Drafts::Draft{fmt::format("{}-{:x}", standby, random64()), standby});
    draft.file = start_copy(origin, draft.path);
    bytes += origin.version.attributes.size;
  }
  std::erase_if(drafts.all, [](const Drafts::Draft& draft) { return !draft.file; });
  if (drafts.all.empty()) return;
  for (const auto& [path, standby, file] : drafts.all) {
    check(fdatasync(file.get()), "save", path);
    check(fdatasync(open_at(AT_FDCWD, DataStore::sums_path(standby), O_RDONLY).get()), "save", path);
  }
  for (const auto& [path, standby, file] : drafts.all) check(rename(path.c_str(), standby.c_str()), "keep", standby);
  drafts.all.clear();
  sync_directory(data_.kept_directory());
  sync_directory(std::string(parent_of(data_.kept_directory())));
}

bool Standbys::make(int64_t deadline) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    choose(take_candidates());
    while (!chosen_.empty() && monotonic_ns() < deadline) copy_some();
  } catch (const std::exception& error) {
    log::warn(fmt::format("some moved files have no copy, and depend on the workspace: {}", error.what()));
    chosen_.clear();
  }
  return !chosen_.empty();
}

}  // namespace stage::layer
