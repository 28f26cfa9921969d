// The requests on regular files: open, read, write, sync and close.

#include <linux/falloc.h>
#include <unistd.h>

#include "base/log.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {
namespace {

// How many opens in a round of the poller get a second look (see Freshness::take_second_look). The limit keeps a
// search of the whole tree as fast as without them.
constexpr uint32_t kMostSecondLooks = 64;

}  // namespace

Opened Layer::open(Node& node, const OpenRequest& request) {
  LayerLock lock(mutex_);
  tell_companion_of_open(lock, node, request.writes || request.truncates);
  if (request.writes && node.is_named())
    take_database(lock, *node.parent, Name(std::string(node.name)), NameUse::written);
  OpenFiles::wait_for_fill(lock, node);
  require_current(node);
  if (!node.is_file()) throw Errno(node.directory ? EISDIR : ENXIO);
  Opened opened = files_.add_opener(lock, node, request);
  try {
    if (request.truncates) {
      const OpenFiles::Changing changing(lock, node);
      drop_privileges(lock, node, request.drops_set_id);
      contents_.resize(lock, node, 0);
      OpenFiles::set_cached(lock, node, true);  // The kernel drops its pages itself.
    } else if (!ahead_ || !ahead_->take_filled(lock, node, request, opened)) {
      prepare_reading(lock, node, request, opened);
    }
  } catch (...) {
    uncount_opener(lock, node, opened);
    throw;
  }
  // The copy of a database that was just made may be of a later version than the kernel has the attributes of.
  opened.attributes_changed |= !databases_.empty() && node.record() != nullptr && node.record()->owns(kHeld);
  if (ahead_ && opened.filled > 0) ahead_->note_first_read(lock, node);
  opened.keeps_cache = OpenFiles::keeps_cache_at_open(lock, node);
  return opened;
}

AssumedOpens& Layer::assume_opens() {
  auto assumed = std::make_unique<AssumedOpens>(*this, files_.most_anchors());
  const LayerLock lock(mutex_);
  files_.assume_opens(lock);
  return *(assumed_ = std::move(assumed));
}

void Layer::uncount_opener(const LayerLock& lock, Node& node, const Opened& opened) {
  if (OpenFiles::remove_writer(lock, node, opened)) {
    staging_.end_growing(lock, node);
    rechecks_.add(lock, node);
  }
  files_.remove_opener(lock, node);
}

void Layer::close_file(Node& node, const Opened& opened) {
  LayerLock lock(mutex_);
  if (!node.is_open()) return;
  uncount_opener(lock, node, opened);
  release_database(lock, node);
}

void Layer::prepare_reading(LayerLock& lock, Node& node, const OpenRequest& request, Opened& opened) {
  const auto is_at_hand = [&] {
    return node.is_fresh() && node.is_cached() && node.is_filled() && !request.writes &&
           (node.is_noted_as_opened() || !node.borrows());
  };
  if (is_at_hand() && node.borrows() && freshness_.take_second_look(lock, kMostSecondLooks)) {
    const Version known = node.version;
    node.mark_stale();
    freshness_.refresh(lock, node);
    opened.attributes_changed = !known.untouched_in(node.version);
    OpenFiles::wait_for_fill(lock, node);
  }
  if (is_at_hand()) return;
  const bool small = node.attributes().size <= kSmallFile;
  const bool fills =
      request.fill && request.reads && small && !opened.bypasses_cache && node.openers() == 1 && !node.is_changing();
  if (!fills && !node.borrows()) return;

  std::optional<OpenFiles::Filling> filling;
  if (fills) filling.emplace(lock, node);

  const Version before = node.version;
  const Space::Hold hold = space_.hold();
  const FileContents::Source source = contents_.open(lock, node, true);
  opened.attributes_changed |= !before.untouched_in(node.version);
  std::optional<Digest> digest;
  if (fills && !opened.attributes_changed) {
    const auto is_unchanged = Freshness::unchanged(node);
    const bool filled = lock.unlocked([&] {
      thread_local std::vector<char> buffer(kSmallFile);
      const std::string_view bytes(buffer.data(), source.content.read(buffer, 0));
      if (bytes.size() != before.attributes.size) return false;
      if (source.version) digest = digest_of(bytes);
      return bytes.empty() || request.fill(bytes);
    });
    if (filled) opened.filled = before.attributes.size;
    opened.attributes_changed = !is_unchanged() || !before.untouched_in(node.version);
    OpenFiles::set_filled(lock, node, filled && !opened.attributes_changed);
  }
  if (source.version && node.borrows()) bases_.note_opened(lock, node, *source.version, digest);
}

Reading Layer::read(Node& node) {
  LayerLock lock(mutex_);
  Space::Hold hold = space_.hold();
  return {contents_.open(lock, node, false).content, std::move(hold)};
}

uint64_t Layer::seek(Node& node, uint64_t offset, int whence) {
  LayerLock lock(mutex_);
  Content content = contents_.open(lock, node, false).content;
  lock.unlock();
  if (content.size == UINT64_MAX) content.size = workspace_.stat(content.fd).attributes.size;
  if (offset >= content.size) throw Errno(ENXIO);
  const uint64_t found = whence == SEEK_DATA ? content.next_data(offset) : content.next_hole(offset);
  if (whence == SEEK_DATA && found == content.size) throw Errno(ENXIO);
  return found;
}

void Layer::write(Node& node, std::string_view bytes, const WriteRequest& request) {
  LayerLock lock(mutex_);
  const OpenFiles::Changing changing(lock, node);
  drop_privileges(lock, node, request.drops_set_id);
  contents_.write(lock, node, bytes, request);
}

void Layer::allocate(Node& node, int mode, uint64_t offset, uint64_t length, bool drops_set_id) {
  if ((mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)) != 0) throw Errno(EOPNOTSUPP);
  LayerLock lock(mutex_);
  const OpenFiles::Changing changing(lock, node);
  drop_privileges(lock, node, drops_set_id);
  contents_.allocate(lock, node, mode, offset, length);
}

// An fsync of one file syncs all files, since a power cut takes the journal back to before the first frame whose data
// is missing. A growing file has its versions in its map, so alternating writes and syncs add no frames.
void Layer::sync() {
  space_.sync();
}

bool Layer::reclaim_space() noexcept {
  try {
    return space_.sweep(true);
  } catch (const std::exception& error) {
    log::warn(error.what());
    return false;
  }
}

bool Layer::request_dirty_pages() {
  const LayerLock lock(mutex_);
  if (assumed_) return assumed_->request_dirty_pages(lock);
  bool any = false;
  for (const Node* node : files_.all(lock)) {
    if (!node->has_writers()) continue;
    listener_.node_changed(*node, true);
    any = true;
  }
  return any;
}

void Layer::add_nameless_files(Transaction& records) {
  const LayerLock lock(mutex_, LayerLock::DuringPause());
  const auto add = [&](const Node& node) {
    if (node.is_orphan() && files_.may_be_open(node)) records.emplace_back(Put{*node.record()});
  };
  if (assumed_) return nodes_.for_each(add);
  for (const Node* node : files_.all(lock)) add(*node);
}

}  // namespace stage::layer
