// Staging a SQLite database together with its sidecars (see database_files.h). File locks do not pass through a view,
// so a program inside can never safely share those files with one outside. Before the view changes any of them, it
// copies them all, and from then on it hides the workspace's sidecars. If the program turns out only to have read, the
// copies are dropped again.

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "layer/compare.h"
#include "layer/database_files.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// A program that opens a database for writing may begin a transaction at any time, and a commit outside the view during
// that would mix two versions. So the database is copied at the open. The exception is a large one that has not changed
// lately, where the risk is small and the copy is costly.
bool is_copied_at_open(const Attributes& attributes) {
  constexpr uint64_t kLargeDatabase = 256 << 20;
  constexpr int64_t kStillSeconds = 600;
  return attributes.size < kLargeDatabase || Time::now().seconds() - attributes.mtime.seconds() < kStillSeconds;
}

// The base of the workspace file that a node was copied from. Null if the node has been moved or linked since.
const Base* base_in_place(const State& state, const Node& node) {
  const bool is_in_place = node.record() != nullptr && node.record()->origin && node.attributes().links == 1 &&
                           node.record()->origin->path == view_path(node);
  return is_in_place ? state.claim_of_origin(*node.record()) : nullptr;
}

// True for a copy that nothing has written to.
bool is_as_copied(const State& state, const Node& node) {
  const Base* base = base_in_place(state, node);
  return base != nullptr && looks_unedited(base->version.attributes, node.attributes());
}

// True if a copy differs from the workspace's file in nothing but its bytes and times.
bool has_same_attributes(const State& state, const Workspace& workspace, const Node& node) {
  const Base* base = base_in_place(state, node);
  if (base == nullptr) return false;
  const Attributes& old = base->version.attributes;
  const Attributes& now = node.attributes();
  return old.mode == now.mode && old.uid == now.uid && old.gid == now.gid &&
         same_xattrs(node.record()->xattrs, workspace.xattrs(node.record()->origin->path));
}

}  // namespace

// Copies a database with its sidecars, if `name` is one of those files. Call it before a name is made, removed or
// renamed, or its file is opened for writing.
void Layer::take_database(LayerLock& lock, Node& directory, Name name, NameUse use) {
  const bool is_removed = use != NameUse::written;
  if (!directory.directory || !directory.directory->source()) return;
  const auto stem = database_of(name);
  const Node* known = NodeTable::child(directory, name);
  if (!stem && (known == nullptr || !has_size_of_database(known->attributes()))) return;

  const Pin pin(nodes_, &directory);
  const std::string main_name(stem.value_or(name));
  const Pin main = resolve(lock, directory, Name(main_name));
  if (!main || !has_size_of_database(main->attributes())) return;
  if (databases_.contains(main->id) && !main->borrows()) {
    if (stem && is_removed) note_sidecar_removal(lock, directory, name, *main);
    if (stem || !is_removed) return;
    databases_.erase(main->id);
  }
  if (!holds_database(lock, *main)) return;
  if (!stem && is_removed) claim_hidden_sidecars(lock, directory, main_name);
  const auto is_unstaged = [&](const std::string& sidecar) {
    const Pin node = resolve(lock, directory, Name(sidecar));
    return node && node->is_file() && node->borrows();
  };
  const std::vector<std::string> sidecars = sidecars_of(main_name);
  const bool is_due = stem || (use == NameUse::written && is_copied_at_open(main->attributes()));
  if (!is_due && std::ranges::none_of(sidecars, is_unstaged)) return;

  // The database also counts as unchanged if it is a copy left by a reader that was still closing it when the last
  // mount ended.
  const bool was_unchanged =
      main->record() == nullptr || ((main->borrows() || main->record()->owns(kHeld)) && is_as_copied(state_, *main));
  try {
    copy_database(lock, directory, *main, sidecars, stem || use != NameUse::removed);
  } catch (...) {
    if (use != NameUse::removed) throw;
    return;  // Deleting must work on a full disk.
  }
  if (stem ? files_.may_be_open(*main) : !is_removed)
    databases_.try_emplace(main->id, OpenDatabase{was_unchanged && !is_removed});
}

bool Layer::holds_database(LayerLock& lock, Node& node) {
  try {
    const Space::Hold hold = space_.hold();
    Content content = contents_.open(lock, node, false).content;
    return lock.unlocked([&] { return is_database(std::exchange(content, {})); });
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != EIO) throw;
  } catch (const Errno&) {  // NOLINT(bugprone-empty-catch): the request that follows meets the same refusal
  }
  return false;
}

void Layer::copy_database(LayerLock& lock, Node& directory, Node& main, const std::vector<std::string>& sidecars,
                          bool is_wanted) {
  std::optional<DatabaseReadLock> reading;
  const auto path = main.borrows() ? workspace_path(main) : std::nullopt;
  if (path && !workspace_.holds_still(parent_of(*path), name_of(*path), false))
    reading = freshness_.read_workspace(lock, [&] { return DatabaseReadLock(workspace_, *path); });
  // The sidecars are copied first, since a staged database hides them. Each copy is marked kHeld, or it would follow
  // the workspace again.
  const auto copy = [&](Node& node, bool holds) {
    const OpenFiles::Changing changing(lock, node);
    if (node.borrows()) contents_.own_file(lock, node, UINT64_MAX);
    if (!holds || node.record()->owns(kHeld)) return;
    Record record = staging_.draft(lock, node);
    record.own |= kHeld;
    staging_.save(lock, node, std::move(record));
  };
  for (const std::string& name : sidecars) {
    // A sidecar that has just been made or removed may not have been reported yet.
    if (Node* known = NodeTable::child(directory, Name(name)); known != nullptr && known->borrows())
      known->mark_stale();
    const Pin node = resolve(lock, directory, Name(name));
    if (node && node->is_file() && node->borrows()) copy(*node, true);
  }
  if (is_wanted) copy(main, main.borrows() || is_as_copied(state_, main));
}

// When the last connection closes, SQLite moves the log into the database and removes it, even if it only read. That
// changes bytes but no row, and must not count as a change.
void Layer::note_sidecar_removal(const LayerLock& /*lock*/, Node& directory, Name name, Node& main) {
  OpenDatabase& database = databases_.at(main.id);
  const Node* sidecar = NodeTable::child(directory, name);
  if (sidecar == nullptr || name.ends_with(kSharedMemorySuffix)) return;
  // In a view without opens, the database counts as open only if SQLite has just written the log's rows to it. An empty
  // log has none, so it is assumed to be open then.
  const bool is_open = main.is_open() || (assumed_ && sidecar->attributes().size == 0);
  if (!is_open || (sidecar->attributes().size > 0 && !is_as_copied(state_, *sidecar))) database.is_only_read = false;
  if (name.ends_with("-wal") && sidecar->attributes().size > 0) database.checkpointed = main.attributes().mtime;
}

// Call this after a file is closed. If that was the last open file of a copied database, and the program only read,
// this drops the copies.
void Layer::release_database(LayerLock& lock, Node& node) {
  if (databases_.empty() || node.is_open() || !node.is_named() || node.parent == nullptr) return;
  const Pin directory(nodes_, node.parent);
  const std::string name(databases_.contains(node.id) ? node.name : database_of(node.name).value_or(""));
  const Pin main(nodes_, NodeTable::child(*directory, Name(name)));
  const auto database = main ? databases_.find(main->id) : databases_.end();
  if (database == databases_.end() || main->is_open() || main->borrows()) return;

  bool is_only_read = database->second.is_only_read &&
                      (is_as_copied(state_, *main) || database->second.checkpointed == main->attributes().mtime);
  bool has_sidecar = false;
  for (const std::string& other : sidecars_of(name)) {
    const Node* sidecar = NodeTable::child(*directory, Name(other));
    if (sidecar != nullptr && sidecar->is_open()) return;
    const Record* record = state_.child(directory->id, Name(other));
    has_sidecar |= record != nullptr || state_.claim(view_path(*directory), Name(other)) != nullptr;
    if (record == nullptr ||
        (record->is_file() && (other.ends_with(kSharedMemorySuffix) || record->attributes.size == 0)))
      continue;
    is_only_read &= sidecar != nullptr && is_as_copied(state_, *sidecar);
  }
  databases_.erase(database);
  try {
    if (is_only_read && directory->directory->source() == view_path(*directory) &&
        has_same_attributes(state_, workspace_, *main)) {
      give_up_name(lock, *directory, Name(name));
      for (const std::string& other : sidecars_of(name)) give_up_name(lock, *directory, Name(other));
    } else if (!has_sidecar && main->record()->owns(kHeld)) {
      Record record = staging_.draft(lock, *main);
      record.own &= ~kHeld;
      staging_.save(lock, *main, std::move(record));
    }
  } catch (const Error& error) {
    log::warn(error.what());  // The disk may be full. The copies then stay, and are consistent.
  }
}

// True if this name may be the workspace's sidecar of a database of which the view has its own version. Such a
// *foreign* sidecar must be hidden.
bool Layer::may_be_foreign_sidecar(const LayerLock& /*lock*/, const Node& directory, Name name) const {
  const auto stem = directory.has_entries() && directory.directory->source() ? database_of(name) : std::nullopt;
  const Record* main = stem ? state_.child(directory.id, Name(*stem)) : nullptr;
  return main != nullptr && main->is_file() &&
         (!main->borrows() || main->origin->path != join(*directory.directory->source(), *stem));
}

bool Layer::is_foreign_sidecar(LayerLock& lock, const Node& directory, Name name) {
  if (!may_be_foreign_sidecar(lock, directory, name)) return false;
  const std::string database = join(*directory.directory->source(), database_of(name).value_or(""));
  return freshness_.read_workspace(lock, [&] { return is_database(workspace_, database); });
}

// `rm app.db*` in the view cannot name the sidecars that the view hides, and they would show once the database has
// gone. So they are deleted with it.
void Layer::claim_hidden_sidecars(LayerLock& lock, Node& directory, const std::string& database) {
  const std::string source = *directory.directory->source();
  for (const std::string& name : sidecars_of(database)) {
    const auto version = freshness_.read_workspace(lock, [&] { return workspace_.stat_in(source, Name(name)); });
    if (!version || resolve(lock, directory, Name(name)) || state_.claim(source, Name(name)) != nullptr) continue;
    Transaction steps{Claim{join(source, name), {*version}}};
    tree_.commit(lock, steps);
  }
}

// Drops the file or the deletion that is staged at a name, so that the workspace's entry shows again. The directory
// must not have been moved.
void Layer::give_up_name(const LayerLock& lock, Node& directory, Name name) {
  const std::string path = join(view_path(directory), name);
  const Record* record = staged_child(state_, directory, name);
  Transaction steps;
  Blob unused;  // If the record has a node, the blob is freed with that instead.
  if (record != nullptr) {
    steps.emplace_back(Unlink{directory.id, std::string(name)});
    Record remaining = *record;
    if (--remaining.attributes.links > 0) {
      steps.emplace_back(Put{std::move(remaining)});
    } else {
      steps.emplace_back(Drop{record->id});
      if (nodes_.find(record->id) == nullptr) unused = record->blob;
    }
  }
  if (state_.claim(path) != nullptr) steps.emplace_back(Release{path});
  if (!steps.empty()) {
    bases_.forget_opened(lock, steps);
    tree_.commit(lock, steps);
  }
  tree_.discard_blob(lock, unused);
  if (Node* node = NodeTable::child(directory, name)) NodeTable::mark_superseded(*node);
  freshness_.withdraw_name(lock, directory, name);
}

}  // namespace stage::layer
