#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"

namespace stage::layer {

// The kernel may switch between its cached listing and ours in the middle of a readdir. A cookie must mean the same
// place in both, whatever was added or removed in between, so it is a hash of the name.
uint64_t cookie_of(Name name) {
  return Listing::kFirstCookie + (hash64(name) >> 2);
}

bool Layer::open_directory(Node& directory) {
  if (!directory.directory) throw Errno(ENOTDIR);
  LayerLock lock(mutex_);
  if (rechecks_.add_if_unwatched(lock, directory)) recheck_queued(lock);
  freshness_.watch(lock, directory);
  ++directory.directory->openers;
  const bool cached = directory.is_cached();
  OpenFiles::set_cached(lock, directory, directory.directory->is_tracked());
  return cached;
}

void Layer::close_directory(Node& directory) {
  const LayerLock lock(mutex_);
  if (--directory.directory->openers == 0) directory.directory->listing.reset();
}

Listing Layer::list(Node& directory, uint64_t after, size_t count) {
  LayerLock lock(mutex_);
  Directory& inside = *directory.directory;
  if (assumed_) assumed_->open_directory(lock, directory);
  if (after == 0 && !inside.is_tracked()) inside.listing.reset();
  bool is_current = true;
  if (!inside.listing) {
    std::vector<DirectoryEntry> lower;
    if (const auto source = inside.source()) {
      auto listed = freshness_.read_workspace(
          lock, [&] { return workspace_.list(*source); }, Freshness::unchanged(directory));
      lower = std::move(listed.value);
      is_current = listed.is_current;
    }
    keep_listing(lock, directory, std::move(lower));
  }

  Listing part{directory.inode, (directory.parent != nullptr ? *directory.parent : directory).inode};
  for (auto at = inside.listing->upper_bound(after); at != inside.listing->end() && part.entries.size() < count; ++at) {
    part.entries.push_back({at->first, at->second});
  }
  // If the directory changed while it was read, these names serve this request only.
  if (!is_current) inside.listing.reset();
  return part;
}

void Layer::keep_listing(const LayerLock& lock, Node& directory, std::vector<DirectoryEntry> lower) {
  auto& names = directory.directory->listing.emplace();
  for (auto& entry : lower) names.emplace(cookie_of(Name(entry.name)), std::move(entry.name));
  if (const State::Entries* entries = directory.has_entries() ? state_.entries(directory.id) : nullptr) {
    for (const auto& [name, id] : *entries) names.emplace(cookie_of(Name(name)), name);
  }
  // The watch may not have reported a deletion yet. A program that finds a name missing from this listing must be able
  // to create it.
  std::vector<std::string> gone;
  directory.directory->children.for_each([&](const std::string& name, Node* child) {
    if (child != nullptr && child->borrows() && !names.contains(cookie_of(Name(name)))) gone.push_back(name);
  });
  for (const std::string& name : gone) freshness_.invalidate_name(lock, directory, Name(name));
}

std::vector<std::string> Layer::names_in(Node& directory) {
  std::vector<std::string> names;
  for (auto& entry : list(directory, 0, SIZE_MAX).entries) names.push_back(std::move(entry.name));
  const LayerLock lock(mutex_);
  if (directory.directory->openers == 0) directory.directory->listing.reset();
  return names;
}

}  // namespace stage::layer
