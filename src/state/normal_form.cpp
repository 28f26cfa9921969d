#include "state/normal_form.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "state/entry_rules.h"
#include "state/expansion.h"
#include "state/unless_denied.h"

namespace stage::layer {
namespace {

// Returns nothing if no workspace entry could ever show at this place, as in a directory that only the stage has.
std::optional<EntryPlace> place_of_entry(const State& state, const Record* parent, std::string_view view_path,
                                         const Record& record) {
  const Name name = name_of(view_path);
  const bool parent_borrows = parent == nullptr || parent->borrows();
  // After `mv d e; mkdir d`, the new d shows none of the workspace's children. An entry in it can still stand for the
  // workspace's file of that path, as after `mv e/x d/x`.
  const bool is_in_place = record.borrows() ? record.origin->path == view_path : state.claim(view_path) != nullptr;
  if (!parent_borrows && !is_in_place) return std::nullopt;
  return EntryPlace{parent != nullptr ? parent->id : kRootId, std::string(name), std::string(view_path),
                    parent != nullptr && parent_borrows ? join(parent->origin->path, name) : std::string(view_path)};
}

Transaction steps_for(const State& state, const Lower& lower, bool is_thorough, const EntryPlace& place,
                      const Record& record) {
  return unless_denied([&] {
    return (record.is_directory() ? steps_for_directory : steps_for_file)(state, lower, is_thorough, place, record);
  });
}

// True if it changed an entry.
bool normalize_all(State& state, const Lower& lower, bool is_thorough) {
  bool has_changed = false;
  const auto visit = [&](NodeId directory, const std::string& path) {
    for (;;) {
      const Record* record = state.child(directory, name_of(path));
      const auto place =
          record != nullptr ? place_of_entry(state, state.record(directory), path, *record) : std::nullopt;
      Transaction steps = place ? steps_for(state, lower, is_thorough, *place, *record) : Transaction();
      const bool drops = !steps.empty() && std::holds_alternative<Unlink>(steps.front());
      has_changed |= !steps.empty();
      state.consume(steps);
      if (!drops) return;  // After a drop, look again: the dropped file may have been all that kept its directory.
    }
  };
  std::vector<std::pair<NodeId, std::string>> pending{{kRootId, ""}};
  // A damaged journal could hold a loop.
  for (size_t left = state.all_entries().size() + state.records().size() + 1; !pending.empty() && left > 0; --left) {
    const auto [id, path] = std::move(pending.back());
    pending.pop_back();
    const Record* directory = state.record(id);
    const State::Entries* entries = state.entries(id);
    if (entries == nullptr) continue;
    const bool has_moved = directory != nullptr && directory->borrows() && directory->origin->path != path;
    const auto origin = has_moved ? stat_if_allowed(lower, directory->origin->path) : std::nullopt;
    const bool has_same_files = origin && has_known_children(*directory, *origin);
    const bool has_claims = state.claims_in(path) != nullptr;
    std::vector<std::string> names;
    for (const auto& [name, inner] : *entries) {
      const Record* record = state.record(inner);
      if (record == nullptr) continue;
      const bool may_matter = record->origin || directory == nullptr || directory->borrows() || has_claims;
      if (record->is_directory() || (may_matter && !has_same_files)) names.push_back(name);
    }
    for (const std::string& name : names) {
      std::string inner_path = join(path, name);
      visit(id, inner_path);
      const Record* inner = state.child(id, Name(name));
      if (inner != nullptr && inner->is_directory()) pending.emplace_back(inner->id, std::move(inner_path));
    }
  }
  // The loop above misses the root, which has neither an entry nor a claim.
  const Record* root = state.record(kRootId);
  if (root != nullptr && root->owns(kOwnMode) && root->attributes.mode == root->origin->version.attributes.mode) {
    Record record = *root;
    record.own &= ~kOwnMode;
    state.apply(Put{std::move(record)});
  }
  return has_changed;
}

}  // namespace

bool may_follow_workspace(const State& state, const std::string& view_path, const Record& record) {
  if (view_path.empty() || (!record.is_directory() && !record.borrows() && state.claim(view_path) == nullptr))
    return false;
  const auto place = place_of_entry(state, state.find(parent_of(view_path)), view_path, record);
  return place && (record.is_directory() || may_have_steps(state, *place, record));
}

Transaction normalize_entry(const State& state, const std::string& view_path, const Lower& lower) {
  const Record* record = view_path.empty() ? nullptr : state.find(view_path);
  const auto place =
      record != nullptr ? place_of_entry(state, state.find(parent_of(view_path)), view_path, *record) : std::nullopt;
  return place ? steps_for(state, lower, false, *place, *record) : Transaction();
}

void catch_up(State& state, const Lower& lower) {
  normalize_all(state, lower, false);
  state.apply(expand_moved_directories(state, lower));
  state.apply(expand_links(state, lower));
}

bool normalize(State& state, const Lower& lower) {
  return normalize_all(state, lower, true);
}

Transaction drop_if_vanished(const State& state, const Record& moved, Name name, const Lower& lower) {
  const Record* child = state.child(moved.id, name);
  const std::string workspace_path = join(moved.origin->path, name);
  if (child == nullptr || !child->borrows() || child->origin->path != workspace_path) return {};
  // The names of a hard link would have to go one at a time.
  if (!child->is_directory() && child->attributes.links > 1) return {};
  Transaction steps = steps_for(state, lower, false, {moved.id, std::string(name), "", workspace_path}, *child);
  return !steps.empty() && std::holds_alternative<Unlink>(steps.front()) ? steps : Transaction();
}

}  // namespace stage::layer
