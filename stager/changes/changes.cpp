#include "stager/changes/changes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "layer/compare.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::Version;

void sort_by_path(Changes& changes) {
  std::sort(changes.begin(), changes.end(), [](const Change& a, const Change& b) { return a.path < b.path; });
}

// True if the entry's record is a workspace file or directory that still has one of the names that it has there.
bool has_workspace_name(const Change& entry) {
  const auto& origin = entry.record->origin;
  if (!origin) return false;
  return entry.base != nullptr ? entry.base->version.identity == origin->version.identity : origin->path == entry.path;
}

// True if one name of a hard link now means another file, even with the same bytes, as after `cp a t; mv t a` where a
// and b were linked.
bool splits_link(const Change& entry, const Base& base) {
  return !entry.is_directory() && !has_workspace_name(entry) && base.version.attributes.links > 1 && entry.present &&
         entry.present->identity == base.version.identity && entry.present->attributes.links > 1;
}

// Finds the changes. It makes a candidate for every entry of the stage, and keeps those that differ from the workspace.
class Finder {
 public:
  explicit Finder(const layer::Snapshot& snapshot) : snapshot_(snapshot), state_(snapshot.state()) {}

  Changes run() {
    gather_entries();
    find_moves();
    drop_moves_of_remade_files();
    changed_.reserve(entries_.size());
    for (Change& entry : entries_) changed_.push_back(decide_kind(entry));
    keep_links_together();
    keep_missing_parents();

    Changes changes = deletions();
    for (size_t at = 0; at < entries_.size(); ++at) {
      if (changed_[at]) changes.push_back(std::move(entries_[at]));
    }
    sort_by_path(changes);
    return changes;
  }

 private:
  // What the workspace has at the path now. If we may not look there, we assume that it still has the base.
  std::optional<Version> present_at(std::string_view path, const Base* base) const {
    try {
      return snapshot_.workspace().stat(path);
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
      return base != nullptr ? std::optional(base->version) : std::nullopt;
    }
  }

  Change* entry_at(std::string_view path) {
    const auto found = std::lower_bound(entries_.begin(), entries_.end(), path,
                                        [](const Change& entry, std::string_view key) { return entry.path < key; });
    return found != entries_.end() && found->path == path ? &*found : nullptr;
  }

  void gather_entries() {
    entries_.reserve(state_.records().size());
    const auto add = [&](const std::string& path, const Record& record) {
      Change& entry = entries_.emplace_back(Change{.path = path, .record = &record, .base = state_.claim(path)});
      // All names of a hard link are compared with the base of the name through which the file was written.
      const Base* shared =
          !record.is_directory() && has_workspace_name(entry) ? state_.claim_of_origin(record) : nullptr;
      if (shared != nullptr && entry.base != nullptr) entry.base = shared;
    };
    if (const Record* root = state_.record(layer::kRootId)) add("", *root);
    snapshot_.for_each_entry(add);
    sort_by_path(entries_);  // Sorted paths also let the workspace reuse its open directories.
    for (Change& entry : entries_) {
      entry.attributes = snapshot_.attributes(*entry.record);
      entry.present = present_at(entry.path, entry.base);
    }
  }

  void find_moves() {
    std::set<std::pair<uint64_t, std::string>> linked;  // each claimed name of a hard link, by inode number
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) {
        if (base.version.attributes.links < 2 || S_ISDIR(base.version.attributes.mode)) continue;
        linked.emplace(base.version.identity.inode, join(directory, name));
      }
    }
    for (Change& entry : entries_) {
      const auto& origin = entry.record->origin;
      if (!origin || has_workspace_name(entry) || try_move(entry, origin->path)) continue;
      const uint64_t inode = origin->version.identity.inode;
      auto name = linked.lower_bound({inode, ""});
      while (name != linked.end() && name->first == inode && !try_move(entry, name->second)) ++name;
    }
  }

  bool try_move(Change& entry, const std::string& source) {
    const Base* base = state_.claim(source);
    if (base == nullptr || base->version.identity != entry.record->origin->version.identity) return false;
    const Change* successor = entry_at(source);
    if (moved_to_.contains(source) || (successor != nullptr && successor->record == entry.record)) return false;
    if (entry.record->is_directory()) {
      if (is_directory(entry.present) || (successor != nullptr && successor->record->is_directory())) return false;
    }
    const auto old_present = present_at(source, base);
    // The workspace has made the same move.
    if (!old_present && entry.present && equals_workspace(snapshot_, *entry.record, entry.path, *entry.present)) {
      return false;
    }
    entry.kind = Kind::renamed;
    entry.old_path = source;
    entry.old_base = base;
    entry.old_present = old_present;
    moved_to_.emplace(source, &entry);
    return true;
  }

  void drop_moves_of_remade_files() {
    for (Change& start : entries_) {
      // `mv f f~; echo new > f` is reported as f modified and f~ added, and not as a rename. Then f~ is itself a new
      // file, so an earlier `mv f~ f~~` is no rename either, and so on along the chain.
      for (const Change* remade = &start; remade->kind != Kind::renamed;) {
        const auto move = moved_to_.find(remade->path);
        if (move == moved_to_.end() || remade->new_type() != move->second->new_type()) break;
        Change& moved = *move->second;
        moved_to_.erase(move);
        moved.kind = Kind::added;
        moved.old_path.clear();
        moved.old_base = nullptr;
        moved.old_present.reset();
        remade = &moved;
      }
    }
  }

  bool is_in_moved_directory(const Change& entry) const {
    const std::string_view directory = parent_of(entry.path);
    const Record* above = entry.base != nullptr && !entry.is_directory() ? state_.find(directory) : nullptr;
    return above != nullptr && above->borrows() && above->origin->path != directory;
  }

  // Sets the entry's kind, and returns whether it differs from the workspace at all.
  bool decide_kind(Change& entry) const {
    if (entry.kind == Kind::renamed || moved_to_.contains(entry.path)) return true;
    const Record& record = *entry.record;
    std::optional<Base> base = entry.base != nullptr ? std::optional(*entry.base) : std::nullopt;
    // An entry without a claim is compared with its origin. But if the workspace no longer has the path, as after an
    // apply or an undo, the entry is new. The exception is a directory that is staged only because something under it
    // is.
    const bool is_only_a_parent = entry.is_directory() && record.borrows();
    if (!base && has_workspace_name(entry) && (entry.present || is_only_a_parent)) base = Base{record.origin->version};
    if (base) entry.kind = type_of(base->version) == entry.new_type() ? Kind::modified : Kind::type_changed;
    // The stage ran `rm -r d; mkdir d`, and the user has deleted d too, so it is now an addition.
    if (entry.kind == Kind::modified && entry.is_directory() && !record.borrows() && !entry.present)
      entry.kind = Kind::added;
    if (base && splits_link(entry, *base)) return true;
    // Its base describes a file of the directory that was here before the move, so it cannot show that nothing changed.
    if (!entry.present && is_in_moved_directory(entry)) return true;
    if (entry.kind == Kind::modified && equals_base(snapshot_, record, entry.path, *base)) return false;
    return !entry.present || !equals_workspace(snapshot_, record, entry.path, *entry.present);
  }

  // After `ln -f a b`, b is a change even if it had the same bytes as a before, unless the workspace has them linked
  // too.
  void keep_links_together() {
    std::map<const Record*, std::vector<size_t>> groups;
    for (size_t at = 0; at < entries_.size(); ++at) {
      const Change& entry = entries_[at];
      if (!entry.is_directory() && entry.attributes.links > 1) groups[entry.record].push_back(at);
    }
    for (const auto& [record, names] : groups) {
      const auto& first = entries_[names.front()].present;
      const bool linked_already = std::all_of(names.begin(), names.end(), [&](size_t at) {
        const auto& present = entries_[at].present;
        return present && first && present->identity == first->identity && present->attributes.links > 1;
      });
      for (const size_t at : names)
        changed_[at] = changed_[at] || !(linked_already || has_workspace_name(entries_[at]));
    }
  }

  void keep_missing_parents() {
    for (size_t at = entries_.size(); at-- > 0;) {  // A directory sorts before what is in it.
      Change* parent = changed_[at] ? entry_at(parent_of(entries_[at].path)) : nullptr;
      if (parent == nullptr || is_directory(parent->present) || changed_[parent - entries_.data()]) continue;
      parent->kind = Kind::added;
      changed_[parent - entries_.data()] = true;
    }
  }

  Changes deletions() {
    Changes changes;
    // The directories are visited in order, so that the workspace can reuse those that it has open.
    std::map<std::string_view, const layer::State::Claims*> sorted;
    for (const auto& [directory, claims] : state_.all_claims()) sorted.emplace(directory, &claims);
    for (const auto& [directory, claims] : sorted) {
      for (const auto& [name, base] : *claims) {
        std::string path = join(directory, name);
        if (moved_to_.contains(path) || entry_at(path) != nullptr) continue;
        if (const auto present = present_at(path, &base)) {
          changes.push_back({.path = std::move(path), .kind = Kind::deleted, .present = present, .base = &base});
        }
      }
    }
    if (snapshot_.damage()) drop_false_deletions(changes);
    return changes;
  }

  // A claim without an entry normally means a deletion. In a damaged journal, the entry's record or its parent
  // directory may be lost instead. So a name that an unreachable entry has is not reported as deleted.
  void drop_false_deletions(Changes& deleted) const {
    std::set<const Record*> reached;
    for (const Change& entry : entries_) reached.insert(entry.record);
    std::set<std::string_view> stray_names;
    for (const auto& [directory, names] : state_.all_entries()) {
      for (const auto& [name, id] : names) {
        if (!reached.contains(state_.record(id))) stray_names.insert(name);
      }
    }
    std::erase_if(deleted, [&](const Change& change) { return stray_names.contains(stage::name_of(change.path)); });
  }

  const layer::Snapshot& snapshot_;
  const layer::State& state_;
  Changes entries_;              // sorted by path
  std::vector<bool> changed_;    // whether the entry at the same index is a change
  StringMap<Change*> moved_to_;  // the entry that each old path was renamed to
};

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array kNames{"added", "modified", "deleted", "type_changed", "renamed"};
  return kNames.at(static_cast<size_t>(kind));
}

uint32_t Change::old_type() const {
  if (kind == Kind::added) return 0;
  return kind == Kind::deleted || kind == Kind::type_changed ? type_of(base->version) : new_type();
}

size_t count_entries(const Changes& changes) {
  size_t count = changes.size();
  for (const Change& change : changes) count += change.folded ? change.folded->entries : 0;
  return count;
}

Changes find_changes(const layer::Snapshot& snapshot) {
  return Finder(snapshot).run();
}

}  // namespace stage::stager
