#pragma once

#include <sys/statvfs.h>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/ticker.h"
#include "layer/bases.h"
#include "layer/companion.h"
#include "layer/file_contents.h"
#include "layer/freshness.h"
#include "layer/layer_lock.h"
#include "layer/node_table.h"
#include "layer/notices.h"
#include "layer/open_files.h"
#include "layer/recheck_queue.h"
#include "layer/requests.h"
#include "layer/staged_tree.h"
#include "layer/staging.h"

namespace stage::layer {

class AssumedOpens;
class Lower;
class WorkAhead;

// The upper layer over one volume, as a file system: this is what a FUSE adapter calls. Thread-safe. An operation that
// a file system would refuse throws Errno, and a fault of the host throws Error with a cause. Either way the operation
// has changed nothing.
//
// Layer has the rules of the operations, such as when a rename is allowed. The data belongs to the objects at the end
// of the class, which docs/architecture.md lists. One lock guards them all (see LayerLock). It is dropped while the
// workspace or a data file is read or written, so that a slow disk holds up no other request.
class Layer {
 public:
  // The caller holds Stage::try_lock_journals.
  Layer(const store::Stage& stage, store::Volume volume, Quota* quota, CacheListener& listener);
  ~Layer();

  // The layer's life, and its background work: layer.cpp.

  // Ends all background work and makes everything durable. No request may follow.
  void close();
  // Starts the protections that only a mounted layer needs: see Workspace::follow_root and OriginGuard.
  void watch_root_path();
  // Makes everything durable, and makes the standby copies that are due.
  void sync_all();
  void compact() { space_.compact(); }
  // The marks from this id on, and State::epoch(). These two answer even during a Pause.
  std::vector<Mark> marks_from(uint32_t id);
  uint32_t epoch();

  // Lookups: lookup.cpp.

  Node& root() const { return nodes_.root(); }
  // If a node is found, the caller gets a reference to it, and gives that back with forget().
  Found lookup(Node& directory, Name name);
  // Takes one more reference.
  void hold(Node& node);
  void forget(Node& node, uint64_t references);
  // See known_paths() in node_table.h.
  std::vector<std::string> known_paths(const Node& node);
  // Has the listener expire a name. The listener may be called only under the lock, so the adapter goes through here.
  void expire_name(const Node& directory, Name name);

  // Listings: listing.cpp.

  // True if the listing that the kernel has cached, if any, is still right.
  bool open_directory(Node& directory);
  void close_directory(Node& directory);
  // Up to `count` names that follow the cookie `after`; 0 is the start. Some of them may no longer exist.
  Listing list(Node& directory, uint64_t after, size_t count);
  // All names, without opening the directory.
  std::vector<std::string> names_in(Node& directory);

  // Changing names: names.cpp.

  Found make(Node& directory, Name name, const NewNode& request);
  Found link(Node& node, Node& directory, Name name, std::span<const std::string> former_paths);
  void unlink(Node& directory, Name name);
  void remove_directory(Node& directory, Name name);
  void rename(const RenameEnd& from, const RenameEnd& to, RenameMode mode);

  // Attributes: attributes.cpp.

  Stat stat(Node& node);
  Stat change_attributes(Node& node, const AttributeChange& change);
  std::string read_link(Node& node);
  struct statvfs file_system_status();
  Xattrs xattrs(Node& node);
  void set_xattr(Node& node, std::string_view name, std::string_view value, int flags, bool drop_setgid);
  void remove_xattr(Node& node, std::string_view name);

  // Regular files: file_requests.cpp.

  Opened open(Node& node, const OpenRequest& request);
  void close_file(Node& node, const Opened& opened);
  Reading read(Node& node);
  uint64_t seek(Node& node, uint64_t offset, int whence);
  void write(Node& node, std::string_view bytes, const WriteRequest& request);
  void allocate(Node& node, int mode, uint64_t offset, uint64_t length, bool drops_set_id);
  void sync();
  // Call this after ENOSPC. True if it freed some space, so that trying again may work.
  bool reclaim_space() noexcept;
  // Has the listener drop the pages of each file that is open for writing, which makes the kernel write back what was
  // changed through mmap. False if there is no such file.
  bool request_dirty_pages();
  // Adds a Put for each open orphan. No journal has their records, and yet gc must keep their data.
  void add_nameless_files(Transaction& records);

  // Optional parts. Each is set up before the first request.

  // For a view whose kernel sends no open and no release.
  AssumedOpens& assume_opens();
  // For a view whose kernel caches names and pages.
  WorkAhead& work_ahead();
  void accompany(const store::Stage& stage, store::Volume volume, const MakeCompanion& make);
  // Null if the layer has none.
  Companion* companion() const { return companion_.get(); }

  // Telling programs that watch the view of changes that did not come through it: announcements.cpp.

  // See NoticeQueue::start.
  void collect_notices(std::function<void()> wake);
  size_t count_notices();
  // Turns the oldest notice into events. There are none if the name turns out to show what it did before.
  Announcement take_announcement();
  // Answers a lookup of `name` with a node that may no longer have that name, and takes a reference for the kernel.
  // The announcer needs this to raise IN_DELETE. Throws ESTALE if it would disturb a directory that is in use.
  Stat recall(Node& directory, Name name, Node& node);

  // Lets a verb edit the layer (see control::Editor). Requests wait for as long as a Pause lives.
  class Pause;

 private:
  friend class AssumedOpens;
  friend class Holder;
  friend class Passage;
  friend class WorkAhead;
  class PathNodes;
  class Reconciliation;
  class ViewBeforeEdit;

  // layer.cpp
  void retire(Node& node);
  bool poll();
  bool keep_house();

  // lookup.cpp
  Pin resolve(LayerLock& lock, Node& directory, Name name);
  std::optional<Node*> resolve_staged(LayerLock& lock, Node& directory, Name name, const Record& record,
                                      bool may_follow);
  bool catch_up_entry(LayerLock& lock, Node& directory, Name name, const Record& record,
                      const std::optional<Version>& live);
  std::optional<Node*> resolve_in_workspace(LayerLock& lock, Node& directory, Name name, bool may_follow);
  Node& node_for(const LayerLock& lock, const Record& record);
  Node& node_for(const LayerLock& lock, const Node& directory, const Version& version);
  void place(const LayerLock& lock, Node& directory, Name name, Node& node);
  Found found(const LayerLock& lock, Node& node);
  Stat stat_of(const LayerLock& lock, Node& node);

  // listing.cpp
  void keep_listing(const LayerLock& lock, Node& directory, std::vector<DirectoryEntry> lower);

  // names.cpp
  void remove(Node& directory, Name name, bool is_directory);
  void commit_rename(const LayerLock& lock, const RenameEnd& from, const RenameEnd& to, Node& mover, Node* other,
                     bool exchange);
  void require_free(LayerLock& lock, Node& directory, Name name);
  void require_visible(const LayerLock& lock, const Node& directory, Name name) const;
  void require_movable(const LayerLock& lock, const Node& directory, const Node& node) const;
  void prepare_removal(LayerLock& lock, const Node& directory, Node& node);
  void drop_name(const LayerLock& lock, Node& directory, Name name, const Node& node, Transaction& steps);
  std::optional<std::string> drop_link(const LayerLock& lock, Node& directory, Name name, Node& node, Time now,
                                       Transaction& steps);
  void note_name_added(const LayerLock& lock, Node& directory, Name name, Node& node);
  void note_name_removed(const LayerLock& lock, Node& directory, Name name, Node& node);
  void complete_replaced_base(LayerLock& lock, const Node& directory, Name name);

  // attributes.cpp
  void drop_privileges(const LayerLock& lock, Node& node, bool set_id_bits);

  // file_requests.cpp
  void uncount_opener(const LayerLock& lock, Node& node, const Opened& opened);
  void prepare_reading(LayerLock& lock, Node& node, const OpenRequest& request, Opened& opened);

  // workspace_events.cpp
  void on_events(std::span<const DirectoryWatcher::Event> events);
  void on_event(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event);
  void recheck_links(const LayerLock& lock, const Node& file);
  void follow_root(const LayerLock& lock);

  // following.cpp
  void recheck_queued(LayerLock& lock);
  bool postpone_for_command(const LayerLock& lock, Node& directory, Name name, Time changed);
  bool postpone_removal(const LayerLock& lock, Node& directory, Name name, const Transaction& steps);
  bool follow_workspace(LayerLock& lock, Node& directory, Name name);
  void claim_moved_file(LayerLock& lock, const std::string& path);
  bool commit_following(LayerLock& lock, Node& directory, Name name, Transaction& steps);
  bool adjust_node(const LayerLock& lock, Node* node, const std::optional<Record>& before);

  // base_switch.cpp
  struct BaseSwitch;
  BaseSwitch prepare_base_switch(const LayerLock& lock, const Transaction& steps);
  void finish_base_switch(const LayerLock& lock, BaseSwitch& planned);

  // announcements.cpp
  void notice_event(const LayerLock& lock, Node& directory, const DirectoryWatcher::Event& event);
  void notice_workspace_names(LayerLock& lock, Node& directory);
  void add_removal(const LayerLock& lock, const Notice& notice, Announcement& announcement);

  // companion.cpp
  bool is_followed(const LayerLock& lock, const Node& directory) const;
  bool is_masked(std::string_view directory, Name name) const;
  void tell_companion_of_open(LayerLock& lock, Node& node, bool writes);
  void tell_companion_of_change(LayerLock& lock, ComingChange::Kind kind, const Node& directory, Name name);
  void tell_companion_of_rename(LayerLock& lock, const RenameEnd& from, const RenameEnd& to);
  void tell_companion_of_event(const LayerLock& lock, const Node& directory, Name name);

  // databases.cpp
  enum class NameUse { written, moved, removed };
  struct OpenDatabase {
    bool is_only_read = false;
    // Its mtime after SQLite moved a copied log, to which nothing had been added, into it.
    std::optional<Time> checkpointed;
  };
  void take_database(LayerLock& lock, Node& directory, Name name, NameUse use);
  bool holds_database(LayerLock& lock, Node& node);
  void copy_database(LayerLock& lock, Node& directory, Node& main, const std::vector<std::string>& sidecars,
                     bool is_wanted);
  void note_sidecar_removal(const LayerLock& lock, Node& directory, Name name, Node& main);
  void release_database(LayerLock& lock, Node& node);
  bool may_be_foreign_sidecar(const LayerLock& lock, const Node& directory, Name name) const;
  bool is_foreign_sidecar(LayerLock& lock, const Node& directory, Name name);
  void claim_hidden_sidecars(LayerLock& lock, Node& directory, const std::string& database);
  void give_up_name(const LayerLock& lock, Node& directory, Name name);

  // Each of these is immutable or guards itself.
  CacheListener& listener_;
  const store::Volume volume_;
  Workspace workspace_;
  const DataStore data_;
  Area area_;
  // These are set before the first request. The pointers may be null.
  std::unique_ptr<Companion> companion_;
  std::string followed_name_;
  std::unique_ptr<AssumedOpens> assumed_;
  std::shared_ptr<WorkAhead> ahead_;

  // The threads of these two start at the first poke, and ~Layer() stops them before any member goes.
  Ticker poller_;
  Ticker housekeeper_;
  uint32_t housekeeping_round_ = 0;  // only the housekeeper uses it

  LayerMutex mutex_;                                    // guards the rest
  std::unordered_map<NodeId, OpenDatabase> databases_;  // the open databases that have been copied
  std::set<std::string, std::less<>> masked_;           // see Holder::mask

  // Each of these is built on those above it.
  NodeTable nodes_;
  StagedTree tree_;
  const State& state_;  // the tree's
  Space& space_;        // the tree's
  OpenFiles files_;
  RecheckQueue rechecks_;
  NoticeQueue notices_;
  Freshness freshness_;
  Staging staging_;
  Bases bases_;
  FileContents contents_;
};

class Layer::Pause {
 public:
  // Waits for the writes that are under way. Afterwards each record describes its file exactly, and the state is
  // expanded (see state/expansion.h).
  // A hook may make a checkpoint at any moment, also halfway through the user's `git clean`, so a pause for a
  // checkpoint lets recent deletions wait. A verb that plans must have them all decided.
  explicit Pause(Layer& layer, RecentDeletions deletions = RecentDeletions::count);
  ~Pause();
  Pause(const Pause&) = delete;

  const State& state() const { return layer_.state_; }
  // Commits the steps, brings the nodes in line, and tells the listener what the kernel must forget. `moved_paths` are
  // as in control::Edit.
  void commit(Transaction steps, std::span<const std::string> moved_paths = {});

 private:
  void stop_view(LayerLock& lock);
  void expand(LayerLock& lock, const Lower& lower);

  Layer& layer_;
  const Time began_;
};

}  // namespace stage::layer
