#include "layer/notices.h"

namespace stage::layer {
namespace {

// This is far more than an inotify queue holds. So a watcher that misses further events has had an overflow, which
// tells it to look at everything again.
constexpr size_t kMostNotices = 100'000;

}  // namespace

Notice notice_of(Node& directory, std::string_view name, Node& node) {
  return {&directory, std::string(name), node.attributes().mode & S_IFMT, node.attributes(), &node};
}

void NoticeQueue::add(const LayerLock& /*lock*/, Notice notice) {
  if (!wake_ || queue_.size() >= kMostNotices) return;
  const auto [entry, is_new] = by_name_.try_emplace({notice.directory, notice.name});
  if (!is_new) {
    // The earlier notice is kept, since it describes what watchers last heard of.
    entry->second->is_rewritten |= notice.is_rewritten;
    return;
  }
  ++notice.directory->references;
  if (notice.node != nullptr) ++notice.node->references;
  entry->second = &queue_.emplace_back(std::move(notice));
  if (queue_.size() == 1) wake_();
}

void NoticeQueue::add_known_names(const LayerLock& lock, Node& directory) {
  directory.directory->children.for_each([&](const std::string& name, Node* node) {
    add(lock, node != nullptr ? notice_of(directory, name, *node) : Notice{&directory, name});
  });
}

Notice NoticeQueue::take(const LayerLock& /*lock*/) {
  Notice notice = std::move(queue_.front());
  queue_.pop_front();
  by_name_.erase({notice.directory, notice.name});
  --notice.directory->references;
  if (notice.node != nullptr) --notice.node->references;
  return notice;
}

}  // namespace stage::layer
