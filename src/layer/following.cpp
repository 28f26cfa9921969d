// Bringing staged entries to normal form (see state/normal_form.h) while the view is mounted, so that whatever is no
// change of the stage's follows the workspace. An entry is checked when it is first looked up, when the workspace
// changes at its name, and soon after a change in the view that may have taken an earlier one back.

#include "base/log.h"
#include "data/workspace_lower.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "state/expansion.h"
#include "state/normal_form.h"

namespace stage::layer {
namespace {

// Lets normalize_entry() run under the lock without waiting for the disk: the entry's own path is examined beforehand,
// and a digest that it asks for is taken before it runs again. Only what is about to change is read under the lock.
class ReadAhead : public WorkspaceLower {
 public:
  ReadAhead(const Workspace& workspace, const DataStore& data, std::string path)
      : WorkspaceLower(workspace, data), path_(std::move(path)) {}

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
    // For a directory that the workspace has lost, it goes through all the files in it.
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

bool is_being_written(const Node* node) {
  return node != nullptr && (node->changing || (node->file && node->file->writers > 0));
}

}  // namespace

// A quicker and coarser may_follow_workspace(), for the paths that make new files.
bool Layer::could_follow(const Lock& /*lock*/, const Node& directory, Name name, const Record& record) const {
  if (record.borrows()) return true;
  const auto& source = directory.directory->source;
  // A directory that the stage has made in the place of one that it has moved may hold files that equal their bases.
  if (!source) return !state_.all_claims().empty() && state_.claim(view_path(directory), name) != nullptr;
  if (record.is_directory()) return true;
  const Base* base = state_.claim(*source, name);
  return base != nullptr && (base->version.attributes.size == record.attributes.size ||
                             (record.origin && record.origin->version.attributes.links > 1));
}

void Layer::recheck_soon(const Lock& lock, Node& directory, Name name) {
  const Record* record = directory.has_entries() ? state_.child(directory.id, name) : nullptr;
  if (record == nullptr || !could_follow(lock, directory, name, *record)) return;
  if (rechecks_.emplace(&directory, name).second) ++directory.references;
  poller_.poke();
}

void Layer::recheck_soon(const Lock& lock, const Node& node) {
  if (node.named && node.parent != nullptr && !(node.file && node.file->writers > 0))
    recheck_soon(lock, *node.parent, Name(node.name));
}

// For a workspace directory that a moved one has stopped borrowing from: another at its name may now take that up.
void Layer::recheck_origin_soon(const Lock& lock, std::string_view path) {
  Node* directory = &root();
  for (const Name name : components_of(parent_of(path))) {
    directory = NodeTable::child(*directory, name);
    if (directory == nullptr || !directory->directory) return;
  }
  recheck_soon(lock, *directory, name_of(path));
}

// For a directory that the stage made where no watch would report that the user has made it too. A program that works
// inside it never looks its name up. False for any other directory.
bool Layer::recheck_if_unwatched(const Lock& lock, const Node& directory) {
  const Node* top = &directory;
  if (top->directory->source) return false;
  while (top->named && top->parent != nullptr && !top->parent->directory->source) top = top->parent;
  if (!top->named || top->parent == nullptr || top->parent->directory->is_tracked()) return false;
  recheck_soon(lock, *top);
  return true;
}

void Layer::recheck_queued(Lock& lock) {
  // One check may queue others, such as those of a directory's children. Should that never end, the poller goes on.
  constexpr int kMostRounds = 32;
  if (!put_off_.empty() && companion_->busy_since() != put_off_for_) {
    rechecks_.merge(put_off_);
    for (const auto& [node, name] : std::exchange(put_off_, {})) --node->references;  // These were queued twice.
  }
  for (int round = 0; round < kMostRounds && !rechecks_.empty(); ++round) {
    for (const auto& [node, name] : std::exchange(rechecks_, {})) {
      const Pin directory(*this, node);
      --node->references;
      try {
        watch(lock, *directory);
        follow_workspace(lock, *directory, Name(name));
      } catch (const std::exception& error) {
        log::warn(error.what());
      }
      // The kernel may have been told to keep the name for good, when it could not follow or a watch reported on it.
      if (!directory->directory->is_tracked()) listener_.name_changed(*directory, Name(name));
    }
  }
}

// `git rebase --autostash` writes a file back as it was, and takes it to be so until it ends. Were the user's edit to
// show there meanwhile, the rebase would stop halfway. True if the entry is to be checked after that command.
bool Layer::put_off_for_command(const Lock& lock, Node& directory, Name name, const Record& record) {
  if (!companion_ || record.is_directory() || record.borrows() || is_followed(lock, directory)) return false;
  const auto began = companion_->busy_since();
  if (!began || record.attributes.ctime < *began) return false;
  if (put_off_.empty()) put_off_for_ = began;
  if (put_off_.emplace(&directory, name).second) ++directory.references;
  poller_.poke();
  return true;
}

// mv d e; mkdir d; cp e/x d/x. The new file has the workspace's d/x for its base, as it has if a checkpoint has
// expanded the moved directory in between.
void Layer::claim_moved_file(Lock& lock, const std::string& path) {
  const auto moved_above = [&]() -> const Record* {
    for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
      if (const Record* borrower = state_.borrower_of(above)) return has_moved(state_, *borrower) ? borrower : nullptr;
    }
    return nullptr;
  };
  if (state_.claim(path) != nullptr || moved_above() == nullptr) return;
  try {
    poller_.poke();
    const Record* moved = unlocked(lock, [&] { return workspace_.stat(path); }) ? moved_above() : nullptr;
    if (moved == nullptr) return;
    Transaction steps = expand_way_to(state_, *moved, path, WorkspaceLower(workspace_, data_));
    if (!steps.empty()) commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES) log::warn(error.what());
  }
}

// True if it changed the state.
bool Layer::follow_workspace(Lock& lock, Node& directory, Name name) {
  const Record* record = directory.has_entries() ? state_.child(directory.id, name) : nullptr;
  if (record == nullptr || !could_follow(lock, directory, name, *record)) return false;
  const std::string path = join(view_path(directory), name);
  if (state_.find(path) != record || !may_follow_workspace(state_, path, *record)) return false;
  const auto must_wait = [&, id = record->id] {
    const Node* node = nodes_.find(id);
    if (!is_being_written(node)) return false;
    recheck_soon(lock, *node);  // Or, if it is open for writing, when it is closed.
    return true;
  };
  if (must_wait()) return false;
  if (put_off_for_command(lock, directory, name, *record)) return false;

  const Record before = *record;
  const auto source = directory.directory->source;
  const uint32_t generation = directory.generation;
  const uint32_t edits = outside_edits_;
  const Space::Hold hold = space_.hold();
  ReadAhead lower(workspace_, data_, source ? join(*source, name) : path);
  Transaction steps;
  poller_.poke();
  do {
    unlocked(lock, [&] { lower.read(); });
    record = state_.find(path);
    if (must_wait()) return false;
    // Each file that is made in a directory changes its record, but nothing that was read ahead.
    const bool is_same = record != nullptr && record == state_.child(directory.id, name) && edits == outside_edits_ &&
                         (record->is_directory() ? record->id == before.id : *record == before);
    if (!is_same || generation != directory.generation) recheck_soon(lock, directory, name);
    if (!is_same) return false;
    steps = normalize_entry(state_, path, lower);
  } while (lower.has_missed());
  return !steps.empty() && commit_following(lock, directory, name, steps);
}

// Commits the steps for one entry, and brings just the nodes that they concern in line. False if one is being written.
bool Layer::commit_following(Lock& lock, Node& directory, Name name, Transaction& steps) {
  struct Changed {
    Pin node;  // may be null
    std::optional<Record> before;
  };
  std::vector<Changed> changed;
  std::vector<std::pair<Pin, std::string>> dropped_names;
  const auto note_name = [&](Node& parent, Name child) {
    if (Node* node = NodeTable::child(parent, child)) notice(lock, notice_of(parent, child, *node));
  };
  for (const Step& step : steps) {
    if (const auto* unlink = std::get_if<Unlink>(&step)) {
      if (Node* parent = nodes_.find(unlink->directory)) dropped_names.emplace_back(Pin(*this, parent), unlink->name);
    }
    const auto* put = std::get_if<Put>(&step);
    const auto* drop = std::get_if<Drop>(&step);
    if (put == nullptr && drop == nullptr) continue;
    const NodeId id = put != nullptr ? put->record.id : drop->id;
    if (is_being_written(nodes_.find(id))) return false;
    const Record* record = state_.record(id);
    changed.push_back({Pin(*this, nodes_.find(id)), record != nullptr ? std::optional(*record) : std::nullopt});
  }
  for (const auto& [parent, child] : dropped_names) note_name(*parent, Name(child));
  note_name(directory, name);
  const NodeId id = state_.child(directory.id, name)->id;
  commit(lock, steps);

  for (const auto& [parent, child] : dropped_names) withdraw_name(lock, *parent, Name(child));
  Node* merged = nullptr;
  for (const auto& [node, before] : changed) {
    if (adjust_node(lock, node.get(), before) && node->id == id) merged = node.get();
  }
  directory.directory->extra_subdirectories.reset();
  invalidate(lock, directory, true);
  // What went may have been all that kept a directory that the workspace has lost.
  if (!dropped_names.empty()) recheck_soon(lock, directory);
  if (merged != nullptr) notice_workspace_names(lock, *merged);
  return true;
}

// For a record that such steps have put or dropped, and its node if it has one. True if that is a directory which now
// shows another workspace directory.
bool Layer::adjust_node(const Lock& lock, Node* node, const std::optional<Record>& before) {
  const Record* record = before ? state_.record(before->id) : nullptr;
  const bool has_lost_blob = before && !before->borrows() && (record == nullptr || record->blob != before->blob);
  const bool has_lost_origin = before && before->borrows() && (record == nullptr || record->origin != before->origin);
  if (has_lost_origin && before->is_directory()) recheck_origin_soon(lock, before->origin->path);
  // Where opens are not seen, an idle handle may as well be a writer's, so only a file that was replaced is parted.
  const bool is_replaced = record != nullptr && before && version_of(*record).identity != version_of(*before).identity;
  if (node != nullptr && has_lost_blob && (node->file || (assumed_ && is_replaced)) && !node->is_orphan()) {
    // Whoever is reading the file keeps it, as if the user had put another in its place.
    orphan(lock, *node, *before);
    while (node->named) withdraw_name(lock, *node->parent, Name(std::string(node->name)));
  }
  if (node != nullptr && node->is_orphan()) {
    node->superseded = true;
    return false;  // It frees its blob when it goes.
  }
  if (has_lost_blob) discard_blob(lock, *before);
  if (node == nullptr) return false;

  if (node->record != nullptr) node->version.identity = version_of(*node->record).identity;
  keep_descriptor(lock, *node, nullptr);
  if (assumed_) assumed_->drop_anchor(lock, *node);
  invalidate(lock, *node, true);
  if (!node->directory || !update_source(lock, *node)) return false;
  invalidate_tree(lock, *node);
  return true;
}

// For a name that no longer leads to its node.
void Layer::withdraw_name(const Lock& lock, Node& directory, Name name) {
  const Pin pin(*this, &directory);
  listener_.name_changed(directory, name);
  nodes_.detach(directory, name);
  invalidate(lock, directory, true);
}

}  // namespace stage::layer
