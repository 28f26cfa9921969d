// Listing the directories that a walk will come to.

#include <algorithm>

#include "layer/layer_internals.h"
#include "layer/work_ahead.h"

namespace stage::layer {
namespace {

constexpr size_t kMostExpected = 1024;
constexpr size_t kDirectoriesAhead = 4;
// Each name takes about 250 bytes, including its place in the listing.
constexpr size_t kMostNames = 8192;
// A directory whose st_size is larger is not listed ahead, since that would take too long for one step.
constexpr uint64_t kLargestDirectory = 64 << 10;
constexpr size_t kNamesInAStep = 8;

}  // namespace

bool WorkAhead::is_current(const LayerLock& lock, const Node& directory, const Listed& listed) const {
  return listed.generation == directory.generation() && listed.edits == layer_.freshness_.outside_edits(lock);
}

void WorkAhead::before_listing(Node& directory) {
  LayerLock lock(layer_.mutex_);
  if (!listed_.contains(&directory)) return;
  // The listing that was made ahead can be used only if the watch has nothing left to report. Otherwise it might lack a
  // change that a listing made now would show.
  const bool is_quiet = lock.unlocked([&] { return layer_.freshness_.has_reported_everything(); });
  const auto listed = listed_.find(&directory);
  if (listed == listed_.end()) return;
  if (examining_ == &directory) examining_ = nullptr;
  listed->second.is_confirmed = is_quiet && is_current(lock, directory, listed->second);
  if (!listed->second.is_confirmed) drop_listed(lock, directory);
}

std::optional<Version> WorkAhead::examined(const LayerLock& lock, Node& directory, Name name) const {
  const auto listed = listed_.find(&directory);
  if (listed == listed_.end() || !listed->second.is_confirmed || !is_current(lock, directory, listed->second))
    return std::nullopt;
  const uint64_t cookie = cookie_of(name);
  const auto& versions = listed->second.versions;
  const auto found =
      std::partition_point(versions.begin(), versions.end(), [&](const auto& entry) { return entry.first < cookie; });
  return found != versions.end() && found->first == cookie ? std::optional(found->second) : std::nullopt;
}

void WorkAhead::after_listing(Node& directory, std::span<const uint64_t> subdirectories, bool is_end) {
  const LayerLock lock(layer_.mutex_);
  if (const auto listed = listed_.find(&directory); listed != listed_.end()) listed->second.is_confirmed = false;
  if (is_end) drop_listed(lock, directory);
  if (is_end || layer_.is_followed(lock, directory)) return;

  const auto reached =
      std::find_if(expected_.begin(), expected_.end(), [&](const Expected& next) { return next.id == directory.id; });
  if (reached != expected_.end()) {
    is_walking_ = true;
    // The walk has skipped the directories that were listed ahead of this one. Those not yet listed stay, since another
    // thread may be walking them.
    const auto is_tried = [](const Expected& passed) { return passed.is_tried; };
    expected_.erase(std::remove_if(expected_.begin(), reached, is_tried), reached + 1);
  }
  auto place = std::find_if(expected_.begin(), expected_.end(),
                            [&](const Expected& next) { return next.parent != directory.id; });
  for (const uint64_t id : subdirectories) place = expected_.insert(place, {id, directory.id}) + 1;
  if (expected_.size() > kMostExpected) expected_.resize(kMostExpected);
  was_used_ = true;
  layer_.poller_.poke();
  if (is_walking_) wake(lock);
}

bool WorkAhead::list_next(LayerLock& lock, const Means& means) {
  if (examining_ != nullptr) {
    examine_some(lock, *examining_);
    return true;
  }
  const auto end = expected_.begin() + static_cast<ptrdiff_t>(std::min(expected_.size(), kDirectoriesAhead));
  const auto next = std::find_if(expected_.begin(), end, [](const Expected& one) { return !one.is_tried; });
  if (!is_walking_ || next == end || layer_.workspace_.pinned()) return false;
  next->is_tried = true;
  const Pin directory(layer_.nodes_, layer_.nodes_.find(next->id));
  const bool is_worth_it = directory && directory->directory && directory->directory->source() &&
                           !directory->is_cached() && directory->attributes().size <= kLargestDirectory &&
                           !layer_.is_followed(lock, *directory);
  if (is_worth_it && lock.unlocked([&] { return means.may_read(*directory); })) list(lock, *directory);
  return true;
}

void WorkAhead::list(LayerLock& lock, Node& directory) {
  const Directory& inside = *directory.directory;
  const auto is_unused = [&] { return inside.is_watched() && !inside.listing && inside.openers == 0; };
  layer_.freshness_.watch(lock, directory);
  if (!is_unused()) return;
  drop_listed(lock, directory);
  const Listed begun{directory.generation(), layer_.freshness_.outside_edits(lock)};
  const std::string source = *inside.source();
  auto [entries, is_usable] = layer_.freshness_.read_workspace(
      lock, [&] { return layer_.workspace_.list(source); },
      [&] { return is_unused() && is_current(lock, directory, begun); });
  if (!is_usable || entries.size() > kMostNames) return;
  while (names_ + entries.size() + 1 > kMostNames && !listed_.empty()) drop_listed(lock, *listed_.begin()->first);
  Listed& listed = listed_[&directory] = begun;
  names_ += listed.names = entries.size() + 1;
  listed.versions.reserve(entries.size());
  layer_.keep_listing(lock, directory, std::move(entries));
  examining_ = &directory;
}

void WorkAhead::examine_some(LayerLock& lock, Node& directory) {
  const Pin pin(layer_.nodes_, &directory);
  const Directory& inside = *directory.directory;
  const Listed& before = listed_.at(&directory);
  std::vector<std::pair<uint64_t, std::string>> names;
  if (inside.listing && is_current(lock, directory, before)) {
    for (auto at = inside.listing->upper_bound(before.last_cookie);
         at != inside.listing->end() && names.size() < kNamesInAStep; ++at)
      names.emplace_back(*at);
  }
  if (names.empty()) {
    examining_ = nullptr;
    return;
  }
  const std::string source = *inside.source();
  const auto examine = [&] {
    std::vector<std::pair<uint64_t, Version>> found;
    const SharedFd fd = layer_.workspace_.directory(source);
    for (const auto& [cookie, name] : names) {
      const auto version = fd ? layer_.workspace_.stat(fd->get(), Name(name)) : std::nullopt;
      // The directory's watch does not report every change to a subdirectory or to a hard link, so those are left out.
      if (version && !S_ISDIR(version->attributes.mode) && version->attributes.links == 1)
        found.emplace_back(cookie, *version);
    }
    return found;
  };
  const auto [versions, is_wanted] =
      layer_.freshness_.read_workspace(lock, examine, [&] { return examining_ == &directory; });
  if (!is_wanted) return;
  Listed& listed = listed_.at(&directory);
  listed.versions.insert(listed.versions.end(), versions.begin(), versions.end());
  listed.last_cookie = names.back().first;
  if (names.size() < kNamesInAStep) examining_ = nullptr;
}

void WorkAhead::drop_listed(const LayerLock& /*lock*/, Node& directory) {
  const auto listed = listed_.extract(&directory);
  if (!listed) return;
  names_ -= listed.mapped().names;
  directory.directory->listing.reset();
  if (examining_ == &directory) examining_ = nullptr;
}

}  // namespace stage::layer
