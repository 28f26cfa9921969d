#include "layer/assumed_opens.h"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// A file counts as closed after this many rounds of the poller without a request.
constexpr uint32_t kIdleRounds = 2;
// A file that was read only in part and has no anchor, as on a network file system, keeps its descriptor for about a
// minute.
constexpr uint32_t kIdleRoundsWithoutAnchor = 300;
// Most files that a walk lists or examines are never opened, so they get an anchor only while there are fewer than this
// many.
constexpr size_t kMostAnchorsForListings = 2048;
// How many files in a round of the poller get a second look (see Freshness::take_second_look). The kernel is told to
// ask about those again soon.
constexpr uint32_t kMostAskedAgain = 16;

}  // namespace

AssumedOpens::AssumedOpens(Layer& layer, size_t most_anchors) : layer_(layer) {
  // Each doubling of a process's descriptor table stalls it for milliseconds, so make the table grow once, now. If this
  // fails, it grows as it is needed.
  const Fd highest(fcntl(layer.workspace_.directory("")->get(), F_DUPFD_CLOEXEC, static_cast<int>(most_anchors)));
}

bool AssumedOpens::needs_each_lookup(const Node& directory, Name name) {
  if (!layer_.companion_) return false;
  const LayerLock lock(layer_.mutex_);
  return needs_each_lookup(lock, directory, name);
}

bool AssumedOpens::needs_each_lookup(const LayerLock& lock, const Node& directory, Name name) const {
  return layer_.is_followed(lock, directory) && layer_.companion_->minds_opens_of(join(view_path(directory), name));
}

void AssumedOpens::before_lookup(Node& directory, Name name) {
  LayerLock lock(layer_.mutex_);
  const Pin node = layer_.resolve(lock, directory, name);
  if (!node || !node->is_file()) return;
  const std::string path = join(view_path(directory), name);
  lock.unlocked([&] { layer_.companion_->before_open(path, requesting_thread(), Sign::lookup); });
}

void AssumedOpens::before_transaction(Node& database) {
  LayerLock lock(layer_.mutex_);
  if (database.is_named() && database.is_file() && database.borrows())
    layer_.take_database(lock, *database.parent, Name(std::string(database.name)), Layer::NameUse::written);
}

AssumedOpens::Prepared AssumedOpens::prepare(Node& node, Interest interest, Stat& stat) {
  LayerLock lock(layer_.mutex_);
  if (!node.is_file()) return {};
  if (interest != Interest::listed && node.borrows() && node.is_fresh() &&
      layer_.freshness_.take_second_look(lock, kMostAskedAgain)) {
    layer_.poller_.poke();
    if (node.is_cached()) {
      node.mark_stale();
      layer_.freshness_.refresh(lock, node);
      stat = layer_.stat_of(lock, node);
    }
    stat.lasting = false;
  }
  if (node.record() != nullptr && node.borrows() && node.is_cached() && !node.is_removed() && !node.is_open()) {
    // If the user has deleted a moved file's origin, reading it must give EIO, and not whichever pages the kernel
    // happens to have.
    const Origin origin = *node.record()->origin;
    if (!layer_.freshness_.read_workspace(lock, [&] { return layer_.data_.stat(origin, layer_.workspace_); }))
      OpenFiles::mark_pages_stale(lock, node);
  }
  // The kernel reads an empty file without a request, so this is the only chance to note it as opened.
  if (node.attributes().size == 0 && node.borrows() && !node.is_noted_as_opened())
    layer_.bases_.note_opened(lock, node, node.version, digest_of(""));
  Prepared prepared{.is_current = anchor(lock, node, interest)};
  if (interest != Interest::listed) prepared.has_stale_pages = OpenFiles::take_stale_pages(lock, node);
  return prepared;
}

// Gives a borrowing node an anchor, where that is possible. False if another file has taken the node's workspace path.
bool AssumedOpens::anchor(LayerLock& lock, Node& node, Interest interest) {
  if (node.has_anchor() || !node.borrows() || !node.is_named()) return true;
  const size_t most_unopened = std::min(layer_.files_.most_anchors(), kMostAnchorsForListings);
  if (interest != Interest::looked_up && layer_.files_.count_anchors(lock) >= most_unopened) return true;
  // Without a watch, we would never learn that a deleted file can be let go. And an anchor on a file system that is
  // mounted inside the workspace would block its unmount.
  const Identity identity = node.version.identity;
  if (!node.parent->directory->is_tracked() || identity.device != 0) return true;
  const auto path = workspace_path(node);
  const Workspace& workspace = layer_.workspace_;
  if (!path || workspace.holds_still(parent_of(*path), name_of(*path), false)) return true;

  bool is_same = true;
  Fd fd = layer_.freshness_.read_workspace(lock, [&] {
    const SharedFd directory = workspace.directory(parent_of(*path));
    Fd opened = directory ? try_open_at(directory->get(), std::string(name_of(*path)), O_PATH | O_NOFOLLOW) : Fd();
    is_same = !opened || workspace.stat(opened.get()).identity == identity;
    return is_same ? std::move(opened) : Fd();
  });
  if (!is_same && node.record() == nullptr) {
    node.mark_stale();
    return false;
  }
  if (fd && !node.has_anchor() && node.version.identity == identity)
    layer_.files_.keep_anchor(lock, node, std::move(fd));
  return true;
}

AssumedOpens::Open& AssumedOpens::open_file(const LayerLock& lock, Node& node, bool writes) {
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : ENXIO);
  layer_.files_.assume_open(lock, node, writes);
  layer_.poller_.poke();
  Open& open = open_[&node];
  open.idle_rounds = 0;
  if (writes || !node.borrows()) open.rounds_as_reader = 0;
  return open;
}

AssumedOpens::Read AssumedOpens::read(Node& node, std::span<char> buffer, uint64_t offset) {
  FileContents::Source source;  // This is declared before the lock, so that its descriptor is closed after the unlock.
  LayerLock lock(layer_.mutex_);
  if (offset == 0 && node.is_named() && needs_each_lookup(lock, *node.parent, Name(node.name))) {
    const std::string path = view_path(node);
    lock.unlocked([&] { layer_.companion_->before_open(path, requesting_thread(), Sign::read); });
  }
  const bool was_open = node.is_open();
  open_file(lock, node, false).is_read_in_part = true;
  const bool notes = node.borrows() && !node.is_noted_as_opened();
  const Version before = node.version;
  const Space::Hold hold = layer_.space_.hold();
  source = layer_.contents_.open(lock, node, notes);
  OpenFiles::set_cached(lock, node, true);
  Read done{.attributes_changed = !before.untouched_in(node.version)};

  const uint64_t size = node.attributes().size;
  std::optional<Digest> digest;
  lock.unlocked([&] {
    done.size = source.content.read(buffer, offset);
    if (!notes || size > kSmallFile) return;
    digest = offset == 0 && done.size == size ? digest_of({buffer.data(), done.size}) : source.content.digest();
  });
  if (notes && source.version && node.borrows()) layer_.bases_.note_opened(lock, node, *source.version, digest);

  const auto open = open_.find(&node);
  if (offset + done.size < size) {
    anchor(lock, node, Interest::looked_up);
  } else if (open != open_.end()) {
    open->second.is_read_in_part = false;
    // A file that was read whole in one request is closed at once. A search reads thousands of them in a round of the
    // poller, and would run out of descriptors.
    const bool is_done = !was_open && offset == 0 && !node.is_being_written();
    if (is_done && !needs_each_lookup(lock, *node.parent, Name(node.name))) close(lock, node);
  }
  return done;
}

void AssumedOpens::before(Use use, Node& node) {
  LayerLock lock(layer_.mutex_);
  const bool writes = use != Use::reads;
  // A truncation must not go through the anchor. If the user has just replaced the file, ESTALE makes the kernel
  // truncate the new one.
  if (use == Use::truncates && !node.is_open() && node.record() == nullptr && !node.is_removed()) {
    layer_.freshness_.refresh(lock, node);
    if (node.attributes().links == 0) throw Errno(ESTALE);
  }
  if (std::optional<pid_t>& writer = open_file(lock, node, writes).writer; writes && writer != requesting_thread()) {
    writer = requesting_thread();
    layer_.tell_companion_of_open(lock, node, true);
    if (node.is_named())
      layer_.take_database(lock, *node.parent, Name(std::string(node.name)), Layer::NameUse::written);
    open_file(lock, node, writes);
  }
  // An error is better than a write to a file that no name leads to.
  if (writes) require_current(node);
  // An append does not depend on an earlier read of the file. So note the present version as opened, and an earlier
  // save of the user's is no conflict.
  if (use != Use::appends || !node.borrows() || node.is_noted_as_opened()) return;
  const FileContents::Source source = layer_.contents_.open(lock, node, true);
  if (source.version && node.borrows()) layer_.bases_.note_opened(lock, node, *source.version, {});
}

void AssumedOpens::open_directory(LayerLock& lock, Node& directory) {
  const auto [open, is_new] = open_.try_emplace(&directory);
  open->second.idle_rounds = 0;
  if (!is_new) return;
  ++directory.directory->openers;
  layer_.poller_.poke();
  if (layer_.rechecks_.add_if_unwatched(lock, directory)) layer_.recheck_queued(lock);
  layer_.freshness_.watch(lock, directory);
  OpenFiles::set_cached(lock, directory, directory.directory->is_tracked());
}

void AssumedOpens::end_listing(Node& directory) {
  // This is declared before the lock, so that it is freed after the unlock.
  std::optional<std::map<uint64_t, std::string>> listing;
  const LayerLock lock(layer_.mutex_);
  listing.swap(directory.directory->listing);
}

bool AssumedOpens::close_idle(LayerLock& lock) {
  std::vector<Pin> idle;
  for (auto& [node, open] : open_) {
    ++open.idle_rounds;
    ++open.rounds_as_reader;
    if (node->is_changing()) continue;
    if (open.idle_rounds >= kIdleRounds) idle.emplace_back(layer_.nodes_, node);
    // After `echo x >> f; stage restore`, a program that keeps reading f must not keep it from following the workspace.
    if (open.rounds_as_reader >= kIdleRounds && node->has_writers()) stop_writing(lock, *node);
  }
  for (const Pin& node : idle) {
    const Open& open = open_.at(node.get());
    const bool keeps_descriptor = open.is_read_in_part && node->borrows() && !node->has_anchor() && node->descriptor();
    if (keeps_descriptor && open.idle_rounds < kIdleRoundsWithoutAnchor) continue;
    // The kernel must drop a listing that no watch covers, or that has changed since it was read. It must also drop the
    // pages of a file whose next read the companion has to hear of.
    const bool must_go = node->directory ? !node->is_cached() || layer_.rechecks_.add_if_unwatched(lock, *node)
                                         : node->is_named() && needs_each_lookup(lock, *node->parent, Name(node->name));
    if (must_go) layer_.listener_.node_changed(*node, true);
    close(lock, *node);
  }
  return !open_.empty();
}

void AssumedOpens::stop_writing(const LayerLock& lock, Node& node) {
  if (!OpenFiles::end_assumed_writing(lock, node)) return;
  layer_.staging_.end_growing(lock, node);
  layer_.rechecks_.add(lock, node);
}

void AssumedOpens::close(LayerLock& lock, Node& node) {
  if (open_.erase(&node) == 0) return;
  if (node.directory) {
    if (--node.directory->openers == 0) node.directory->listing.reset();
    return;
  }
  stop_writing(lock, node);
  if (!node.borrows()) layer_.files_.drop_anchor(lock, node);
  layer_.uncount_opener(lock, node, {});
}

void AssumedOpens::close_all(LayerLock& lock) {
  while (!open_.empty()) {
    const Pin node(layer_.nodes_, open_.begin()->first);
    close(lock, *node);
  }
  std::vector<Pin> databases;
  for (const auto& [id, database] : layer_.databases_) databases.emplace_back(layer_.nodes_, layer_.nodes_.find(id));
  for (const Pin& node : databases) {
    if (node) layer_.release_database(lock, *node);
  }
}

void AssumedOpens::retire(const LayerLock& /*lock*/, Node& node) {
  open_.erase(&node);
}

bool AssumedOpens::request_dirty_pages(const LayerLock& lock) {
  bool any = false;
  layer_.nodes_.for_each([&](Node& node) {
    if (!node.is_file() || (!node.is_cached() && !node.is_open())) return;
    // From now on the kernel needs a request to get any page of the file.
    OpenFiles::set_cached(lock, node, false);
    layer_.listener_.node_changed(node, true);
    any = true;
  });
  return any;
}

}  // namespace stage::layer
