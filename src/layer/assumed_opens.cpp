#include "layer/assumed_opens.h"

#include <fcntl.h>

#include <vector>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// In rounds of the poller.
constexpr uint32_t kIdleRounds = 2;
// For a file that was read in part and has no anchor, as on a network file system: about a minute.
constexpr uint32_t kIdleRoundsWithoutAnchor = 300;
// Most files of a walk are never opened, so only the first of those that are listed or examined get an anchor.
constexpr size_t kMostAnchorsForListings = 2048;
// No watch hears of a write through a hard link that was made in an unwatched directory. So the kernel is told to ask
// again soon, but only about this many files in a round of the poller.
constexpr uint32_t kMostAskedAgain = 16;

}  // namespace

AssumedOpens::AssumedOpens(Layer& layer, size_t most_anchors) : layer_(layer), most_anchors_(most_anchors) {
  // Each doubling of a process's table of descriptors stalls it for milliseconds, so have it grow once. A failure
  // leaves it to grow as it goes.
  const Fd highest(fcntl(layer.workspace_.directory("")->get(), F_DUPFD_CLOEXEC, static_cast<int>(most_anchors)));
}

bool AssumedOpens::is_minded(const Node& directory, Name name) {
  if (!layer_.companion_) return false;
  const Lock lock = layer_.enter();
  return is_minded(lock, directory, name);
}

bool AssumedOpens::is_minded(const Lock& lock, const Node& directory, Name name) const {
  return layer_.is_followed(lock, directory) && layer_.companion_->minds_opens_of(join(view_path(directory), name));
}

void AssumedOpens::before_lookup(Node& directory, Name name) {
  Lock lock = layer_.enter();
  const Layer::Pin node = layer_.resolve(lock, directory, name);
  if (!node || !node->is_file()) return;
  const std::string path = join(view_path(directory), name);
  layer_.unlocked(lock, [&] { layer_.companion_->before_open(path, requesting_thread(), Sign::lookup); });
}

void AssumedOpens::before_transaction(Node& database) {
  Lock lock = layer_.enter();
  if (database.named && database.is_file() && database.borrows())
    layer_.take_database(lock, *database.parent, Name(std::string(database.name)), Layer::NameUse::written);
}

AssumedOpens::Prepared AssumedOpens::prepare(Node& node, Interest interest, Stat& stat) {
  Lock lock = layer_.enter();
  if (!node.is_file()) return {};
  if (interest != Interest::listed && node.borrows() && node.fresh && layer_.second_looks_lately_++ < kMostAskedAgain) {
    layer_.poller_.poke();
    if (node.cached) {
      node.fresh = false;
      layer_.refresh(lock, node);
      stat = layer_.stat_of(lock, node);
    }
    stat.lasting = false;
  }
  if (node.record != nullptr && node.borrows() && node.cached && !node.removed && !node.file) {
    // A moved file whose origin the user has taken away gives EIO, and not what the kernel happens to have kept.
    const Origin origin = *node.record->origin;
    if (!layer_.unlocked(lock, [&] { return layer_.data_.stat(origin, layer_.workspace_); })) {
      node.has_stale_pages = true;
      node.cached = false;
    }
  }
  // The kernel reads an empty file without a request.
  if (node.attributes().size == 0 && node.borrows() && !node.noted)
    layer_.note_opened(lock, node, node.version, digest_of(""));
  Prepared prepared{.is_current = anchor(lock, node, interest)};
  if (interest != Interest::listed) {
    prepared.has_stale_pages = node.has_stale_pages;
    node.has_stale_pages = false;
  }
  return prepared;
}

// False if another file has the node's path.
bool AssumedOpens::anchor(Lock& lock, Node& node, Interest interest) {
  if (node.anchor || !node.borrows() || !node.named) return true;
  if (interest != Interest::looked_up && anchors_ >= std::min(most_anchors_, kMostAnchorsForListings)) return true;
  // Without a watch nothing would tell us to let a deleted file go. On another file system we would block its unmount.
  const Identity identity = node.version.identity;
  if (!node.parent->directory->is_tracked() || identity.device != 0) return true;
  const auto path = workspace_path(node);
  const Workspace& workspace = layer_.workspace_;
  if (!path || workspace.holds_still(parent_of(*path), name_of(*path), false)) return true;

  bool is_same = true;
  layer_.poller_.poke();
  Fd fd = layer_.unlocked(lock, [&] {
    const SharedFd directory = workspace.directory(parent_of(*path));
    Fd opened = directory ? try_open_at(directory->get(), std::string(name_of(*path)), O_PATH | O_NOFOLLOW) : Fd();
    is_same = !opened || workspace.stat(opened.get()).identity == identity;
    return is_same ? std::move(opened) : Fd();
  });
  if (!is_same && node.record == nullptr) {
    node.fresh = false;
    return false;
  }
  if (!fd || node.anchor || node.version.identity != identity) return true;

  Fd evicted;
  while (!anchored_.empty() && (anchors_ >= most_anchors_ || anchored_.size() >= 4 * most_anchors_)) {
    Node* oldest = layer_.nodes_.find(anchored_.front());
    anchored_.pop_front();
    if (oldest == nullptr || !oldest->anchor) continue;
    evicted = std::move(oldest->anchor);
    --anchors_;
  }
  if (anchors_ >= most_anchors_) return true;
  node.anchor = std::move(fd);
  anchored_.push_back(node.id);
  ++anchors_;
  if (evicted) layer_.unlocked(lock, [&] { evicted.reset(); });
  return true;
}

void AssumedOpens::drop_anchor(const Lock& /*lock*/, Node& node) {
  if (node.anchor) --anchors_;
  node.anchor.reset();
}

// Rare enough to stay under the lock.
bool AssumedOpens::reopen(const Lock& lock, Node& node) {
  if (!node.anchor || !node.file || node.file->fd) return false;
  Fd fd = try_open_at(AT_FDCWD, proc_path(node.anchor.get()), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!fd || layer_.workspace_.stat(fd.get()).identity != node.version.identity) return false;
  layer_.keep_descriptor(lock, node, std::make_shared<const Fd>(std::move(fd)));
  return node.file->fd != nullptr;
}

AssumedOpens::Open& AssumedOpens::open_file(const Lock& lock, Node& node, bool writes) {
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : ENXIO);
  if (!node.file) {
    Opened opened;
    layer_.count_opener(lock, node, {.reads = true}, opened);
  }
  // A reader of staged bytes may well have opened them for writing.
  if (writes || !node.borrows()) node.file->writers = 1;
  node.file->size_surprised |= node.was_resized;
  node.cached = true;
  // Its path may be another file's by now.
  if (node.removed && node.borrows()) reopen(lock, node);
  layer_.poller_.poke();
  Open& open = open_[&node];
  open.idle_rounds = 0;
  return open;
}

AssumedOpens::Read AssumedOpens::read(Node& node, std::span<char> buffer, uint64_t offset) {
  Layer::Source source;  // Its descriptor is closed once the lock has gone.
  Lock lock = layer_.enter();
  if (offset == 0 && node.named && is_minded(lock, *node.parent, Name(node.name))) {
    const std::string path = view_path(node);
    layer_.unlocked(lock, [&] { layer_.companion_->before_open(path, requesting_thread(), Sign::read); });
  }
  const bool was_open = node.file != nullptr;
  open_file(lock, node, false).is_read_in_part = true;
  const bool notes = node.borrows() && !node.noted;
  const Version before = node.version;
  const Space::Hold hold = layer_.space_.hold();
  source = layer_.source_of(lock, node, notes);
  node.cached = true;
  Read done{.attributes_changed = !before.untouched_in(node.version)};

  const uint64_t size = node.attributes().size;
  std::optional<Digest> digest;
  layer_.unlocked(lock, [&] {
    done.size = source.content.read(buffer, offset);
    if (!notes || size > kSmallFile) return;
    digest = offset == 0 && done.size == size ? digest_of({buffer.data(), done.size}) : source.content.digest();
  });
  if (notes && source.version && node.borrows()) layer_.note_opened(lock, node, *source.version, digest);

  const auto open = open_.find(&node);
  if (offset + done.size < size) {
    anchor(lock, node, Interest::looked_up);
  } else if (open != open_.end()) {
    open->second.is_read_in_part = false;
    // A search reads thousands of files in a round of the poller.
    const bool is_done = !was_open && offset == 0 && node.file->writers == 0 && !node.changing;
    if (is_done && !is_minded(lock, *node.parent, Name(node.name))) close(lock, node);
  }
  return done;
}

void AssumedOpens::before(Use use, Node& node) {
  Lock lock = layer_.enter();
  const bool writes = use != Use::reads;
  // Not through the anchor: for a file that the user has just replaced, ESTALE has the kernel try the new one.
  if (use == Use::truncates && !node.file && node.record == nullptr && !node.removed) {
    layer_.refresh(lock, node);
    if (node.attributes().links == 0) throw Errno(ESTALE);
  }
  if (std::optional<pid_t>& writer = open_file(lock, node, writes).writer; writes && writer != requesting_thread()) {
    writer = requesting_thread();
    layer_.tell_companion_of_open(lock, node, true);
    if (node.named) layer_.take_database(lock, *node.parent, Name(std::string(node.name)), Layer::NameUse::written);
    open_file(lock, node, writes);
  }
  // Better an error than bytes that no name leads to.
  if (writes) require_current(node);
  // An append rests on no earlier reading of the file, so it conflicts with no save of the user's before it.
  if (use != Use::appends || !node.borrows() || node.noted) return;
  const Layer::Source source = layer_.source_of(lock, node, true);
  if (source.version && node.borrows()) layer_.note_opened(lock, node, *source.version, {});
}

void AssumedOpens::open_directory(Lock& lock, Node& directory) {
  const auto [open, is_new] = open_.try_emplace(&directory);
  open->second.idle_rounds = 0;
  if (!is_new) return;
  ++directory.directory->openers;
  layer_.poller_.poke();
  if (layer_.recheck_if_unwatched(lock, directory)) layer_.recheck_queued(lock);
  layer_.watch(lock, directory);
  directory.cached = directory.directory->is_tracked();
}

void AssumedOpens::end_listing(Node& directory) {
  std::optional<std::map<uint64_t, std::string>> listing;  // Freed once the lock has gone.
  const Lock lock = layer_.enter();
  listing.swap(directory.directory->listing);
}

bool AssumedOpens::close_idle(Lock& lock) {
  std::vector<Layer::Pin> idle;
  for (auto& [node, open] : open_) {
    if (++open.idle_rounds >= kIdleRounds && !node->changing) idle.emplace_back(layer_, node);
  }
  for (const Layer::Pin& node : idle) {
    const Open& open = open_.at(node.get());
    const bool keeps_descriptor = open.is_read_in_part && node->borrows() && !node->anchor && node->file->fd;
    if (keeps_descriptor && open.idle_rounds < kIdleRoundsWithoutAnchor) {
      stop_writing(lock, *node);
      continue;
    }
    // A listing that is not watched, or that a change has overtaken, must not stay in the kernel. Neither must a file
    // whose next reader the companion has to hear of.
    const bool must_go = node->directory ? !node->cached || layer_.recheck_if_unwatched(lock, *node)
                                         : node->named && is_minded(lock, *node->parent, Name(node->name));
    if (must_go) layer_.listener_.node_changed(*node, true);
    close(lock, *node);
  }
  return !open_.empty();
}

void AssumedOpens::stop_writing(const Lock& lock, Node& node) {
  if (std::exchange(node.file->writers, 0) == 0) return;
  layer_.seal(lock, node);
  layer_.recheck_soon(lock, node);
}

void AssumedOpens::close(Lock& lock, Node& node) {
  if (open_.erase(&node) == 0) return;
  if (node.directory) {
    if (--node.directory->openers == 0) node.directory->listing.reset();
    return;
  }
  stop_writing(lock, node);
  if (!node.borrows()) drop_anchor(lock, node);
  layer_.uncount_opener(lock, node, {});
}

void AssumedOpens::close_all(Lock& lock) {
  while (!open_.empty()) {
    const Layer::Pin node(layer_, open_.begin()->first);
    close(lock, *node);
  }
  std::vector<Layer::Pin> databases;
  for (const auto& [id, database] : layer_.databases_) databases.emplace_back(layer_, layer_.nodes_.find(id));
  for (const Layer::Pin& node : databases) {
    if (node) layer_.release_database(lock, *node);
  }
}

void AssumedOpens::retire(const Lock& lock, Node& node) {
  open_.erase(&node);
  drop_anchor(lock, node);
}

bool AssumedOpens::request_dirty_pages(const Lock& /*lock*/) {
  bool any = false;
  layer_.nodes_.for_each([&](Node& node) {
    if (!node.is_file() || (!node.cached && !node.file)) return;
    // It can get no page again without a request.
    node.cached = false;
    layer_.listener_.node_changed(node, true);
    any = true;
  });
  return any;
}

}  // namespace stage::layer
