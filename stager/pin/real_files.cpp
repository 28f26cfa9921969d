#include "stager/pin/real_files.h"

#include "base/error.h"
#include "layer/compare.h"

namespace stage::stager {
namespace {

using layer::PinnedEntry;
using layer::Version;

constexpr int kMostCopies = 3;

}  // namespace

RealFiles::RealFiles(BaseDraft& draft) : draft_(draft), workspace_(draft.stage(), store::Volume::workspace) {
  timespec now{};
  check(clock_gettime(CLOCK_REALTIME_COARSE, &now), "read the clock");
  tick_ = Time::from(now);
}

std::optional<Version> RealFiles::stat(std::string_view path) const {
  try {
    return workspace_.stat(path);
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return std::nullopt;
  }
}

std::vector<DirectoryEntry> RealFiles::list(std::string_view directory) const {
  try {
    return workspace_.list(directory);
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
    return {};
  }
}

std::optional<std::string> RealFiles::read(std::string_view path) const {
  const auto content = layer::workspace_content(workspace_, path);
  return content ? std::optional(content->read_all()) : std::nullopt;
}

PinnedEntry RealFiles::entry_of(const Version& version) const {
  // Without nanoseconds, a file system may count in steps of two seconds.
  Time ctime = version.attributes.ctime;
  if (ctime.nanoseconds() == 0) ctime = {ctime.seconds() + 2, 0};
  return {version, ctime < tick_ ? layer::stamp_of(version) : 0};
}

void RealFiles::add_directory(std::string_view path) {
  if (draft_.tree().contains(path)) return;
  if (!path.empty()) add_directory(parent_of(path));
  const auto version = stat(path);
  PinnedEntry entry = layer::is_directory(version) ? PinnedEntry{*version} : BaseDraft::new_entry(S_IFDIR | 0755);
  if (layer::is_directory(version)) entry.xattrs = workspace_.xattrs(path);
  draft_.put(path, std::move(entry));
}

std::optional<PinnedEntry> RealFiles::copy(std::string_view path, const Version& version) {
  PinnedEntry entry = entry_of(version);
  if (S_ISLNK(version.attributes.mode)) {
    entry.target = workspace_.read_link(path);
    entry.version.attributes.size = entry.target.size();
  }
  if (!entry.is_file()) return entry;
  entry.xattrs = workspace_.xattrs(path);

  const layer::PinnedBase* donor = entry.stamp != 0 ? draft_.donor() : nullptr;
  if (const layer::Manifest::Row* row = donor != nullptr ? donor->manifest().find(path) : nullptr) {
    const PinnedEntry shared = row->entry();
    const bool is_same = shared.source == layer::ByteSource::stored && shared.stamp == entry.stamp;
    if (is_same && draft_.store_link(path, donor->stored_path(path, shared), entry)) {
      entry.fingerprint = shared.fingerprint;
      return entry;
    }
  }
  for (int tries = 1;; ++tries) {
    const auto content = layer::workspace_content(workspace_, path);
    // A file that we may not read still gets an entry. It cannot be read in the view either.
    if (!content) return stat(path) ? std::optional(entry) : std::nullopt;
    const Version before = workspace_.stat(content->fd);
    entry.version = before;
    draft_.store_copy(path, *content, entry);
    const bool is_whole = before.untouched_in(workspace_.stat(content->fd)) && content->size == before.attributes.size;
    entry.stamp = is_whole ? entry_of(before).stamp : 0;
    if (is_whole || tries == kMostCopies) return entry;
  }
}

void RealFiles::add_all(const std::string& path) {
  std::vector<std::string> pending{path};
  while (!pending.empty()) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const auto version = stat(next);
    const PinnedEntry* known = draft_.find(next);
    if (!version || (known != nullptr && !known->is_directory())) continue;
    if (S_ISDIR(version->attributes.mode)) {
      add_directory(next);
      for (const DirectoryEntry& entry : list(next)) pending.push_back(join(next, entry.name));
    } else if (auto entry = known == nullptr ? copy(next, *version) : std::nullopt) {
      add_directory(parent_of(next));
      draft_.put(next, std::move(*entry));
    }
  }
}

}  // namespace stage::stager
