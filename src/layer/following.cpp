// Bringing staged entries to normal form (see state/normal_form.h) while the view is mounted, so that whatever is not a
// change of the stage's follows the workspace. An entry is checked when it is first looked up, when the workspace
// changes at its name, and soon after a change in the view that may have undone an earlier one.

#include <algorithm>
#include <cstdlib>

#include "base/log.h"
#include "layer/layer_internals.h"
#include "layer/server_lower.h"
#include "state/expansion.h"
#include "state/normal_form.h"

namespace stage::layer {
namespace {

// Lets normalize_entry() run under the lock without waiting for the disk. The entry's own path is examined beforehand.
// If normalize_entry() asks for a digest, it is told that there is none; the digest is then computed without the lock,
// and normalize_entry() is run again. Only an entry that is really about to change makes it read under the lock.
class ReadAhead : public ServerLower {
 public:
  ReadAhead(const Workspace& workspace, const DataStore& data, std::string path)
      : ServerLower(workspace, data), path_(std::move(path)) {}

  bool has_missed() const { return wanted_ && wanted_ != digested_; }
  // Runs without the lock.
  void read() {
    if (has_missed()) digest_ = WorkspaceLower::digest(*(digested_ = wanted_));
    try {
      version_.emplace(WorkspaceLower::stat(path_));
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
      version_.reset();  // normalize_entry() meets the refusal itself.
    }
  }

  std::optional<Version> stat(std::string_view path) const override {
    return path == path_ && version_ ? *version_ : WorkspaceLower::stat(path);
  }
  std::optional<Digest> digest(const Blob& blob) const override {
    if (blob == digested_) return digest_;
    // A second digest is needed only for the files of a directory that the user has deleted. Those are computed at
    // once.
    if (digested_) return WorkspaceLower::digest(blob);
    if (!wanted_) wanted_ = blob;
    return std::nullopt;
  }

 private:
  const std::string path_;
  std::optional<std::optional<Version>> version_;
  mutable std::optional<Blob> wanted_;
  std::optional<Blob> digested_;
  std::optional<Digest> digest_;
};

}  // namespace

void Layer::recheck_queued(LayerLock& lock) {
  // A check may queue further ones, such as those of a directory's children. The rounds are limited, and the poller
  // does what is left.
  constexpr int kMostRounds = 32;
  if (rechecks_.has_postponed(lock)) {
    // The companion reads /proc for this. If its answer is out of date by now, a name is merely postponed again.
    const std::optional<Time> running = lock.unlocked([&] { return companion_->busy_since(); });
    rechecks_.resume_postponed(lock, running);
  }
  for (int round = 0; round < kMostRounds; ++round) {
    const auto names = rechecks_.take(lock);
    if (names.empty()) return;
    for (const auto& [directory, name] : names) {
      try {
        freshness_.watch(lock, *directory);
        follow_workspace(lock, *directory, Name(name));
      } catch (const std::exception& error) {
        log::warn(error.what());
      }
      // The kernel may have cached the name without a time limit, at a time when it was watched or could not follow the
      // workspace. Neither holds now.
      if (!directory->directory->is_tracked()) listener_.name_changed(*directory, Name(name));
    }
  }
}

// Holds an entry back until the running git command has ended, if that began before the view `changed` the entry. True
// if it has to wait.
bool Layer::postpone_for_command(const LayerLock& lock, Node& directory, Name name, Time changed) {
  const auto began = companion_ ? companion_->busy_since() : std::nullopt;
  if (!began || changed < *began) return false;
  rechecks_.postpone(lock, directory, name, *began);
  return true;
}

// The user has run `rm -r d`, and only the agent's d/x keeps d in the view. Git, editors and compilers replace d/x by
// deleting it and making it again, which would fail if the empty d followed the workspace in between. So steps that
// drop a directory wait until the view has left it alone for a moment. True if they have to wait.
bool Layer::postpone_removal(const LayerLock& lock, Node& directory, Name name, const Transaction& steps) {
  constexpr int64_t kStillMs = 300;
  std::optional<Time> changed;
  for (const Step& step : steps) {
    const auto* drop = std::get_if<Drop>(&step);
    const Node* node = drop != nullptr ? nodes_.find(drop->id) : nullptr;
    if (node != nullptr && node->directory && node->record() != nullptr)
      changed = std::max(changed.value_or(Time()), node->record()->attributes.ctime);
  }
  if (!changed) return false;
  if (std::abs(Time::now().unix_ms() - changed->unix_ms()) >= kStillMs)
    return postpone_for_command(lock, directory, name, *changed);
  rechecks_.add_for_next_round(lock, directory, name);
  return true;
}

// After `mv d e; mkdir d; cp e/x d/x`, this claims the workspace's d/x, so that it is the base of the new file. A
// checkpoint in between would have made that claim too, and a checkpoint must not change the outcome.
void Layer::claim_moved_file(LayerLock& lock, const std::string& path) {
  const auto moved_above = [&]() -> const Record* {
    for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
      if (const Record* borrower = state_.borrower_of(above)) return has_moved(state_, *borrower) ? borrower : nullptr;
    }
    return nullptr;
  };
  if (state_.claim(path) != nullptr || moved_above() == nullptr) return;
  try {
    const Record* moved =
        freshness_.read_workspace(lock, [&] { return workspace_.stat(path); }) ? moved_above() : nullptr;
    if (moved == nullptr) return;
    Transaction steps = expand_way_to(state_, *moved, path, WorkspaceLower(workspace_, data_));
    if (!steps.empty()) tree_.commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES) log::warn(error.what());
  }
}

// Brings the entry at a name to normal form. True if that changed the state.
bool Layer::follow_workspace(LayerLock& lock, Node& directory, Name name) {
  const Record* record = staged_child(state_, directory, name);
  if (record == nullptr || !rechecks_.could_follow(lock, directory, name, *record)) return false;
  const std::string path = join(view_path(directory), name);
  if (state_.find(path) != record || !may_follow_workspace(state_, path, *record)) return false;
  const auto must_wait = [&, id = record->id] {
    const Node* node = nodes_.find(id);
    if (node == nullptr || !node->is_being_written()) return false;
    rechecks_.add(lock, *node);  // If it is open for writing, it is queued when it is closed instead.
    return true;
  };
  if (must_wait()) return false;
  // `git rebase --autostash` writes a file back as it was, and relies on that until it ends. If the file followed the
  // workspace meanwhile and showed an edit of the user's, the rebase would stop halfway.
  const bool is_written_file = !record->is_directory() && !record->borrows() && !is_followed(lock, directory);
  if (is_written_file && postpone_for_command(lock, directory, name, record->attributes.ctime)) return false;

  const Record before = *record;
  const auto source = directory.directory->source();
  const auto is_unchanged = Freshness::unchanged(directory);
  const uint32_t edits = freshness_.outside_edits(lock);
  const Space::Hold hold = space_.hold();
  ReadAhead lower(workspace_, data_, source ? join(*source, name) : path);
  Transaction steps;
  const auto read_ahead = [&] { lower.read(); };
  const auto has_same_record = [&] {
    const Record* now = state_.find(path);
    // Each file that is made in a directory changes that directory's record, but nothing that was read ahead.
    return now != nullptr && now == state_.child(directory.id, name) && edits == freshness_.outside_edits(lock) &&
           (now->is_directory() ? now->id == before.id : *now == before);
  };
  do {
    const bool is_same = freshness_.read_workspace(lock, read_ahead, has_same_record);
    if (must_wait()) return false;
    if (!is_same || !is_unchanged()) rechecks_.add(lock, directory, name);
    if (!is_same) return false;
    steps = normalize_entry(state_, path, lower);
  } while (lower.has_missed());
  if (lower.is_undecided()) rechecks_.add_for_next_round(lock, directory, name);
  if (steps.empty() || postpone_removal(lock, directory, name, steps)) return false;
  return commit_following(lock, directory, name, steps);
}

// Commits the steps for one entry, and updates just the nodes that they concern. False, with nothing changed, if one of
// those is being written.
bool Layer::commit_following(LayerLock& lock, Node& directory, Name name, Transaction& steps) {
  struct Changed {
    Pin node;  // may be null
    std::optional<Record> before;
  };
  std::vector<Changed> changed;
  std::vector<std::pair<Pin, std::string>> dropped_names;
  const auto note_name = [&](Node& parent, Name child) {
    if (Node* node = NodeTable::child(parent, child)) notices_.add(lock, notice_of(parent, child, *node));
  };
  for (const Step& step : steps) {
    if (const auto* unlink = std::get_if<Unlink>(&step)) {
      if (Node* parent = nodes_.find(unlink->directory)) dropped_names.emplace_back(Pin(nodes_, parent), unlink->name);
    }
    const auto* put = std::get_if<Put>(&step);
    const auto* drop = std::get_if<Drop>(&step);
    if (put == nullptr && drop == nullptr) continue;
    const NodeId id = put != nullptr ? put->record.id : drop->id;
    if (const Node* node = nodes_.find(id); node != nullptr && node->is_being_written()) return false;
    const Record* record = state_.record(id);
    changed.push_back({Pin(nodes_, nodes_.find(id)), record != nullptr ? std::optional(*record) : std::nullopt});
  }
  for (const auto& [parent, child] : dropped_names) note_name(*parent, Name(child));
  note_name(directory, name);
  const NodeId id = state_.child(directory.id, name)->id;
  tree_.commit(lock, steps);

  for (const auto& [parent, child] : dropped_names) freshness_.withdraw_name(lock, *parent, Name(child));
  Node* merged = nullptr;
  for (const auto& [node, before] : changed) {
    if (adjust_node(lock, node.get(), before) && node->id == id) merged = node.get();
  }
  directory.directory->extra_subdirectories.reset();
  freshness_.invalidate(lock, directory, true);
  // The dropped entry may have been all that kept a directory which the user has deleted.
  if (!dropped_names.empty()) rechecks_.add(lock, directory);
  if (merged != nullptr) notice_workspace_names(lock, *merged);
  return true;
}

// Updates the node, if there is one, of a record that those steps have put or dropped. True if it is a directory that
// now shows another workspace directory.
bool Layer::adjust_node(const LayerLock& lock, Node* node, const std::optional<Record>& before) {
  const Record* record = before ? state_.record(before->id) : nullptr;
  const bool has_lost_blob = before && !before->borrows() && (record == nullptr || record->blob != before->blob);
  const bool has_lost_origin = before && before->borrows() && (record == nullptr || record->origin != before->origin);
  if (has_lost_origin && before->is_directory()) rechecks_.add_path(lock, before->origin->path);
  // In a view without opens, any file may be open, even for writing. To cut each one off from its name could lose
  // writes, so that is done only if the workspace has another inode there.
  const bool is_replaced = record != nullptr && before && version_of(*record).identity != version_of(*before).identity;
  if (node != nullptr && has_lost_blob && (node->is_open() || (assumed_ && is_replaced)) && !node->is_orphan()) {
    // Whoever is reading the file keeps the staged bytes, as if the user had renamed another file over it.
    tree_.orphan(lock, *node, *before);
    while (node->is_named()) freshness_.withdraw_name(lock, *node->parent, Name(std::string(node->name)));
  }
  if (node != nullptr && node->is_orphan()) {
    NodeTable::mark_superseded(*node);
    return false;  // An orphan's blob is freed when its node is deleted.
  }
  if (has_lost_blob) tree_.discard_blob(lock, before->blob);
  if (node == nullptr) return false;

  if (node->record() != nullptr) node->version.identity = version_of(*node->record()).identity;
  files_.keep_descriptor(lock, *node, nullptr);
  files_.drop_anchor(lock, *node);
  freshness_.invalidate(lock, *node, true);
  if (!node->directory || !freshness_.update_source(lock, *node)) return false;
  freshness_.invalidate_tree(lock, *node);
  return true;
}

}  // namespace stage::layer
