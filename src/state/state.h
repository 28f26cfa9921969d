#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/path.h"
#include "state/transaction.h"

namespace stage::layer {

class Pages;

// Everything that a stage holds over one volume at one moment. It is plain data, and touches no file itself.
//
// The view of a directory is its entries, and, if it borrows, those children of its origin that are neither claimed
// nor shadowed by an entry. check_invariants() tests the shape that follows, and normal_form.h says which of the states
// that show a view is the one to keep.
//  - Every directory above an entry has a record and an entry, up to kRootId. One that is merely on the way borrows
//    from the workspace directory of the same path, and makes no claim. Without a record the root borrows from "".
//  - A workspace entry that the stage changed, replaced, moved or deleted is claimed, by its workspace path. So is
//    each entry that was deleted from under a deleted directory. A claim with nothing in its place is a deletion.
//  - A record with several workspace links also answers for its unclaimed names, and may have no entry at all.
//  - A directory that borrows from another path than its own has moved. No two borrow from the same path.
class State {
 public:
  using Entries = StringMap<NodeId>;
  using Claims = StringMap<Base>;

  void apply(Step step);
  void apply(Transaction transaction);
  // The same, but leaves the vector empty and ready for reuse.
  void consume(Transaction& transaction);

  // The entries of these directories, with so many records at any depth, are on `pages`. Any call reads those that it
  // needs, so a caller cannot tell; but two threads may then not even read at once, in this State or its copies.
  void read_later(std::shared_ptr<Pages> pages, std::unordered_set<NodeId> directories, size_t records);

  // Each returns null for none. A pointer lasts until its own key is cleared.
  const Record* record(NodeId id) const;
  const Entries* entries(NodeId directory) const;
  const Record* child(NodeId directory, Name name) const;
  // Follows entries from the root.
  const Record* find(std::string_view view_path) const;
  // The directory that shows the unclaimed children of a workspace directory.
  const Record* borrower_of(std::string_view workspace_directory) const;
  const Claims* claims_in(std::string_view workspace_directory) const;
  const Base* claim(std::string_view workspace_path) const;
  const Base* claim(std::string_view workspace_directory, Name name) const;

  const std::unordered_map<NodeId, Record>& records() const;
  const std::unordered_map<NodeId, Entries>& all_entries() const;
  // By workspace directory, then by name.
  const StringMap<Claims>& all_claims() const { return claims_; }
  // Oldest first.
  const std::vector<Mark>& marks() const { return marks_; }

  // These read no page.
  size_t count_records() const { return records_.size() + unread_records_; }
  // all_entries(), perhaps without some directories that hold only what the stage made, each under its only name.
  const std::unordered_map<NodeId, Entries>& entries_read() const { return entries_; }
  // The directories that borrow, by origin.
  const StringMap<NodeId>& borrowers() const { return borrowers_; }
  const std::unordered_set<NodeId>& growing_files() const { return growing_; }
  // The records that came from a workspace file with several names.
  const std::unordered_set<NodeId>& workspace_links() const { return workspace_links_; }

  // The pinned base that stands in for the workspace in all of the above; 0 in a live stage.
  uint32_t base() const { return base_; }
  // The id that the next mark gets. Never 0.
  uint32_t epoch() const { return epoch_; }
  bool is_frozen(const Blob& blob) const { return blob.epoch != epoch_; }
  // For a node without an origin; those after it are free too.
  NodeId next_id() const { return next_id_; }
  static bool is_new_id(NodeId id) { return id >= kFirstNewId && id < 2 * kFirstNewId; }

  struct Match {
    NodeId id;
    const Record* record;  // the staged hard link that answers for it, if any
  };
  // The id under which the view shows an unclaimed workspace entry.
  Match match(const Version& version) const;
  // The record of a hard link that came from this workspace inode, however many names the inode has now.
  const Record* record_of_link(const Identity& identity) const;
  // The claim at the path that a record came from, unless that is now another file's.
  const Base* claim_of_origin(const Record& record) const;

  // True for a node in its own place that holds nothing of the stage's but times: it exists only while its origin does.
  bool is_hollow(const Record& staged, std::string_view workspace_path) const;

 private:
  static constexpr NodeId kFirstNewId = NodeId{1} << 48;

  void read_page(NodeId directory) const;
  void read_way_to(NodeId node) const;
  void read_all_pages() const;
  void forget_borrower(const Record& leaving);
  void set(Put&& step);
  void set(Drop&& step);
  void set(Link&& step);
  void set(Unlink&& step);
  void set(Claim&& step);
  void set(Release&& step);
  void set(AddMark&& step);
  void set(RemoveMark&& step);
  void set(Advance&& step);
  void set(SetBase&& step) { base_ = step.id; }

  mutable std::unordered_map<NodeId, Record> records_;
  mutable std::unordered_map<NodeId, Entries> entries_;
  std::shared_ptr<Pages> pages_;
  mutable std::unordered_set<NodeId>
      unread_;  // directories whose page is still to be read, though their parent's is not
  mutable size_t unread_records_ = 0;
  NodeId first_id_off_pages_ = 0;
  std::unordered_set<NodeId> growing_;
  std::unordered_set<NodeId> workspace_links_;
  StringMap<Claims> claims_;
  StringMap<NodeId> borrowers_;  // the directories of records_ that borrow, by origin
  std::vector<Mark> marks_;
  uint32_t base_ = 0;
  uint32_t epoch_ = 1;
  NodeId next_id_ = kFirstNewId;
};

// Visits each entry with its path in the view, a directory before what it holds.
void for_each_entry(const State& state,
                    const std::function<void(const std::string& path, const Record& record)>& visit);
// Leaves out the labels that the host gives each new file by itself.
bool same_xattrs(Xattrs one, Xattrs other);
// A record that changes nothing about a workspace entry. A symlink's target is left to the caller.
Record borrowing_record(NodeId id, std::string workspace_path, const Version& version);

// What the view shows for a record whose origin is now as `live`.
Attributes merge_attributes(const Record& record, const Attributes& live);

// The steps that give `from` the records, entries and claims of `to`. Marks and the base stay.
Transaction difference(const State& from, const State& to);

}  // namespace stage::layer
