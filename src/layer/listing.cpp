#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"

namespace stage::layer {

// The kernel's cached listing and ours hand over to each other in mid-stream, so a place in one must mean the same in
// the other, whatever has been added or removed in between.
uint64_t cookie_of(Name name) {
  return Listing::kFirstCookie + (hash64(name) >> 2);
}

bool Layer::open_directory(Node& directory) {
  if (!directory.directory) throw Errno(ENOTDIR);
  Lock lock = enter();
  if (recheck_if_unwatched(lock, directory)) recheck_queued(lock);
  watch(lock, directory);
  ++directory.directory->openers;
  const bool cached = directory.cached;
  directory.cached = directory.directory->is_tracked();
  return cached;
}

void Layer::close_directory(Node& directory) {
  const Lock lock = enter();
  if (--directory.directory->openers == 0) directory.directory->listing.reset();
}

Listing Layer::list(Node& directory, uint64_t after, size_t count) {
  Lock lock = enter();
  Directory& inside = *directory.directory;
  if (assumed_) assumed_->open_directory(lock, directory);
  if (after == 0 && !inside.is_tracked()) inside.listing.reset();
  bool overtaken = false;
  if (!inside.listing) {
    std::vector<DirectoryEntry> lower;
    if (const auto source = inside.source) {
      const uint32_t generation = directory.generation;
      poller_.poke();
      lower = unlocked(lock, [&] { return workspace_.list(*source); });
      overtaken = generation != directory.generation;
    }
    keep_listing(lock, directory, std::move(lower));
  }

  Listing part{directory.inode, (directory.parent != nullptr ? *directory.parent : directory).inode};
  for (auto at = inside.listing->upper_bound(after); at != inside.listing->end() && part.entries.size() < count; ++at) {
    part.entries.push_back({at->first, at->second});
  }
  if (overtaken) inside.listing.reset();
  return part;
}

void Layer::keep_listing(const Lock& lock, Node& directory, std::vector<DirectoryEntry> lower) {
  auto& names = directory.directory->listing.emplace();
  for (auto& entry : lower) names.emplace(cookie_of(Name(entry.name)), std::move(entry.name));
  if (const State::Entries* entries = directory.has_entries() ? state_.entries(directory.id) : nullptr) {
    for (const auto& [name, id] : *entries) names.emplace(cookie_of(Name(name)), name);
  }
  // The watch may not have reported a deletion yet. A name that this listing lacks must be free to create.
  std::vector<std::string> gone;
  for (const auto& [name, child] : directory.directory->children) {
    if (child != nullptr && child->borrows() && !names.contains(cookie_of(Name(name)))) gone.push_back(name);
  }
  for (const std::string& name : gone) invalidate_name(lock, directory, Name(name));
}

std::vector<std::string> Layer::names_in(Node& directory) {
  std::vector<std::string> names;
  for (auto& entry : list(directory, 0, SIZE_MAX).entries) names.push_back(std::move(entry.name));
  const Lock lock = enter();
  if (directory.directory->openers == 0) directory.directory->listing.reset();
  return names;
}

}  // namespace stage::layer
