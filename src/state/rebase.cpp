#include "state/rebase.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "state/expansion.h"
#include "state/invariants.h"
#include "state/link_counts.h"
#include "state/normal_form.h"
#include "state/path_cursor.h"

namespace stage::layer {
namespace {

bool is_directory(const std::optional<Version>& version) {
  return version && S_ISDIR(version->attributes.mode);
}

// Turns a list of paths into a tree.
class Builder {
 public:
  Builder(const State& present, const WantedView& wanted, const Lower& lower)
      : present_(present), wanted_(wanted), lower_(lower) {
    state_.apply(Advance{present.epoch(), std::max(present.next_id(), wanted.next_id())});
  }

  State build() {
    for (const auto& [id, record] : wanted_.records()) {
      const bool detaches = record.is_directory() && record.borrows() && !may_borrow(record);
      state_.apply(Put{detaches ? without_borrowing(record, lower_) : record});
    }
    for (const auto& [path, slot] : wanted_.paths()) {
      if (slot.base) state_.apply(Claim{path, *slot.base});
      if (path.empty() || slot.record == 0) continue;
      state_.apply(Link{directory_at(parent_of(path)), std::string(name_of(path)), slot.record});
    }
    detach_moved_directories();
    return std::move(state_);
  }

 private:
  // Only one record may borrow from a workspace directory. The record at that same path comes first. Otherwise a moved
  // directory may, if the path is claimed.
  bool may_borrow(const Record& directory) const {
    const std::string& origin = directory.origin->path;
    const Record* in_place = wanted_.record_at(origin);
    if (in_place == &directory) return true;
    const bool is_taken =
        in_place != nullptr && in_place->is_directory() && in_place->borrows() && in_place->origin->path == origin;
    return !is_taken && wanted_.base_at(origin) != nullptr && state_.borrower_of(origin) == nullptr;
  }

  // The id of a directory that holds a wanted path. It gets a record if it has none. If the view has no directory
  // there, one is made, so that a wanted file is never dropped.
  NodeId directory_at(std::string_view path) {
    if (const auto known = directories_.find(path); known != directories_.end()) return known->second;
    return directories_[std::string(path)] = open_directory(std::string(path));
  }

  NodeId open_directory(const std::string& path) {
    if (const Record* staged = wanted_.record_at(path)) {
      if (staged->is_directory()) return staged->id;
      throw Error(fmt::format("{} would be both a file and a directory in the stage", printable(path)),
                  "apply or discard it by name first");
    }
    const NodeId parent = path.empty() ? kRootId : directory_at(parent_of(path));
    const auto live = wanted_.base_at(path) == nullptr ? stat_if_allowed(lower_, path) : std::nullopt;
    const bool shows = is_directory(live) && state_.borrower_of(path) == nullptr;

    const Record* old = present_.find(path);
    if (old != nullptr && !old->is_directory()) old = nullptr;
    Record record = shows ? borrowing_record(0, path, *live) : remade_directory(old);
    // Keeping the id keeps the inode number, so a shell whose working directory this is can carry on.
    if (old != nullptr && state_.record(old->id) == nullptr) {
      record.id = old->id;
    } else {
      record.id = path.empty() ? kRootId : shows ? state_.match(*live).id : state_.next_id();
    }
    if (old != nullptr) record.former_paths = old->former_paths;
    const NodeId id = record.id;
    state_.apply(Put{std::move(record)});
    if (!path.empty()) state_.apply(Link{parent, std::string(name_of(path)), id});
    return id;
  }

  Record remade_directory(const Record* old) const {
    if (old != nullptr) return old->borrows() ? without_borrowing(*old, lower_) : *old;
    return {.attributes = lower_.stat("").value_or(Version{{}, {.mode = S_IFDIR | ACCESSPERMS}}).attributes};
  }

  // A moved directory shows every unclaimed child of its origin. After `mv d e; stage discard d/x`, x must show in d
  // and not also in e. So e stops borrowing, and shows only its entries.
  void detach_moved_directories() {
    for (const auto& [path, slot] : wanted_.paths()) {
      if (!slot.follows) continue;
      for (const std::string_view origin : {std::string_view(path), parent_of(path)}) {
        const Record* moved = state_.borrower_of(origin);
        if (moved == nullptr || moved == state_.find(origin)) continue;
        if (origin == path || stat_if_allowed(lower_, path)) state_.apply(Put{without_borrowing(*moved, lower_)});
      }
    }
  }

  const State& present_;
  const WantedView& wanted_;
  const Lower& lower_;
  State state_;
  StringMap<NodeId> directories_;
};

// An apply or undo may have renamed a record's origin in the workspace. This finds the inode among the claimed paths,
// and points the record there.
void find_origins_again(State& state, const Lower& lower) {
  std::multimap<uint64_t, const Record*> unclaimed;  // by inode number
  for (const auto& [id, record] : state.records()) {
    if (record.is_directory() || !record.origin || state.claim_of_origin(record) != nullptr) continue;
    unclaimed.emplace(record.origin->version.identity.inode, &record);
  }
  if (unclaimed.empty()) return;
  Transaction steps;
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) {
      const auto [first, end] = unclaimed.equal_range(base.version.identity.inode);
      const auto live = first != end ? stat_if_allowed(lower, join(directory, name)) : std::nullopt;
      for (auto match = first; live && match != end; ++match) {
        if (match->second->origin->version.identity != live->identity) continue;
        const auto home = stat_if_allowed(lower, match->second->origin->path);
        if (home && home->identity == live->identity) continue;
        Record record = *match->second;
        record.origin->path = join(directory, name);
        steps.emplace_back(Put{std::move(record)});
      }
    }
  }
  state.consume(steps);
}

// Gives each directory with claims a record, which the view needs to correct its link count for deleted subdirectories.
void open_directories_with_claims(State& state, const Lower& lower) {
  Transaction steps;
  EntryMaker entries(state, lower, steps);
  for (const auto& [directory, claims] : state.all_claims()) entries.open_directory(directory);
  state.consume(steps);
}

// Removes each entry without which the view would show the same.
void prune(State& state, const Lower& lower) {
  struct Found {
    std::string path;
    NodeId id;
    NodeId directory;
  };
  std::vector<Found> found{{"", kRootId, kRootId}};
  PathCursor cursor(state);
  for_each_entry(state, [&](const std::string& path, const Record& record) {
    if (!record.borrows() || record.origin->path != path) return;
    const Record* parent = cursor.find(parent_of(path));
    found.push_back({path, record.id, parent != nullptr ? parent->id : kRootId});
  });
  for (auto each = found.rbegin(); each != found.rend(); ++each) {
    const std::string& path = each->path;
    const Record* record = state.record(each->id);
    const Record* parent = state.record(each->directory);
    if (record == nullptr || (record->own & ~(kOwnAtime | kNamesKnown)) != 0) continue;
    if (parent != nullptr && (!parent->borrows() || parent->origin->path != parent_of(path))) continue;
    if (record->is_directory()) {
      if (state.entries(record->id) != nullptr) continue;
      if (state.claims_in(path) != nullptr && is_directory(stat_if_allowed(lower, path))) continue;
    } else if (record->attributes.links > 1 || record->origin->version.attributes.links > 1 ||
               state.claim_of_origin(*record) == nullptr) {
      continue;
    }
    Transaction steps{Drop{record->id}};
    if (!path.empty()) steps.emplace_back(Unlink{parent != nullptr ? parent->id : kRootId, std::string(name_of(path))});
    steps.emplace_back(Release{path});
    state.consume(steps);
  }
}

// A moved directory no longer counts as fully expanded if the claims on its children have changed.
void forget_listings(State& state, const State& present) {
  Transaction steps;
  for (const auto& [id, record] : state.records()) {
    if (!record.is_directory() || !record.owns(kNamesKnown)) continue;
    const State::Claims* now = record.origin ? state.claims_in(record.origin->path) : nullptr;
    const State::Claims* before = record.origin ? present.claims_in(record.origin->path) : nullptr;
    if (now != nullptr && before != nullptr && *now == *before) continue;
    Record unlisted = record;
    unlisted.own &= ~kNamesKnown;
    steps.emplace_back(Put{std::move(unlisted)});
  }
  state.consume(steps);
}

}  // namespace

State least_state(const State& present, const WantedView& wanted, const Lower& lower) {
  State state = Builder(present, wanted, lower).build();
  find_origins_again(state, lower);
  count_links(state, lower);
  if (normalize(state, lower)) count_links(state, lower);
  open_directories_with_claims(state, lower);
  prune(state, lower);
  forget_listings(state, present);
  InvariantChecker::check_now(state);
  return state;
}

Transaction rebase(const State& present, const WantedView& wanted, const Lower& lower) {
  return difference(present, least_state(present, wanted, lower));
}

}  // namespace stage::layer
