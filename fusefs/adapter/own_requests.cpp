#include "fusefs/adapter/own_requests.h"

#include <algorithm>

#include "base/error.h"
#include "layer/acl.h"

namespace stage::fusefs {

void OwnRequests::expect(const Announcement& announcement, const Announcement::Event& event) {
  const std::lock_guard lock(mutex_);
  announcement_ = &announcement;
  event_ = event;
  has_recalled_name_ = false;
  has_heard_caller_ = false;
}

void OwnRequests::expect_nothing() {
  const std::lock_guard lock(mutex_);
  announcement_ = nullptr;
}

void OwnRequests::lookup(fuse_req_t request, Node& directory, Name name) {
  std::unique_lock lock(mutex_);
  if (announcement_ == nullptr) throw Errno(ESTALE);
  const auto& way = announcement_->way;
  size_t index = 0;
  while (index < way.size() && (way[index].directory != &directory || way[index].name != name)) ++index;
  // This lookup is not on the event's path, so the kernel has followed an outdated cached name. The Announcer expires
  // the path and tries again.
  if (index == way.size()) throw Errno(ESTALE);
  const bool is_last = index + 1 == way.size();
  // For a creation we say that the name is absent, or the kernel would fail the call with EEXIST and raise no event.
  Node* node = !is_last                                      ? way[index + 1].directory
               : event_.kind == Announcement::Event::created ? nullptr
                                                             : event_.node;
  has_recalled_name_ = is_last;
  lock.unlock();
  send_entry(request, node, node != nullptr ? layer_.recall(directory, name, *node) : layer::Stat{});
}

void OwnRequests::make(fuse_req_t request, Node& directory, Name name) {
  const layer::Found found = layer_.lookup(directory, name);
  if (found.node == nullptr) throw Errno(ENOENT);
  send_entry(request, found.node, found.stat);
}

void OwnRequests::remove(fuse_req_t request) {
  const std::lock_guard lock(mutex_);
  // If no lookup of the name came first, the kernel used its cached entry, which may be a new file of that name.
  // Success would then make it treat that file as deleted.
  Replies::send(request, Status{has_recalled_name_ ? 0 : ESTALE});
}

void OwnRequests::getattr(fuse_req_t request, Node& node) {
  replies_.send(request, layer_.stat(node));
}

void OwnRequests::setattr(fuse_req_t request, Node& node) {
  layer::Stat stat = layer_.stat(node);
  // With a link count of 0 the kernel would remove the file's inotify watches, before they have had IN_DELETE_SELF.
  stat.attributes.links = std::max(stat.attributes.links, 1U);
  const struct stat status = to_kernel(stat);
  fuse_reply_attr(request, &status, 0);
}

void OwnRequests::getxattr(fuse_req_t request, Node& node, const char* name, size_t size) {
  const layer::Xattrs xattrs = layer_.xattrs(node);
  const std::string* value = layer::find_xattr(xattrs, name);
  Replies::send(request, Sized{value != nullptr ? std::optional(*value) : std::nullopt, size});
}

void OwnRequests::statfs(fuse_req_t request) {
  has_heard_caller_ = true;
  Replies::send(request, layer_.file_system_status());
}

void OwnRequests::open(fuse_req_t request, fuse_file_info* info) {
  info->fh = kHandle;
  info->keep_cache = 1;
  Replies::send(request, Handle{info});
}

// If `node` is not null, the caller has taken a reference to it, which passes to the kernel.
void OwnRequests::send_entry(fuse_req_t request, Node* node, const layer::Stat& stat) {
  const fuse_entry_param description{.ino = node != nullptr ? handle_of(*node) : 0, .attr = to_kernel(stat)};
  if (fuse_reply_entry(request, &description) != 0 && node != nullptr) layer_.forget(*node, 1);
}

}  // namespace stage::fusefs
