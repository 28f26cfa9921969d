// Running the steps of WorkAhead, and pushing files into the kernel's cache before they are opened.

#include "layer/work_ahead.h"

#include <algorithm>
#include <memory>

#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// Filling starts once this many files in a row were opened in the order of their listing. That seldom happens by
// chance.
constexpr uint32_t kReadsInOrderToBegin = 6;
constexpr int kFilesAhead = 4;
constexpr size_t kMostFilled = 256;
// These two bound the memory for the directories that are being read, at 16 bytes for each file.
constexpr size_t kMostOrders = 16;
constexpr size_t kMostFilesInOrder = 4096;

// Only a fresh file is filled. It is watched and has a single name, so no policy rule can apply to it through another.
bool can_fill(const Node& node) {
  const uint64_t size = node.attributes().size;
  return node.record() == nullptr && node.is_fresh() && node.is_named() && !node.is_open() && !node.is_cached() &&
         !node.is_changing() && !node.is_filling() && size > 0 && size <= kSmallFile;
}

std::vector<std::pair<uint64_t, NodeId>> files_by_cookie(const Directory& directory) {
  std::vector<std::pair<uint64_t, NodeId>> files;
  if (directory.children.size() > kMostFilesInOrder) return files;
  directory.children.for_each([&](const std::string& name, Node* node) {
    if (node != nullptr && node->is_file()) files.emplace_back(cookie_of(Name(name)), node->id);
  });
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

WorkAhead& Layer::work_ahead() {
  const LayerLock lock(mutex_);
  return *(ahead_ = std::make_shared<WorkAhead>(*this));
}

bool WorkAhead::step(const Means& means) noexcept {
  if (!has_work_.load(std::memory_order_relaxed)) return false;
  LayerLock lock(layer_.mutex_, std::try_to_lock);
  if (!lock.is_held() || is_stepping_) return false;
  is_stepping_ = true;
  bool has_worked = true;
  try {
    has_worked = fill_next(lock, means) || list_next(lock, means);
  } catch (const std::exception&) {
    // If the request that this work was for ever comes, it meets the same failure and reports it.
    examining_ = nullptr;
  }
  is_stepping_ = false;
  has_work_.store(has_worked, std::memory_order_relaxed);
  return has_worked;
}

void WorkAhead::wake(const LayerLock& /*lock*/) {
  has_work_.store(true, std::memory_order_relaxed);
}

void WorkAhead::note_first_read(const LayerLock& lock, const Node& node) {
  if (!node.is_named() || !node.parent->is_cached()) return;
  const NodeId directory = node.parent->id;
  const uint64_t cookie = cookie_of(Name(node.name));
  const auto known =
      std::find_if(orders_.begin(), orders_.end(), [&](const Order& order) { return order.directory == directory; });
  if (known != orders_.end()) {
    reads_in_order_ = cookie > known->last_read ? std::min(reads_in_order_ + 1, kReadsInOrderToBegin) : 0;
    std::rotate(orders_.begin(), known, known + 1);
  } else {
    if (orders_.size() == kMostOrders) orders_.pop_back();
    orders_.push_front({directory});
  }
  orders_.front().last_read = cookie;
  was_used_ = true;
  layer_.poller_.poke();
  if (reads_in_order_ == kReadsInOrderToBegin) wake(lock);
}

bool WorkAhead::fill_next(LayerLock& lock, const Means& means) {
  if (reads_in_order_ < kReadsInOrderToBegin || orders_.empty()) return false;
  Order& order = orders_.front();
  if (!order.files) {
    const Node* directory = layer_.nodes_.find(order.directory);
    if (directory == nullptr || !directory->directory || layer_.is_followed(lock, *directory)) return false;
    order.files = files_by_cookie(*directory->directory);
  }
  auto next = std::upper_bound(order.files->begin(), order.files->end(), std::pair(order.last_read, ~NodeId{0}));
  for (int ahead = 0; ahead < kFilesAhead && next != order.files->end(); ++ahead, ++next) {
    if (next->first <= order.last_tried) continue;
    order.last_tried = next->first;
    const Pin node(layer_.nodes_, layer_.nodes_.find(next->second));
    if (!node || !node->is_file() || !can_fill(*node)) continue;
    if (lock.unlocked([&] { return means.may_read(*node); }) && can_fill(*node)) fill(lock, *node, means);
    return true;
  }
  return false;
}

void WorkAhead::fill(LayerLock& lock, Node& node, const Means& means) {
  const OpenFiles::Filling filling(lock, node);
  const Version version = node.version;
  const uint32_t generation = node.generation();
  const auto path = workspace_path(node);
  if (!path) return;
  const auto digest = layer_.freshness_.read_workspace(lock, [&]() -> std::optional<Digest> {
    const SharedFd fd = layer_.workspace_.open_shared(*path);
    const Version found = fd ? layer_.workspace_.stat(fd) : Version{};
    if (found.identity != version.identity || !version.untouched_in(found)) return std::nullopt;
    thread_local std::vector<char> buffer(kSmallFile);
    const std::string_view bytes(buffer.data(), Content{fd, 0, version.attributes.size}.read(buffer, 0));
    if (bytes.size() != version.attributes.size || !means.fill(node, bytes)) return std::nullopt;
    return digest_of(bytes);
  });
  if (!digest) return;
  if (generation != node.generation() || node.record() != nullptr || !version.untouched_in(node.version))
    return layer_.listener_.node_changed(node, true);
  if (filled_.size() >= kMostFilled) filled_.clear();
  filled_.insert_or_assign(&node, Filled{generation, version, *digest});
}

// fill() does not mark the node as cached; only this does. So any open that does not pass these checks makes the kernel
// drop the pages.
bool WorkAhead::take_filled(LayerLock& lock, Node& node, const OpenRequest& request, Opened& opened) {
  const auto taken = filled_.extract(&node);
  if (!taken || request.writes || opened.bypasses_cache) return false;
  const Filled& filled = taken.mapped();
  // A first open must show the workspace as it is now, even if the watch has not reported a change yet.
  const auto path = node.record() == nullptr ? workspace_path(node) : std::nullopt;
  const auto live =
      path ? layer_.freshness_.read_workspace(lock, [&] { return layer_.workspace_.stat(*path); }) : std::nullopt;
  OpenFiles::wait_for_fill(lock, node);
  if (!live || live->identity != filled.version.identity || !filled.version.untouched_in(*live)) return false;
  if (node.generation() != filled.generation || node.record() != nullptr || node.openers() > 1) return false;
  OpenFiles::set_filled(lock, node, true);
  opened.filled = filled.version.attributes.size;
  layer_.bases_.note_opened(lock, node, filled.version, filled.digest);
  return true;
}

void WorkAhead::retire(const LayerLock& lock, Node& node) {
  filled_.erase(&node);
  if (node.directory) drop_listed(lock, node);
}

bool WorkAhead::drop_if_idle(const LayerLock& lock) {
  if (std::exchange(was_used_, false) || is_stepping_) return true;
  while (!listed_.empty()) drop_listed(lock, *listed_.begin()->first);
  filled_.clear();
  expected_.clear();
  orders_.clear();
  is_walking_ = false;
  reads_in_order_ = 0;
  return false;
}

}  // namespace stage::layer
