// Changes that come from a verb rather than through the view: marks, apply, discard, restore and undo.

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.h"
#include "data/workspace_lower.h"
#include "layer/assumed_opens.h"
#include "layer/layer_internals.h"
#include "layer/snapshot.h"
#include "layer/view_before_edit.h"
#include "state/expansion.h"
#include "state/expansion_in_parts.h"

namespace stage::layer {
namespace {

// While moved directories are expanded, the view waits about this long at a time, and then goes on for a moment.
constexpr int64_t kLongestHoldNs = 10'000'000;
constexpr auto kBreather = std::chrono::milliseconds(1);

// No file gets an earlier time from now on.
Time file_system_time() {
  timespec now{};
  check(clock_gettime(CLOCK_REALTIME_COARSE, &now), "read the clock");
  return Time::from(now);
}

}  // namespace

// Brings the nodes in line with a state that has changed under them. Names lead the way: a node whose file has left
// the view takes on what its name now means, so that handles and working directories carry on across an apply.
class Layer::Reconciliation {
 public:
  Reconciliation(Layer& layer, Lock& lock, Time paused_at) : layer_(layer), lock_(lock), paused_at_(paused_at) {}

  // `base` is set if the steps name another.
  void commit(Transaction& steps, const std::shared_ptr<const PinnedBase>& base = nullptr) {
    for (const Step& step : steps) note(step);
    if (!steps.empty()) layer_.commit(lock_, steps);
    if (base) layer_.workspace_.use_base(base);
    ++layer_.outside_edits_;
    layer_.workspace_.forget_directories();

    Node& root = layer_.root();
    if (root.is_orphan()) become_untouched(root, kRootId, root.version);
    if (const Record* record = layer_.state_.record(kRootId)) become_staged(root, *record);
    for (const Pin& node : changed_) {
      // A checkpoint may still name its data.
      if (node->is_orphan()) node->extras->orphan->blob.epoch = 0;
    }
    visit_from(root);
    for (const auto& [node, id] : set_aside_) follow_identity(*node, id);
    for (size_t index = 0; index < changed_.size(); ++index) {
      Node& node = *changed_[index];
      // A directory that has moved is not reached by its old name, but keeps what it knew of its children.
      if (node.directory && !node.is_orphan()) visit_from(node);
      // A record also answers for names in directories that the stage has not touched, to which no staged name leads.
      if (!node.named || !was_linked_.contains(&node)) continue;
      std::vector<Node*> directories{node.parent};
      for (const auto& [directory, name] : node.make_extras().other_names) directories.push_back(directory);
      for (Node* directory : directories) changed_.emplace_back(layer_, directory);
      for (Node* directory : directories) visit_from(*directory);
    }
    for (const Pin& node : changed_) forget_about(*node);
    // Not only once the owner is looked up, or a walk could meet the number twice.
    for (const auto& [number, path] : released_) {
      if (layer_.nodes_.borrower_of(number) != nullptr && is_back(number)) layer_.take_back_number(lock_, number);
    }
    for (const NodeId id : put_) layer_.take_back_number(lock_, id);
  }

 private:
  void note(const Step& step) {
    if (const auto* release = std::get_if<Release>(&step)) {
      if (const Base* base = layer_.state_.claim(release->path))
        released_[base->version.identity.inode] = release->path;
    }
    const auto* put = std::get_if<Put>(&step);
    const auto* drop = std::get_if<Drop>(&step);
    if (put == nullptr && drop == nullptr) return;
    if (put != nullptr) put_.push_back(put->record.id);
    Node* node = layer_.nodes_.find(put != nullptr ? put->record.id : drop->id);
    if (node == nullptr) return;
    changed_.emplace_back(layer_, node);
    was_staged_.insert(node);
    // Its name has the first claim to it, for the sake of the open files below.
    if (put != nullptr && node->directory && node->record == nullptr && node->parent != nullptr) {
      layer_.nodes_.unindex(*node);
      set_aside_.emplace_back(node, put->record.id);
    }
    if (node->record != nullptr && node->record->origin && node->record->origin->version.attributes.links > 1 &&
        !node->directory) {
      was_linked_.insert(node);
    }
  }

  // A directory that no name has led to goes where its record is.
  void follow_identity(Node& directory, NodeId id) {
    const Record* record = layer_.state_.record(id);
    if (followed_.contains(&directory) || record == nullptr || layer_.nodes_.find(id) != nullptr) return;
    if (record->is_directory() && record->origin && record->origin->version.identity == directory.version.identity) {
      become_staged(directory, *record);
    }
  }

  void visit_from(Node& top) {
    for (pending_.emplace_back(&top, false); !pending_.empty();) {
      const auto [directory, all] = pending_.back();
      pending_.pop_back();
      if (visited_.insert(directory).second) visit(*directory, all);
    }
  }

  void visit(Node& directory, bool all) {
    all = layer_.update_source(lock_, directory) || all;
    directory.directory->extra_subdirectories.reset();
    layer_.invalidate(lock_, directory, true);
    const std::vector<std::pair<std::string, Node*>> children(directory.directory->children.begin(),
                                                              directory.directory->children.end());
    for (const auto& [name, node] : children) {
      if (node != nullptr && follow(directory, Name(name), *node, all)) {
        if (!node->borrows() || node->directory) layer_.recheck_soon(lock_, directory, Name(name));
        if (directory.directory->is_tracked()) continue;
        // What the kernel was told to keep for good, no watch reports on any more.
        layer_.listener_.name_changed(directory, Name(name));
        layer_.invalidate(lock_, *node, false);
        continue;
      }
      if (node != nullptr) changed_.emplace_back(layer_, node);
      layer_.listener_.name_changed(directory, Name(name));
      layer_.nodes_.detach(directory, Name(name));
    }
  }

  // False if the name no longer leads to the node.
  bool follow(Node& directory, Name name, Node& node, bool all) {
    const State& state = layer_.state_;
    const auto& source = directory.directory->source;
    const Record* record = state.child(directory.id, name);
    const bool shows_workspace = record == nullptr && source && state.claim(*source, name) == nullptr;
    if (record == nullptr && !shows_workspace) return false;
    if (shows_workspace && node.record == nullptr && !all && !was_staged_.contains(&node)) return true;

    std::optional<Version> version;
    NodeId id = record != nullptr ? record->id : 0;
    if (shows_workspace) {
      version = layer_.workspace_.stat(join(*source, name));
      if (!version) return false;
      const State::Match match = state.match(*version);
      id = match.id;
      record = match.record;
    }
    if (record == nullptr || node.record != record) {
      const Version next = record != nullptr ? version_of(*record) : *version;
      if (!can_become(node, id, next)) return false;
      // What was applied is the same file to whoever holds it; what replaces a discarded one is not.
      const bool is_same = node.directory ? !is_another(node, next) : is_copy(node, next);
      layer_.nodes_.show_as(node, is_same && can_keep_number(node) ? node.inode : id, id);
      if (record != nullptr) {
        become_staged(node, *record);
      } else {
        become_untouched(node, id, next);
      }
      changed_.emplace_back(layer_, &node);
    }
    if (node.directory) pending_.emplace_back(&node, all);
    return true;
  }

  // True if the workspace inode with this number shows in the view again.
  bool is_back(uint64_t number) const {
    const auto released = released_.find(number);
    const auto live = released != released_.end() ? layer_.workspace_.stat(released->second) : std::nullopt;
    return live && live->identity.inode == number;
  }

  bool can_keep_number(const Node& node) const {
    if (is_back(node.inode)) return false;
    const Node* owner = layer_.nodes_.find(node.inode);
    return layer_.state_.record(node.inode) == nullptr && (owner == nullptr || owner == &node || !owner->named);
  }

  // An apply gives its copies a new time.
  bool is_copy(const Node& node, const Version& next) const {
    const Time mtime = next.attributes.mtime;
    return next.attributes.size == node.attributes().size && (mtime == node.attributes().mtime || mtime >= paused_at_);
  }

  // True if the workspace still has the file that the node came from, and `next` is not that one.
  bool is_another(const Node& node, const Version& next) const {
    if (node.record == nullptr || !node.record->origin) return false;
    const Origin& origin = *node.record->origin;
    const auto live = origin.version.identity == next.identity ? std::nullopt : layer_.workspace_.stat(origin.path);
    return live && live->identity == origin.version.identity;
  }

  // The record of a hard link can outlast an apply of its names, for the sake of one whose deletion is still staged.
  bool has_entry(NodeId id) {
    if (named_.empty()) {
      named_.insert(kRootId);
      for (const auto& [directory, entries] : layer_.state_.entries_read()) {
        for (const auto& [name, node] : entries) named_.insert(node);
      }
    }
    return named_.contains(id);
  }

  bool can_become(const Node& node, NodeId id, const Version& next) {
    const bool is_free =
        node.record == nullptr || node.is_orphan() || (layer_.may_be_open(node) && !has_entry(node.id));
    if (!is_free || !same_type(node.attributes(), next.attributes)) return false;
    const Node* rival = layer_.nodes_.find(id);
    if (rival != nullptr && rival != &node) {
      const bool is_that_file =
          rival->version.identity == next.identity && (rival->named || layer_.may_be_open(*rival));
      if (rival->record != nullptr || is_that_file) return false;
    }
    // A directory goes with its name even so, for the sake of the open files under it.
    // For a file that borrows, size and time do not tell a copy from a twin; that the verb has just put it there
    // does.
    const bool is_applied = is_copy(node, next) && (!node.borrows() || next.attributes.ctime >= paused_at_);
    if (!node.directory && !is_applied && is_another(node, next)) return false;
    // One that took on what another of its names means stays with that.
    return followed_.insert(&node).second || node.id == id;
  }

  void become_staged(Node& node, const Record& record) {
    if (node.record == &record) return;
    adopt(node, record.id);
    node.version = version_of(record);
    layer_.bind(lock_, node, record);
  }

  void become_untouched(Node& node, NodeId id, const Version& version) {
    adopt(node, id);
    node.version = version;
    node.fresh = false;
  }

  void adopt(Node& node, NodeId id) {
    node.record = nullptr;
    if (node.extras) node.extras->orphan.reset();
    node.removed = false;
    if (layer_.assumed_) layer_.assumed_->drop_anchor(lock_, node);
    layer_.nodes_.index(node, id);
    layer_.take_back_number(lock_, id);
  }

  void forget_about(Node& node) {
    node.was_resized = true;
    // A file that has left the view keeps what it had.
    if (node.file && !node.is_orphan() && (node.named || node.record != nullptr)) {
      layer_.keep_descriptor(lock_, node, nullptr);
      node.file->size_surprised = true;
    }
    if (node.directory && node.record != nullptr && layer_.update_source(lock_, node))
      layer_.invalidate_tree(lock_, node);
    layer_.invalidate(lock_, node, true);
  }

  Layer& layer_;
  Lock& lock_;
  const Time paused_at_;
  std::vector<Pin> changed_;
  std::vector<NodeId> put_;
  std::unordered_set<const Node*> was_staged_;
  std::unordered_set<const Node*> was_linked_;
  std::vector<std::pair<Node*, NodeId>> set_aside_;     // untouched directories that get a record
  std::unordered_map<uint64_t, std::string> released_;  // claimed paths, by inode number
  std::unordered_set<NodeId> named_;                    // filled when first needed
  std::unordered_set<const Node*> followed_;
  std::unordered_set<const Node*> visited_;
  // Directories to visit, and whether even their untouched children may have changed.
  std::vector<std::pair<Node*, bool>> pending_;
};

Layer::Pause::Pause(Layer& layer) : layer_(layer), began_(file_system_time()) {
  Lock lock = layer.enter();
  // To find the names of a hard link may take a walk of the workspace, for which the view need not wait.
  const WorkspaceLower lower(layer.workspace_, layer.data_);
  const auto links = layer.may_need_expansion_ ? links_to_find(layer.state_, lower) : std::vector<Origin>();
  if (!links.empty()) layer.unlocked(lock, [&] { lower.find_names(links); });
  const auto reconcile = [&](Transaction steps) {
    if (!steps.empty()) Reconciliation(layer, lock, began_).commit(steps);
  };
  // Returns when the view was stopped.
  const auto stop_view = [&] {
    layer.paused_ = true;
    layer.changed_.wait(lock, [&] { return layer.writes_in_flight_ == 0; });
    layer.follow_root(lock);
    for (Node* node : layer.open_files_) {
      if (node->record != nullptr && node->record->growing) layer.save(lock, *node, layer.draft(lock, *node));
    }
    Transaction steps = measure_growing_files(layer.state_, layer.data_);
    if (!steps.empty()) layer.commit(lock, steps);
    if (layer.may_need_expansion_) layer.workspace_.forget_directories();
    return monotonic_ns();
  };
  try {
    int64_t stopped = stop_view();
    if (!layer.may_need_expansion_) return;
    ExpansionInParts expansion(lower);
    while (auto part = expansion.next(layer.state_)) {
      reconcile(std::move(*part));
      if (monotonic_ns() - stopped < kLongestHoldNs) continue;
      layer.paused_ = false;
      layer.changed_.notify_all();
      layer.unlocked(lock, [] { std::this_thread::sleep_for(kBreather); });
      stopped = stop_view();
    }
    reconcile(expand_links(layer.state_, lower));
    layer.may_need_expansion_ = is_expandable(layer.state_);
  } catch (...) {
    layer.paused_ = false;
    layer.changed_.notify_all();
    throw;
  }
}

Layer::Pause::~Pause() {
  const Lock lock(layer_.mutex_);
  layer_.paused_ = false;
  layer_.changed_.notify_all();
}

void Layer::Pause::commit(Transaction steps, std::span<const std::string> moved_paths) {
  // A mark ends a frame, so that a reader can stop there.
  if (steps.size() > 1 && std::holds_alternative<AddMark>(steps.front())) {
    commit({std::move(steps.front())});
    steps.erase(steps.begin());
  }
  if (steps.empty() && moved_paths.empty()) return;
  Lock lock(layer_.mutex_);
  const auto is_about_marks = [](const Step& step) {
    return std::holds_alternative<AddMark>(step) || std::holds_alternative<RemoveMark>(step);
  };
  if (moved_paths.empty() && std::all_of(steps.begin(), steps.end(), is_about_marks)) {
    // A checkpoint soon becomes durable by itself. Another mark alone is not worth a sync when the stage is closed.
    const auto* added = std::get_if<AddMark>(&steps.front());
    const bool is_checkpoint = added != nullptr && added->mark.kind == MarkKind::checkpoint;
    if (added != nullptr && added->mark.kind != MarkKind::internal) layer_.standbys_.note_checkpoint();
    const bool modified = layer_.modified_;
    layer_.commit(lock, steps);
    layer_.modified_ = modified || is_checkpoint;
    layer_.has_unsynced_mark_ |= is_checkpoint;
    return;
  }
  layer_.opened_.forget(steps);
  for (const std::string& path : moved_paths) layer_.opened_.forget(path);
  layer_.may_need_expansion_ = true;
  ViewBeforeEdit before(layer_, lock, steps, moved_paths);
  BaseSwitch base = layer_.prepare_base_switch(lock, steps);
  Reconciliation(layer_, lock, began_).commit(steps, base.next);
  layer_.finish_base_switch(lock, base);
  before.notice_differences();
  try {
    layer_.opened_.save();  // Or a kill would bring back what was forgotten.
  } catch (const Error& error) {
    log::warn(error.what());
  }
}

bool Layer::request_dirty_pages() {
  const Lock lock = enter();
  if (assumed_) return assumed_->request_dirty_pages(lock);
  bool any = false;
  for (const Node* node : open_files_) {
    if (node->file->writers == 0) continue;
    listener_.node_changed(*node, true);
    any = true;
  }
  return any;
}

void Layer::add_nameless_files(Transaction& records) {
  const Lock lock(mutex_);
  const auto add = [&](const Node& node) {
    if (node.is_orphan() && may_be_open(node)) records.emplace_back(Put{*node.extras->orphan});
  };
  if (assumed_) return nodes_.for_each(add);
  for (const Node* node : open_files_) add(*node);
}

void Layer::expire_name(const Node& directory, Name name) {
  const Lock lock = enter();
  listener_.name_changed(directory, name);
}

}  // namespace stage::layer
