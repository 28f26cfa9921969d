#include <unistd.h>

#include "base/log.h"
#include "data/large_file.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {
namespace {

// From this size on, keeping a second copy of a file in the kernel's cache costs more than it saves.
constexpr uint64_t kHugeFile = 256 << 20;
// No watch hears of a write through a hard link that was made in an unwatched directory. So an open looks at the file
// even if the kernel has it, but only this often in a round of the poller, which leaves a walk of the tree as fast.
constexpr uint32_t kMostSecondLooks = 64;
// Its data, its map and the data of one earlier level.
constexpr size_t kDescriptorsOfALargeFile = 3;
constexpr size_t kMostAnchors = 16'384;

// The workspace paths whose file an open of a borrowing node shows. The kernel does not say by which of its names a
// hard link is opened.
template <typename Visit>
void for_each_path_read(const State& state, const Node& node, Visit visit) {
  const auto visit_name = [&](const Node* directory, const std::string& name) {
    const auto& source = directory->directory->source;
    if (source && state.child(directory->id, Name(name)) == nullptr) visit(join(*source, name));
  };
  if (node.record != nullptr && state.claim_of_origin(*node.record) != nullptr) visit(node.record->origin->path);
  if (node.record == nullptr || node.named) visit_name(node.parent, node.name);
  if (!node.extras) return;
  for (const auto& [directory, name] : node.extras->other_names) visit_name(directory, name);
}

}  // namespace

Opened Layer::open(Node& node, const OpenRequest& request) {
  Lock lock = enter();
  tell_companion_of_open(lock, node, request.writes || request.truncates);
  if (request.writes && node.named) take_database(lock, *node.parent, Name(std::string(node.name)), NameUse::written);
  changed_.wait(lock, [&] { return !node.filling && !paused_; });
  require_current(node);
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : ENXIO);
  Opened opened;
  count_opener(lock, node, request, opened);
  try {
    if (request.truncates) {
      const Changing changing(*this, lock, node);
      drop_privileges(lock, node, request.drops_set_id);
      resize(lock, node, 0);
      node.cached = true;  // The kernel empties its own.
    } else if (!ahead_ || !ahead_->take_filled(lock, node, request, opened)) {
      prepare_reading(lock, node, request, opened);
    }
  } catch (...) {
    uncount_opener(lock, node, opened);
    throw;
  }
  // The copy of a database may be of a later version than the kernel has heard of.
  opened.attributes_changed |= !databases_.empty() && node.record != nullptr && node.record->owns(kHeld);
  if (ahead_ && opened.filled > 0) ahead_->note_first_read(lock, node);
  opened.keeps_cache = node.cached;
  node.cached = node.file->direct_writers == 0;
  return opened;
}

AssumedOpens& Layer::assume_opens() {
  auto assumed = std::make_unique<AssumedOpens>(*this, std::min(descriptor_budget_ / 2, kMostAnchors));
  const Lock lock = enter();
  return *(assumed_ = std::move(assumed));
}

void Layer::count_opener(const Lock& /*lock*/, Node& node, const OpenRequest& request, Opened& opened) {
  if (!node.file) {
    node.file = std::make_unique<OpenFile>();
    open_files_.insert(&node);
  }
  OpenFile& file = *node.file;
  // Handles that use the cache and writers that bypass it are never open together, so neither can mislead the other.
  const bool lone_writer = !request.reads && file.openers == file.direct_writers;
  const bool huge_reader = !request.writes && node.attributes().size >= kHugeFile;
  opened.writes = request.writes;
  opened.bypasses_cache = request.may_bypass_cache && (lone_writer || huge_reader || file.direct_writers > 0);
  ++file.openers;
  if (opened.writes) ++file.writers;
  if (opened.writes && opened.bypasses_cache) {
    ++file.direct_writers;
    node.filled = false;
  }
}

void Layer::uncount_opener(const Lock& lock, Node& node, const Opened& opened) {
  OpenFile& file = *node.file;
  if (opened.writes && opened.bypasses_cache) --file.direct_writers;
  if (opened.writes && --file.writers == 0) {
    seal(lock, node);
    recheck_soon(lock, node);
  }
  if (--file.openers > 0) return;
  keep_descriptor(lock, node, nullptr);
  keep_large_file(lock, node, nullptr);
  node.file.reset();
  open_files_.erase(&node);
}

void Layer::close_file(Node& node, const Opened& opened) {
  SharedFd last_use;  // Closed once the lock has gone.
  Lock lock = enter();
  if (!node.file) return;
  last_use = node.file->fd;
  uncount_opener(lock, node, opened);
  release_database(lock, node);
}

void Layer::prepare_reading(Lock& lock, Node& node, const OpenRequest& request, Opened& opened) {
  const auto is_at_hand = [&] {
    return node.fresh && node.cached && node.filled && !request.writes && (node.noted || !node.borrows());
  };
  if (is_at_hand() && node.borrows() && second_looks_lately_++ < kMostSecondLooks) {
    const Version known = node.version;
    node.fresh = false;
    refresh(lock, node);
    opened.attributes_changed = !known.untouched_in(node.version);
    changed_.wait(lock, [&] { return !node.filling && !paused_; });
  }
  if (is_at_hand()) return;
  const bool small = node.attributes().size <= kSmallFile;
  const bool fills =
      request.fill && request.reads && small && !opened.bypasses_cache && node.file->openers == 1 && !node.changing;
  if (!fills && !node.borrows()) return;

  // Other openers could lock pages, or write, under our hands.
  node.filling = fills;
  const auto end_filling = [this](Node* filled) {
    filled->filling = false;
    changed_.notify_all();
  };
  const std::unique_ptr<Node, decltype(end_filling)> filling(fills ? &node : nullptr, end_filling);

  const Version before = node.version;
  const Space::Hold hold = space_.hold();
  const Source source = source_of(lock, node, true);
  opened.attributes_changed |= !before.untouched_in(node.version);
  std::optional<Digest> digest;
  if (fills && !opened.attributes_changed) {
    const uint32_t generation = node.generation;
    const bool filled = unlocked(lock, [&] {
      thread_local std::vector<char> buffer(kSmallFile);
      const std::string_view bytes(buffer.data(), source.content.read(buffer, 0));
      if (bytes.size() != before.attributes.size) return false;
      if (source.version) digest = digest_of(bytes);
      return bytes.empty() || request.fill(bytes);
    });
    if (filled) opened.filled = before.attributes.size;
    const bool overtaken = generation != node.generation || !before.untouched_in(node.version);
    node.cached = node.filled = filled && !overtaken;
    opened.attributes_changed = overtaken;
  }
  if (source.version && node.borrows()) note_opened(lock, node, *source.version, digest);
}

void Layer::note_opened(const Lock& /*lock*/, Node& node, const Version& version, const std::optional<Digest>& digest) {
  for_each_path_read(state_, node, [&](const std::string& path) { opened_.note(path, version, digest); });
  node.noted = true;
  housekeeper_.poke();
  if (!node.fresh) poller_.poke();
}

// Opens the node's bytes. With `look`, also learns their present attributes.
Layer::Source Layer::source_of(Lock& lock, Node& node, bool look) {
  for (;;) {
    const SharedFd kept = node.file ? node.file->fd : nullptr;
    if (!node.borrows()) {
      if (!node.record->blob.has_map()) return {data_.open(node.record->blob)};
      std::shared_ptr<LargeFile> file = open_large_file(lock, node);
      if (!file) continue;
      return {{.size = node.attributes().size, .checked = std::move(file)}};
    }
    if (kept && !look) return {{kept, 0, UINT64_MAX}, node.version};

    const Record* record = node.record;
    const auto path = workspace_path(node);
    if (!path) throw Errno(ESTALE);
    const auto origin = record != nullptr ? record->origin : std::nullopt;
    const Identity identity = node.version.identity;
    const bool follows_path = origin && !node.removed;
    poller_.poke();
    auto borrowed = unlocked(lock, [&]() -> std::optional<DataStore::Borrowed> {
      if (kept) {
        const Version version = workspace_.stat(kept);
        // A file that was moved in the view follows its origin's path when an editor replaces that.
        const bool current = !follows_path || (version.identity == identity && version.attributes.links > 0);
        if (current) return DataStore::Borrowed{{kept, 0, version.attributes.size}, version};
      }
      if (origin) return data_.open(*origin, workspace_);
      SharedFd fd = workspace_.open_shared(*path);
      if (!fd) return std::nullopt;
      const Version version = workspace_.stat(fd);
      return DataStore::Borrowed{{std::move(fd), 0, version.attributes.size}, version};
    });
    const auto version = borrowed ? std::optional(borrowed->version) : std::nullopt;
    if (node.record == record && read_through_another_name(lock, node, version)) continue;
    if (node.record != record || !node.borrows()) continue;
    if (record != nullptr && !borrowed) throw Errno(EIO);
    if (record == nullptr &&
        (!borrowed || borrowed->version.identity != identity || !S_ISREG(borrowed->version.attributes.mode))) {
      if (assumed_ && assumed_->reopen(lock, node)) continue;
      // The kernel takes this as its cue to look the name up again.
      node.fresh = false;
      throw Errno(ESTALE);
    }
    learn(lock, node, borrowed->version);
    keep_descriptor(lock, node, borrowed->content.fd);
    return {std::move(borrowed->content), borrowed->version};
  }
}

void Layer::keep_descriptor(const Lock& /*lock*/, Node& node, SharedFd fd) {
  if (!node.file) return;
  if (node.file->fd) --kept_descriptors_;
  node.file->fd = kept_descriptors_ < descriptor_budget_ ? std::move(fd) : nullptr;
  if (node.file->fd) ++kept_descriptors_;
}

// For a record whose blob has a map. Null if the record has changed while that was read.
std::shared_ptr<LargeFile> Layer::open_large_file(Lock& lock, Node& node) {
  const Blob blob = node.record->blob;
  const auto kept = [&] {
    std::shared_ptr<LargeFile> file = node.file ? node.file->large : nullptr;
    // During a write it is ahead of the record.
    return file && (node.writing || file->blob() == blob) ? file : nullptr;
  };
  std::shared_ptr<LargeFile> file = kept();
  if (!file) file = area_.recall(blob);
  if (!file) {
    const Space::Hold hold = space_.hold();
    file = unlocked(lock, [&] { return std::make_shared<LargeFile>(data_.areas_directory(), blob); });
    if (node.borrows() || node.record->blob != blob) return nullptr;
    if (kept()) file = kept();
  }
  // A writer that has no handle, as truncate(2) has none, is about to make this one out of date.
  if (!node.writing) keep_large_file(lock, node, file);
  if (!node.file || kept_descriptors_ <= descriptor_budget_) return file;
  return {file.get(), [file](const LargeFile*) { file->release_descriptors(); }};
}

void Layer::keep_large_file(const Lock& /*lock*/, Node& node, std::shared_ptr<LargeFile> file) {
  if (!node.file || node.file->large == file) return;
  if (file) kept_descriptors_ += kDescriptorsOfALargeFile;
  if (std::shared_ptr<LargeFile> old = std::exchange(node.file->large, std::move(file))) {
    kept_descriptors_ -= kDescriptorsOfALargeFile;
    area_.remember(std::move(old));
  }
}

// Records the last version of a file that has been written without a frame for each write.
void Layer::seal(const Lock& lock, Node& node) {
  if (node.record == nullptr || !node.record->growing || node.changing) return;
  try {
    save(lock, node, draft(lock, node));
  } catch (const Error& error) {
    log::warn(error.what());  // They can still be measured.
  }
}

Reading Layer::read(Node& node) {
  Lock lock = enter();
  Space::Hold hold = space_.hold();
  return {source_of(lock, node, false).content, std::move(hold)};
}

uint64_t Layer::seek(Node& node, uint64_t offset, int whence) {
  Lock lock = enter();
  Content content = source_of(lock, node, false).content;
  lock.unlock();
  if (content.size == UINT64_MAX) content.size = workspace_.stat(content.fd).attributes.size;
  if (offset >= content.size) throw Errno(ENXIO);
  const uint64_t found = whence == SEEK_DATA ? content.next_data(offset) : content.next_hole(offset);
  if (whence == SEEK_DATA && found == content.size) throw Errno(ENXIO);
  return found;
}

// Of all files, since a power cut takes the journal back to before the first frame whose data is missing. A file that
// grows has its versions in its map, so a run of writes and syncs leaves the journal alone.
void Layer::sync() {
  space_.sync();
}

}  // namespace stage::layer
