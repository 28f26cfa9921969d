#pragma once

#include <sys/statvfs.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/ticker.h"
#include "journal/journal.h"
#include "layer/companion.h"
#include "layer/directory_watcher.h"
#include "layer/node_table.h"
#include "layer/notices.h"
#include "layer/opened_versions.h"
#include "layer/requests.h"
#include "layer/space.h"
#include "layer/standbys.h"
#include "state/invariants.h"

namespace stage::layer {

class AssumedOpens;
class WorkAhead;

// The upper layer over one volume, as a file system: what a FUSE adapter calls. Thread-safe. A refusal is an Errno; a
// fault of the host is an Error with a cause. Either way the operation has changed nothing.
//
// One lock guards the nodes and the state. It is dropped for each read of the workspace and each read, write, copy or
// sync of a data file, so that nothing slow holds up another request. A function that takes the Lock by non-const
// reference may drop it for a while.
class Layer {
 public:
  // The caller holds Stage::try_lock_journals.
  Layer(const store::Stage& stage, store::Volume volume, Quota* quota, CacheListener& listener);
  ~Layer();
  // Ends all background work and makes everything durable. No request may follow.
  void close();

  // lookup.cpp. A Found with a node holds a reference, until forget.
  Node& root() const { return nodes_.root(); }
  Found lookup(Node& directory, Name name);
  void hold(Node& node);
  void forget(Node& node, uint64_t references);
  std::vector<std::string> known_paths(const Node& node);

  // listing.cpp
  // True if a listing that the kernel holds is still right.
  bool open_directory(Node& directory);
  void close_directory(Node& directory);
  // Up to `count` names after a cookie; 0 is the start. A name keeps its cookie whatever else changes, and may be gone.
  Listing list(Node& directory, uint64_t after, size_t count);
  // All of them, without opening the directory.
  std::vector<std::string> names_in(Node& directory);

  // names.cpp
  Found make(Node& directory, Name name, const NewNode& request);
  Found link(Node& node, Node& directory, Name name, std::span<const std::string> former_paths);
  void unlink(Node& directory, Name name);
  void remove_directory(Node& directory, Name name);
  void rename(const RenameEnd& from, const RenameEnd& to, RenameMode mode);

  // attributes.cpp
  Stat stat(Node& node);
  Stat change_attributes(Node& node, const AttributeChange& change);
  std::string read_link(Node& node);
  struct statvfs file_system_status();
  Xattrs xattrs(Node& node);
  void set_xattr(Node& node, std::string_view name, std::string_view value, int flags, bool drop_setgid);
  void remove_xattr(Node& node, std::string_view name);

  // open_files.cpp
  Opened open(Node& node, const OpenRequest& request);
  void close_file(Node& node, const Opened& opened);
  Reading read(Node& node);
  uint64_t seek(Node& node, uint64_t offset, int whence);
  void sync();

  // For a view whose kernel sends no open and no release. Before the first request.
  AssumedOpens& assume_opens();

  // work_ahead.cpp. For a view whose kernel caches. Before the first request.
  WorkAhead& work_ahead();

  // writes.cpp
  void write(Node& node, std::string_view bytes, const WriteRequest& request);
  void allocate(Node& node, int mode, uint64_t offset, uint64_t length, bool drops_set_id);
  // After ENOSPC: true if it freed something, so that trying again may work.
  bool reclaim_space() noexcept;

  // layer.cpp. For a layer that is mounted: see Workspace::follow_root and OriginGuard.
  void watch_root_path();

  // notices.cpp: what programs that watch the view must hear of changes that did not come through it.
  // `wake` is called, under the lock, when there is something new. Without one nothing is collected.
  void collect_notices(std::function<void()> wake);
  size_t count_notices();
  // For the oldest notice. It has no events if the name turns out to show what it did.
  Announcement take_announcement();
  // Answers a lookup with a node that the name may have lost, and holds a reference for the kernel. ESTALE if that
  // would disturb a directory that is in use.
  Stat recall(Node& directory, Name name, Node& node);

  // outside_edits.cpp: see control::Editor.
  // Requests wait for as long as a Pause lives.
  class Pause;
  // Has the listener drop the pages of each file that is open for writing, which makes the kernel write mapped ones.
  // False if there is none.
  bool request_dirty_pages();
  // Adds a Put for each file that is open but has lost its last name. No journal has these, yet they need their data.
  void add_nameless_files(Transaction& records);
  // The listener is called under the lock, so the adapter goes through here too.
  void expire_name(const Node& directory, Name name);
  // Also makes the standby copies that are due.
  void sync_all();
  // It does not wait for a pause.
  std::vector<Mark> marks_from(uint32_t id);
  uint32_t epoch();
  void compact() { space_.compact(); }

  // companion.cpp. Before the first request.
  void accompany(const store::Stage& stage, store::Volume volume, const MakeCompanion& make);
  // Null if it has none.
  Companion* companion() const { return companion_.get(); }

 private:
  friend class AssumedOpens;
  friend class Holder;
  friend class Passage;
  friend class WorkAhead;
  using Lock = std::unique_lock<std::mutex>;
  class Pin;
  class Changing;

  // layer.cpp
  Lock enter();
  void reenter(Lock& lock);
  template <typename Work>
  auto unlocked(Lock& lock, Work work);
  void retire(Node& node);
  void take_over_from_last_writer(const Lock& lock);
  bool keep_house();

  // lookup.cpp
  Pin resolve(Lock& lock, Node& directory, Name name);
  std::optional<Node*> resolve_staged(Lock& lock, Node& directory, Name name, const Record& record, bool may_follow);
  bool catch_up_entry(Lock& lock, Node& directory, Name name, const Record& record, const std::optional<Version>& live);
  std::optional<Node*> resolve_in_workspace(Lock& lock, Node& directory, Name name, bool may_follow);
  void take_back_number(const Lock& lock, NodeId number);
  Node& node_for(const Lock& lock, const Record& record);
  Node& node_for(const Lock& lock, const Node& directory, const Version& version);
  void place(const Lock& lock, Node& directory, Name name, Node& node);
  Found found(const Lock& lock, Node& node);
  Stat stat_of(const Lock& lock, Node& node);

  // listing.cpp
  void keep_listing(const Lock& lock, Node& directory, std::vector<DirectoryEntry> lower);

  // live.cpp
  void watch(Lock& lock, Node& directory);
  void unwatch(const Lock& lock, Node& directory);
  bool update_source(const Lock& lock, Node& directory);
  void refresh(Lock& lock, Node& node);
  void learn(const Lock& lock, Node& node, const Version& live);
  void on_events(std::span<const DirectoryWatcher::Event> events);
  void on_event(const Lock& lock, Node& directory, const DirectoryWatcher::Event& event);
  void look_for_new_links(Lock& lock, const std::vector<std::string>& paths);
  void invalidate(const Lock& lock, Node& node, bool content);
  void invalidate_name(const Lock& lock, Node& directory, Name name);
  void invalidate_tree(const Lock& lock, Node& directory);
  bool poll_unwatched();

  // replaced_root.cpp
  void follow_root(const Lock& lock);
  void take_over_directory(const Lock& lock, const std::string& path, const Version& live);

  // base_switch.cpp
  struct BaseSwitch;
  BaseSwitch prepare_base_switch(const Lock& lock, const Transaction& steps);
  void finish_base_switch(const Lock& lock, BaseSwitch& planned);

  // following.cpp
  bool could_follow(const Lock& lock, const Node& directory, Name name, const Record& record) const;
  void recheck_soon(const Lock& lock, Node& directory, Name name);
  void recheck_soon(const Lock& lock, const Node& node);
  void recheck_origin_soon(const Lock& lock, std::string_view path);
  bool recheck_if_unwatched(const Lock& lock, const Node& directory);
  void recheck_queued(Lock& lock);
  bool put_off_for_command(const Lock& lock, Node& directory, Name name, const Record& record);
  bool follow_workspace(Lock& lock, Node& directory, Name name);
  void claim_moved_file(Lock& lock, const std::string& path);
  bool commit_following(Lock& lock, Node& directory, Name name, Transaction& steps);
  bool adjust_node(const Lock& lock, Node* node, const std::optional<Record>& before);
  void withdraw_name(const Lock& lock, Node& directory, Name name);

  // hard_links.cpp
  bool read_through(Lock& lock, const Record& record, const std::string& path);
  bool read_through_another_name(Lock& lock, Node& node, const std::optional<Version>& live);
  void save_links(const Lock& lock, Record record, const Version& live);

  // notices.cpp
  class ViewBeforeEdit;
  void notice(const Lock& lock, Notice notice);
  void notice_event(const Lock& lock, Node& directory, const DirectoryWatcher::Event& event);
  void notice_known_names(const Lock& lock, Node& directory);
  void notice_workspace_names(Lock& lock, Node& directory);
  void add_removal(const Lock& lock, const Notice& notice, Announcement& announcement);

  // staging.cpp
  Record draft(const Lock& lock, Node& node);
  Record draft_with_xattrs(Lock& lock, Node& node);
  void stage_directory(const Lock& lock, Node& directory);
  void touch_directory(const Lock& lock, Node& directory, Time now, Transaction& steps);
  void save(const Lock& lock, Node& node, Record record, Transaction steps = {});
  void commit(const Lock& lock, Transaction& steps);
  void bind(const Lock& lock, Node& node, const Record& record);
  void orphan(const Lock& lock, Node& node, Record record);
  void discard_blob(const Lock& lock, const Record& record);

  // names.cpp
  void remove(Node& directory, Name name, bool is_directory);
  void commit_rename(const Lock& lock, const RenameEnd& from, const RenameEnd& to, Node& mover, Node* other,
                     bool exchange);
  void require_free(Lock& lock, Node& directory, Name name);
  void require_visible(const Lock& lock, const Node& directory, Name name) const;
  void require_movable(const Lock& lock, const Node& directory, const Node& node) const;
  void prepare_removal(Lock& lock, const Node& directory, Node& node);
  void drop_name(const Lock& lock, Node& directory, Name name, const Node& node, Transaction& steps);
  std::optional<std::string> drop_link(const Lock& lock, Node& directory, Name name, Node& node, Time now,
                                       Transaction& steps);
  void entered(const Lock& lock, Node& directory, Name name, Node& node);
  void left(const Lock& lock, Node& directory, Name name, Node& node);

  // bases.cpp
  Base describe(std::string_view bytes, const Version& version, bool keep_text);
  void complete_base(Lock& lock, const std::string& path, bool keep_text);
  void complete_base_soon(Lock& lock, std::string path);
  void complete_replaced_base(Lock& lock, const Node& directory, Name name);
  void forget_bytes_if_gone(Lock& lock, const std::string& path);
  bool complete_queued_bases(int64_t deadline);

  // attributes.cpp
  Xattrs xattrs(Lock& lock, Node& node);
  void drop_privileges(const Lock& lock, Node& node, bool set_id_bits);

  // open_files.cpp
  struct Source;
  void count_opener(const Lock& lock, Node& node, const OpenRequest& request, Opened& opened);
  void uncount_opener(const Lock& lock, Node& node, const Opened& opened);
  void prepare_reading(Lock& lock, Node& node, const OpenRequest& request, Opened& opened);
  void note_opened(const Lock& lock, Node& node, const Version& version, const std::optional<Digest>& digest);
  bool may_be_open(const Node& node) const { return node.file || (assumed_ && node.is_file()); }
  Source source_of(Lock& lock, Node& node, bool look);
  void keep_descriptor(const Lock& lock, Node& node, SharedFd fd);
  std::shared_ptr<LargeFile> open_large_file(Lock& lock, Node& node);
  void keep_large_file(const Lock& lock, Node& node, std::shared_ptr<LargeFile> file);
  void seal(const Lock& lock, Node& node);

  // writes.cpp
  template <typename Work>
  void change_file(Lock& lock, Node& node, const std::shared_ptr<LargeFile>& file, uint64_t growth, Work work);
  void note_version(const Lock& lock, Node& node, const LargeFile& file);
  uint64_t place_of(const Lock& lock, Node& node, const WriteRequest& request, uint64_t size);
  bool write_packed(Lock& lock, Node& node, std::string_view bytes, const WriteRequest& request);
  bool append_packed(const Lock& lock, Node& node, std::string_view bytes);
  void resize(Lock& lock, Node& node, uint64_t size);

  // copy_up.cpp
  struct Replacement;
  bool replace_content(Lock& lock, Node& node, bool needs_bytes,
                       const std::function<Replacement(const Content&)>& make);
  bool continue_file(Lock& lock, Node& node, LargeFile& file);
  std::shared_ptr<LargeFile> own_file(Lock& lock, Node& node, uint64_t keep);

  // companion.cpp
  bool is_followed(const Lock& lock, const Node& directory) const;
  bool is_masked(std::string_view directory, Name name) const;
  void tell_companion_of_open(Lock& lock, Node& node, bool writes);
  void tell_companion_of_change(Lock& lock, ComingChange::Kind kind, const Node& directory, Name name);
  void tell_companion_of_rename(Lock& lock, const RenameEnd& from, const RenameEnd& to);
  void tell_companion_of_event(const Lock& lock, const Node& directory, Name name);

  // databases.cpp
  enum class NameUse { written, moved, removed };
  struct OpenDatabase {
    bool is_only_read = false;
    std::optional<Time> checkpointed;  // its mtime when a log that nothing had written to was removed
  };
  void take_database(Lock& lock, Node& directory, Name name, NameUse use);
  bool holds_database(Lock& lock, Node& node);
  void copy_database(Lock& lock, Node& directory, Node& main, const std::vector<std::string>& sidecars, bool is_wanted);
  void note_sidecar_removal(const Lock& lock, Node& directory, Name name, Node& main);
  void release_database(Lock& lock, Node& node);
  bool may_be_foreign_sidecar(const Lock& lock, const Node& directory, Name name) const;
  bool is_foreign_sidecar(Lock& lock, const Node& directory, Name name);
  void claim_hidden_sidecars(Lock& lock, Node& directory, const std::string& database);
  void give_up_name(const Lock& lock, Node& directory, Name name);

  // outside_edits.cpp
  class Reconciliation;

  // Each of these is immutable or guards itself.
  CacheListener& listener_;
  const store::Volume volume_;
  Workspace workspace_;
  const DataStore data_;
  Area area_;
  const size_t descriptor_budget_;
  std::unique_ptr<Companion> companion_;  // set before the first request, as is the name that it follows
  std::string followed_name_;
  std::unique_ptr<AssumedOpens> assumed_;  // these two may be null, and are set before the first request too
  std::shared_ptr<WorkAhead> ahead_;

  std::mutex mutex_;
  std::condition_variable changed_;  // a pause, a write or a node's `changing` or `filling` has ended
  State state_;                      // guarded by mutex_
  Journal journal_;                  // guards itself; appended to under mutex_, to keep its order the state's
  Space space_;                      // guards itself
  Standbys standbys_;                // guards itself

  // All guarded by mutex_.
  NodeTable nodes_;
  OpenedVersions opened_;
  Notices notices_;
  std::set<std::pair<Node*, std::string>> rechecks_;  // see recheck_soon; each holds a reference to its directory
  std::set<std::pair<Node*, std::string>> put_off_;   // the same, until the companion's busy_since() is another
  std::optional<Time> put_off_for_;                   // than this
  StringMap<Node*> outdated_directories_;             // see follow_root; by workspace path, each with a reference
  InvariantChecker invariants_;
  std::unordered_multimap<int, Node*> watched_;
  std::unordered_set<Node*> open_files_;
  std::unordered_map<NodeId, OpenDatabase> databases_;  // the open ones that have been copied
  std::deque<std::string> incomplete_bases_;
  std::set<std::string, std::less<>> masked_;  // see Holder::mask
  size_t kept_descriptors_ = 0;
  uint32_t writes_in_flight_ = 0;
  uint32_t bases_completed_lately_ = 0;
  uint32_t second_looks_lately_ = 0;

  uint32_t outside_edits_ = 0;
  uint32_t unsaved_ids_ = 0;  // given out since the last commit
  bool may_need_expansion_ = true;
  bool paused_ = false;
  bool modified_ = false;
  bool has_unsynced_mark_ = false;

  uint32_t housekeeping_round_ = 0;  // only the housekeeper uses it

  // Their threads use all of the above.
  Ticker poller_;
  Ticker housekeeper_;
  DirectoryWatcher watcher_;
};

class Layer::Pause {
 public:
  // Waits for the writes under way. Then each record is exact, and no directory has moved.
  explicit Pause(Layer& layer);
  ~Pause();
  Pause(const Pause&) = delete;

  const State& state() const { return layer_.state_; }
  // Records the steps and brings the nodes in line, telling the listener what the kernel must forget.
  // `moved_paths` are as in control::Edit.
  void commit(Transaction steps, std::span<const std::string> moved_paths = {});

 private:
  Layer& layer_;
  const Time began_;
};

}  // namespace stage::layer
