#include "fusefs/adapter/view.h"

#include <linux/fuse.h>

namespace stage::fusefs {

View::View(layer::Layer& layer, Invalidator& invalidator, const MountSettings& settings, const Oversight& oversight,
           std::function<void()> disconnected)
    : layer_(layer),
      invalidator_(invalidator),
      mount_point_(settings.mount_point),
      questions_(oversight.watchers),
      operations_(layer, oversight.rules, oversight.recorder, questions_, settings.caches, oversight.home),
      connection_(settings, Operations::table(), &operations_),
      announcer_(layer, invalidator, operations_.gate(), operations_.own(), settings.mount_point) {
  operations_.connect(connection_, settings);
  questions_.open(connection_);
  invalidator_.start(connection_);
  workers_.emplace(
      connection_.fd(), Connection::kLargestTransfer, [this](char* request, size_t size) { serve(request, size); },
      [this] { return operations_.work_ahead(); }, std::move(disconnected));
  if (settings.announces && !settings.read_only) announcer_.start();
  layer_.watch_root_path();
}

View::~View() {
  // The order matters: each of these may be waiting for one that is stopped after it.
  questions_.close();
  announcer_.stop();
  invalidator_.stop();
  workers_.reset();
}

void View::serve(char* request, size_t size) {
  // Only a request that waits for an answer is worth interrupting; the others end soon enough.
  if (reinterpret_cast<const fuse_in_header*>(request)->opcode == FUSE_INTERRUPT) {
    return questions_.interrupt(reinterpret_cast<const fuse_interrupt_in*>(request + sizeof(fuse_in_header))->unique);
  }
  connection_.process(request, size);
}

void View::collect_dirty_pages() {
  if (layer_.request_dirty_pages()) invalidator_.drain();
}

}  // namespace stage::fusefs
