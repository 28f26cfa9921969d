#include "layer/open_files.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "data/large_file.h"

namespace stage::layer {
namespace {

// From this size on, keeping a second copy of a file in the kernel's cache costs more than it saves.
constexpr uint64_t kHugeFile = 256 << 20;
// A LargeFile keeps its data file, its map, and the data file of one lower level open.
constexpr size_t kDescriptorsOfALargeFile = 3;
constexpr size_t kMostAnchors = 16'384;

}  // namespace

OpenFiles::Changing::Changing(LayerLock& lock, Node& node) : lock_(lock), node_(node) {
  lock.wait_until([&] { return !node.is_changing() && !node.is_filling(); });
  node.is_changing_ = true;
}

OpenFiles::Changing::~Changing() {
  node_.is_changing_ = false;
  lock_.notify_waiters();
}

OpenFiles::Filling::~Filling() {
  node_.is_filling_ = false;
  lock_.notify_waiters();
}

Opened OpenFiles::add_opener(const LayerLock& /*lock*/, Node& node, const OpenRequest& request) {
  if (!node.open_) {
    node.open_ = std::make_unique<FilePart::Open>();
    open_.insert(&node);
  }
  FilePart::Open& file = *node.open_;
  // A handle that uses the cache is never open together with a writer that bypasses it, or it would read stale pages.
  const bool lone_writer = !request.reads && file.openers == file.direct_writers;
  const bool huge_reader = !request.writes && node.attributes().size >= kHugeFile;
  const Opened opened{
      .writes = request.writes,
      .bypasses_cache = request.may_bypass_cache && (lone_writer || huge_reader || file.direct_writers > 0),
  };
  ++file.openers;
  if (opened.writes) ++file.writers;
  if (opened.writes && opened.bypasses_cache) {
    ++file.direct_writers;
    node.is_filled_ = false;
  }
  return opened;
}

bool OpenFiles::remove_writer(const LayerLock& /*lock*/, Node& node, const Opened& opened) {
  if (opened.writes && opened.bypasses_cache) --node.open_->direct_writers;
  return opened.writes && --node.open_->writers == 0;
}

void OpenFiles::remove_opener(const LayerLock& lock, Node& node) {
  if (--node.open_->openers == 0) close(lock, node);
}

void OpenFiles::retire(const LayerLock& lock, Node& node) {
  drop_anchor(lock, node);
  if (node.open_) close(lock, node);
}

void OpenFiles::close(const LayerLock& lock, Node& node) {
  keep_descriptor(lock, node, nullptr);
  keep_large_file(lock, node, nullptr);
  node.open_.reset();
  open_.erase(&node);
}

void OpenFiles::keep_descriptor(const LayerLock& lock, Node& node, SharedFd fd) {
  if (!node.open_) return;
  SharedFd& kept = node.open_->fd;
  if (kept) --descriptors_;
  if (descriptors_ >= budget_) lock.release_after_unlock(std::exchange(fd, nullptr));
  if (kept != fd) lock.release_after_unlock(std::exchange(kept, std::move(fd)));
  if (kept) ++descriptors_;
}

std::shared_ptr<LargeFile> OpenFiles::open_large_file(LayerLock& lock, Node& node) {
  const Blob blob = node.record()->blob;
  const auto kept = [&] {
    std::shared_ptr<LargeFile> file = node.open_ ? node.open_->large : nullptr;
    return file && (node.is_writing() || file->blob() == blob) ? file : nullptr;
  };
  std::shared_ptr<LargeFile> file = kept();
  if (!file) file = area_.recall(blob);
  if (!file) {
    const Space::Hold hold = space_.hold();
    file = lock.unlocked([&] { return std::make_shared<LargeFile>(data_.areas_directory(), blob); });
    if (node.borrows() || node.record()->blob != blob) return nullptr;
    if (kept()) file = kept();
  }
  // truncate(2) writes without a handle, through a LargeFile that is kept nowhere. That makes ours out of date.
  if (!node.is_writing()) keep_large_file(lock, node, file);
  if (!node.open_ || descriptors_ <= budget_) return file;
  // We are over the budget, so the file's descriptors are closed as soon as the caller has done with it.
  return {file.get(), [file](const LargeFile*) { file->release_descriptors(); }};
}

void OpenFiles::keep_large_file(const LayerLock& lock, Node& node, std::shared_ptr<LargeFile> file) {
  if (!node.open_ || node.open_->large == file) return;
  if (file) descriptors_ += kDescriptorsOfALargeFile;
  if (std::shared_ptr<LargeFile> old = std::exchange(node.open_->large, std::move(file))) {
    descriptors_ -= kDescriptorsOfALargeFile;
    put_away(lock, std::move(old));
  }
}

void OpenFiles::put_away(const LayerLock& lock, std::shared_ptr<LargeFile> file) {
  lock.release_after_unlock(file->release_descriptors());
  area_.remember(std::move(file));
}

bool OpenFiles::keeps_cache_at_open(const LayerLock& /*lock*/, Node& node) {
  const bool was_cached = node.is_cached_;
  // If the pages were wrong, the kernel now drops them. They stay right unless a writer bypasses them.
  node.is_cached_ = node.open_->direct_writers == 0;
  return was_cached;
}

void OpenFiles::note_new_version(const LayerLock& lock, Node& node, const Version& next) {
  const bool may_have_pages = node.is_cached_ || node.open_;
  const bool is_resized = next.attributes.size != node.attributes().size;
  if (assumes_opens_ && node.is_file()) {
    node.has_stale_pages_ |= may_have_pages;
    node.was_resized_ |= is_resized;
  }
  if (node.open_) node.open_->has_unexpected_size |= is_resized;
  if (next.identity != node.version.identity) {
    drop_anchor(lock, node);
    keep_descriptor(lock, node, nullptr);
  }
  forget_contents(lock, node);
  if (may_have_pages || S_ISLNK(next.attributes.mode)) listener_.node_changed(node, true);
}

void OpenFiles::note_outside_edit(const LayerLock& lock, Node& node) {
  node.was_resized_ = true;
  // A file that has left the view keeps its descriptor, so that whoever has it open can read on.
  if (!node.open_ || node.is_orphan() || (!node.is_named() && node.record() == nullptr)) return;
  keep_descriptor(lock, node, nullptr);
  node.open_->has_unexpected_size = true;
}

void OpenFiles::assume_open(const LayerLock& lock, Node& node, bool writes) {
  if (!node.open_) add_opener(lock, node, {.reads = true});
  // A program that reads staged bytes may well have opened them for writing.
  if (writes || !node.borrows()) node.open_->writers = 1;
  node.open_->has_unexpected_size |= node.was_resized_;
  node.is_cached_ = true;
  // The path of a removed file may lead to another file by now.
  if (node.is_removed() && node.borrows()) reopen_from_anchor(lock, node);
}

bool OpenFiles::end_assumed_writing(const LayerLock& /*lock*/, Node& node) {
  return std::exchange(node.open_->writers, 0) > 0;
}

void OpenFiles::mark_pages_stale(const LayerLock& /*lock*/, Node& node) {
  node.has_stale_pages_ = true;
  node.is_cached_ = false;
}

bool OpenFiles::take_stale_pages(const LayerLock& /*lock*/, Node& node) {
  const bool are_stale = node.has_stale_pages_;
  node.has_stale_pages_ = false;
  return are_stale;
}

size_t OpenFiles::most_anchors() const {
  return std::min(budget_ / 2, kMostAnchors);
}

void OpenFiles::keep_anchor(const LayerLock& lock, Node& node, Fd anchor) {
  // The queue also holds nodes that have lost their anchors, so its own length needs a bound too.
  while (!anchored_.empty() && (anchors_ >= most_anchors() || anchored_.size() >= 4 * most_anchors())) {
    if (Node* oldest = nodes_.find(anchored_.front())) drop_anchor(lock, *oldest);
    anchored_.pop_front();
  }
  if (anchors_ >= most_anchors()) return;
  node.anchor_ = std::move(anchor);
  anchored_.push_back(node.id);
  ++anchors_;
}

void OpenFiles::drop_anchor(const LayerLock& lock, Node& node) {
  if (!node.anchor_) return;
  --anchors_;
  lock.release_after_unlock(std::make_shared<const Fd>(std::move(node.anchor_)));
}

// This opens a file under the lock. It is needed only for a file that was replaced or removed while it was in use.
bool OpenFiles::reopen_from_anchor(const LayerLock& lock, Node& node) {
  if (!node.anchor_ || !node.open_ || node.open_->fd) return false;
  Fd fd = try_open_at(AT_FDCWD, proc_path(node.anchor_.get()), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!fd || workspace_.stat(fd.get()).identity != node.version.identity) return false;
  keep_descriptor(lock, node, std::make_shared<const Fd>(std::move(fd)));
  return node.open_->fd != nullptr;
}

}  // namespace stage::layer
