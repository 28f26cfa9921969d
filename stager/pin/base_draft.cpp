#include "stager/pin/base_draft.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/git/file_kinds.h"
#include "stager/pin/manifest_files.h"

namespace stage::stager {
namespace {

using layer::ByteSource;
using layer::PinnedEntry;

// Up to this many files, an fsync of each is quicker than a syncfs, which also waits for other programs' writes.
constexpr size_t kFewToSave = 400;

// Returns an inode number above those that file systems give out, and below those of staged files.
uint64_t new_inode_number() {
  constexpr uint64_t kLowest = uint64_t{1} << 47;
  static uint64_t next = random64();
  return kLowest + next++ % kLowest;
}

// Adds the files and directories that need an fsync to `paths`. Returns false once there are too many. A file with
// another link is skipped: whoever wrote it made it durable.
bool list_unsaved(const std::string& directory, std::vector<std::string>& paths) {
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::string path = join(directory, entry.name);
    struct stat status {};
    check(lstat(path.c_str(), &status), "examine", path);
    if (S_ISDIR(status.st_mode) && !list_unsaved(path, paths)) return false;
    if (S_ISREG(status.st_mode) && status.st_nlink == 1) paths.push_back(path);
  }
  paths.push_back(directory);
  return paths.size() <= kFewToSave;
}

layer::Content first_bytes_of(Fd file, uint64_t size) {
  return {std::make_shared<const Fd>(std::move(file)), 0, size};
}

}  // namespace

BaseDraft::BaseDraft(store::Stage stage) : stage_(std::move(stage)) {
  make_directories(layer::bases_directory(stage_));
  // A gc may take the new directory away before we have its lock.
  while (!lock_ || stat_of(lock_.get()).st_nlink == 0) {
    id_ = static_cast<uint32_t>(random64()) | 1;
    const std::string directory = layer::base_directory(stage_, id_);
    lock_.reset();
    if (mkdir(directory.c_str(), S_IRWXU) == 0) lock_ = try_open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
    if (lock_) lock_file(lock_.get(), LockMode::shared);
    if (!lock_ && errno != EEXIST && (errno != ENOENT || !exists(layer::bases_directory(stage_))))
      throw_system_error("create", directory);
  }
  info_.git_holder = id_;
}

BaseDraft::BaseDraft(const store::Stage& stage, uint32_t model) : BaseDraft(stage) {
  for (const Volume volume : {Volume::workspace, Volume::git}) {
    if (volume == Volume::git && !has_manifest(stage, model, volume)) continue;
    const layer::PinnedBase base(stage, volume, model);
    if (volume == Volume::workspace) info_ = base.info();
    trees_[volume] = base.manifest().tree();
  }
}

BaseDraft::~BaseDraft() {
  try {
    if (!is_kept_) remove_tree(layer::base_directory(stage_, id_));
  } catch (const Error&) {  // No journal names the base, so gc frees it.
  }
}

PinnedEntry* BaseDraft::find(std::string_view path, Volume volume) {
  const auto directory = tree(volume).find(parent_of(path));
  if (directory == tree(volume).end()) return nullptr;
  const auto found = directory->second.find(std::string_view(name_of(path)));
  return found != directory->second.end() ? &found->second : nullptr;
}

void BaseDraft::put(std::string_view path, PinnedEntry entry, Volume volume) {
  layer::PinnedTree& entries = tree(volume);
  if (entry.is_directory()) {
    // The directory's ignored subdirectories come and go. A link count of 1 is how a file system says that it does not
    // count them.
    entry.version.attributes.links = 1;
    entries.try_emplace(std::string(path));
  }
  auto& names = entries.find(parent_of(path))->second;
  const auto [slot, is_new] = names.try_emplace(std::string(name_of(path)));
  if (!is_new && slot->second.is_directory() && !entry.is_directory()) {
    erase(path, volume);
    return put(path, std::move(entry), volume);
  }
  slot->second = std::move(entry);
}

void BaseDraft::erase(std::string_view path, Volume volume) {
  if (find(path, volume) == nullptr) return;
  const std::string inside = std::string(path) + "/";
  auto& entries = tree(volume);
  for (auto next = entries.lower_bound(inside); next != entries.end() && next->first.starts_with(inside);) {
    next = entries.erase(next);
  }
  entries.erase(std::string(path));
  entries.find(parent_of(path))->second.erase(std::string(name_of(path)));
}

PinnedEntry BaseDraft::new_entry(uint32_t mode, uint64_t size) {
  const Time now = Time::now();
  const uint64_t blocks = (size + S_BLKSIZE - 1) / S_BLKSIZE;
  return {{{new_inode_number()}, {size, blocks, now, now, now, mode, geteuid(), getegid(), 1}}};
}

std::string BaseDraft::place_for(std::string_view path, Volume volume) {
  const std::string top = layer::stored_files_directory(stage_, id_, volume);
  std::string place = path.empty() ? top : join(top, path);
  if (!made_directories_.contains(parent_of(place)))
    make_directories(*made_directories_.emplace(parent_of(place)).first);
  has_saved_files_ = false;
  return place;
}

Digest BaseDraft::fingerprint_of(const std::string& place) {
  return layer::whole_content(open_at(AT_FDCWD, place, O_RDONLY | O_NOFOLLOW)).fingerprint();
}

void BaseDraft::store_copy(std::string_view path, const layer::Content& content, PinnedEntry& entry, Volume volume) {
  const std::string place = place_for(path, volume);
  remove_tree(place);
  entry.version.attributes.size = content.copy_to(open_at(AT_FDCWD, place, O_WRONLY | O_CREAT | O_EXCL).get());
  entry.fingerprint = fingerprint_of(place);
  entry.source = ByteSource::stored;
  entry.holder = id_;
}

bool BaseDraft::store_link(std::string_view path, const std::string& file, PinnedEntry& entry) {
  struct stat status {};
  if (lstat(file.c_str(), &status) != 0 || static_cast<uint64_t>(status.st_size) != entry.version.attributes.size ||
      link(file.c_str(), place_for(path).c_str()) != 0) {
    return false;
  }
  entry.source = ByteSource::stored;
  entry.holder = id_;
  return true;
}

const layer::PinnedBase* BaseDraft::donor(Volume volume) {
  const auto [known, is_new] = donors_.try_emplace(volume);
  if (!is_new) return known->second.get();
  std::pair<Time, uint32_t> newest;
  for (const DirectoryEntry& entry : list_directory(layer::bases_directory(stage_))) {
    uint32_t other = 0;
    std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), other, 16);
    if (struct stat status{}; other != id_ && stat(layer::manifest_path(stage_, other, volume).c_str(), &status) == 0) {
      newest = std::max(newest, {Time::from(status.st_mtim), other});
    }
  }
  try {
    if (newest.second != 0) known->second = std::make_unique<layer::PinnedBase>(stage_, volume, newest.second);
  } catch (const Error&) {  // That base has just been freed, or is damaged. We then make our own copies.
  }
  return known->second.get();
}

bool BaseDraft::holds_the_same(std::string_view path, const PinnedEntry& entry, const layer::PinnedBase& previous,
                               const PinnedEntry& old) const {
  if (is_same_content(entry, old)) return true;
  const layer::Attributes& attributes = entry.version.attributes;
  const uint64_t size = attributes.size;
  if (!entry.is_file() || attributes.mode != old.version.attributes.mode || size != old.version.attributes.size)
    return false;
  try {
    if (entry.source == ByteSource::stored) {
      const std::string own = join(layer::stored_files_directory(stage_, entry.holder, Volume::workspace), path);
      return layer::same_bytes(first_bytes_of(open_at(AT_FDCWD, own, O_RDONLY), size),
                               first_bytes_of(previous.open_source(path, old), size));
    }
  } catch (const Error& error) {
    if (error.cause() != EIO && error.cause() != EACCES) throw;
    return false;
  }
  return !entry.object.empty() && entry.object == old.object;
}

void BaseDraft::carry_over(const layer::PinnedBase& previous) {
  renewed_.clear();
  for_each_pinned(tree(), [&](const std::string& path, PinnedEntry& entry) {
    if (is_in_git(path) && name_of(path) != ".git") return;
    const layer::Manifest::Row* row = previous.manifest().find(path);
    const PinnedEntry old = row != nullptr ? row->entry() : PinnedEntry();
    if (entry.is_directory() && old.is_directory()) {
      entry.version = old.version;
      const auto& names = tree().at(path);
      const auto same_name = [](const auto& own, const layer::Manifest::Row& other) { return own.first == other.name; };
      if (!std::ranges::equal(names, *previous.manifest().rows_in(path), same_name)) renew(path);
    } else if (row != nullptr && holds_the_same(path, entry, previous, old)) {
      entry.version = old.version;
    } else {
      entry.version.identity = {new_inode_number()};
      entry.version.attributes.links = 1;
      renew(path);
    }
  });
}

void BaseDraft::save_files() {
  if (has_saved_files_) return;
  std::vector<std::string> paths{layer::bases_directory(stage_), stage_.shared_directory()};
  if (list_unsaved(layer::base_directory(stage_, id_), paths)) {
    std::vector<Fd> files;
    // All writes are started before the first fsync, so that they share one commit of the file system.
    for (const std::string& path : paths) {
      const Fd& file = files.emplace_back(open_at(AT_FDCWD, path, O_RDONLY));
      sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // Only a hint; fsync reports any failure.
    }
    for (size_t at = 0; at < files.size(); ++at) check(fsync(files[at].get()), "save", paths[at]);
  } else {
    check(syncfs(lock_.get()), "save", layer::base_directory(stage_, id_));
  }
  has_saved_files_ = true;
}

void BaseDraft::finish_entries() {
  const Time now = Time::now();
  for (const std::string& path : renewed_) {
    if (PinnedEntry* entry = find(path)) entry->version.attributes.mtime = entry->version.attributes.ctime = now;
  }
  std::set<uint32_t> holders{id_, info_.git_holder};
  std::map<std::pair<uint32_t, uint64_t>, std::vector<PinnedEntry*>> links;
  Time oldest = now;
  for (auto& [volume, entries_by_directory] : trees_) {
    for (auto& [directory, entries] : entries_by_directory) {
      for (auto& [name, entry] : entries) {
        if (entry.source == ByteSource::stored) holders.insert(entry.holder);
        const layer::Version& version = entry.version;
        if (version.attributes.links > 1) links[{version.identity.device, version.identity.inode}].push_back(&entry);
        oldest = std::min(oldest, version.attributes.mtime);
      }
    }
  }
  // A hard link's count includes only the names that lie in the base.
  for (const auto& [inode, names] : links) {
    for (PinnedEntry* entry : names) entry->version.attributes.links = names.size();
  }
  info_.holders.assign(holders.begin(), holders.end());
  if (info_.old_time == Time()) info_.old_time = {std::max<int64_t>(oldest.seconds() - 2, 2), 0};
}

void BaseDraft::publish() {
  save_files();
  finish_entries();
  for (const auto& [volume, entries] : trees_) {
    if (!entries.empty()) write_manifest(stage_, id_, volume, encode_manifest(info_, entries));
  }
}

}  // namespace stage::stager
