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
// A state has three maps: *records* (files, by id), *entries* (names in directories) and *claims* (workspace paths that
// the stage has taken over, each with its Base). A directory shows its entries. If it borrows from a workspace
// directory, it also shows those children of that directory which are neither claimed nor hidden by an entry.
// check_invariants() tests the rules below. Several states can show the same view; normal_form.h says which one to
// keep.
//  - Every directory above an entry has a record and an entry, up to kRootId. One that is only a parent borrows
//    from the workspace directory of the same path, and makes no claim. Without a record the root borrows from "".
//  - A workspace entry that the stage changed, replaced, moved or deleted is claimed, by its workspace path. So is
//    each entry that was deleted from under a deleted directory. A claim with nothing in its place is a deletion.
//  - A record with several workspace links also stands for its unclaimed names, and may have no entry at all.
//  - A directory that borrows from another path than its own has moved. No two borrow from the same path.
class State {
 public:
  using Entries = StringMap<NodeId>;
  using Claims = StringMap<Base>;

  void apply(Step step);
  void apply(Transaction transaction);
  // Like apply(), but leaves the vector empty, so that the caller can reuse its memory.
  void consume(Transaction& transaction);

  // Makes the state load the entries of `directories` from `pages` when they are first needed. `records` is the number
  // of records under them, at any depth. Since even a const call may then load a page, two threads must not read this
  // State, or its copies, at the same time.
  void read_later(std::shared_ptr<Pages> pages, std::unordered_set<NodeId> directories, size_t records);

  // Each of these returns null if there is no such item. A pointer stays valid until a step removes that item.
  const Record* record(NodeId id) const;
  const Entries* entries(NodeId directory) const;
  const Record* child(NodeId directory, Name name) const;
  // The record at a path of the view, found by following entries from the root.
  const Record* find(std::string_view view_path) const;
  // The directory that shows the unclaimed children of a workspace directory.
  const Record* borrower_of(std::string_view workspace_directory) const;
  const Claims* claims_in(std::string_view workspace_directory) const;
  const Base* claim(std::string_view workspace_path) const;
  const Base* claim(std::string_view workspace_directory, Name name) const;

  const std::unordered_map<NodeId, Record>& records() const;
  const std::unordered_map<NodeId, Entries>& all_entries() const;
  // All claims, by workspace directory and then by name.
  const StringMap<Claims>& all_claims() const { return claims_; }
  // The marks, oldest first.
  const std::vector<Mark>& marks() const { return marks_; }

  // The next five load no page, and so are cheap in a large stage.
  size_t count_records() const { return records_.size() + unread_records_; }
  // Like all_entries(), but without the pages that are not loaded yet. Those hold only new files with a single name, so
  // this is enough for counting hard links.
  const std::unordered_map<NodeId, Entries>& entries_read() const { return entries_; }
  // The ids of the directories that borrow, by the workspace path that they borrow from.
  const StringMap<NodeId>& borrowers() const { return borrowers_; }
  const std::unordered_set<NodeId>& growing_files() const { return growing_; }
  // The records that came from a workspace file with several names.
  const std::unordered_set<NodeId>& workspace_links() const { return workspace_links_; }

  // The pinned base that stands in for the workspace in all of the above; 0 in a live stage.
  uint32_t base() const { return base_; }
  // The id that the next mark gets. Never 0.
  uint32_t epoch() const { return epoch_; }
  bool is_frozen(const Blob& blob) const { return blob.epoch != epoch_; }
  // A free id for a new file or directory. The ids after it are free too.
  NodeId next_id() const { return next_id_; }
  static bool is_new_id(NodeId id) { return id >= kFirstNewId && id < 2 * kFirstNewId; }

  struct Match {
    NodeId id;
    const Record* record;  // the record that stands for this inode, if the stage has touched another hard link to it
  };
  // The id under which the view shows an unclaimed workspace entry.
  Match match(const Version& version) const;
  // The record that came from this workspace inode when that had several names, however many it has now.
  const Record* record_of_link(const Identity& identity) const;
  // The claim at the path that a record came from, unless that is now another file's.
  const Base* claim_of_origin(const Record& record) const;

 private:
  static constexpr NodeId kFirstNewId = NodeId{1} << 48;

  void read_page(NodeId directory) const;
  void read_pages_above(NodeId node) const;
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
  // The directories whose page is not loaded yet, though their own record is.
  mutable std::unordered_set<NodeId> unread_;
  mutable size_t unread_records_ = 0;
  NodeId first_id_off_pages_ = 0;  // no record with this id or a later one is on a page
  std::unordered_set<NodeId> growing_;
  std::unordered_set<NodeId> workspace_links_;
  StringMap<Claims> claims_;
  StringMap<NodeId> borrowers_;  // see borrowers()
  std::vector<Mark> marks_;
  uint32_t base_ = 0;
  uint32_t epoch_ = 1;
  NodeId next_id_ = kFirstNewId;
};

// Visits each entry with its path in the view. A directory is visited before its contents.
void for_each_entry(const State& state,
                    const std::function<void(const std::string& path, const Record& record)>& visit);
// Compares two sets of extended attributes, ignoring the SELinux label that the host gives each new file.
bool same_xattrs(Xattrs one, Xattrs other);
// A record that changes nothing about a workspace entry. A symlink's target is left to the caller.
Record borrowing_record(NodeId id, std::string workspace_path, const Version& version);

// The attributes that the view shows for a record whose origin now has the attributes `live`.
Attributes merge_attributes(const Record& record, const Attributes& live);

// The steps that give `from` the records, entries and claims of `to`. They change neither its marks nor its pinned
// base.
Transaction difference(const State& from, const State& to);

}  // namespace stage::layer
