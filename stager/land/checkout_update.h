#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/changes/merge.h"
#include "stager/land/checked_out_files.h"

namespace stage::stager {

struct PathConflict {
  std::string path;
  std::string reason;  // the rest of a sentence that starts with the path; escaped for a terminal
};

// Drafts the changes that take the user's index and work tree from one commit to another, as a fast-forward does. If
// the user has edited a file that changes, the two are merged, and the user's edit stays uncommitted.
class CheckoutUpdate {
 public:
  struct Outcome {
    size_t files = 0;
    std::vector<PathConflict> conflicts;  // if there are any, the drafts must not be used
    std::vector<std::string> merged;
    std::vector<std::string> with_markers;
    std::vector<std::string> notes;  // escaped for a terminal
    // These two become the Plan's fields of the same names.
    std::optional<Digest> index_listing;
    std::vector<Place> kept_edits;
  };
  // A test of whether the new commit's version of a file was made from the user's uncommitted one.
  using HasUsersEdit = std::function<bool(const PathChange& change)>;

  // This object must outlive the drafts, which read their files from its scratch directories.
  CheckoutUpdate(StagedCheckout& checkout, const Shipment& shipment, OnConflict on_conflict, DraftSet& drafts);

  Outcome run(const RefValue& from, const std::string& to, const HasUsersEdit& has_users_edit);

 private:
  IndexEntries read_users_index();
  void plan_index(const std::vector<PathChange>& changes);
  void draft_index();

  bool holds(const std::string& path, uint32_t mode, const std::string& id, const CheckedOutFiles& files);
  Source source_of(const std::string& path);
  void update(const PathChange& change, const HasUsersEdit& has_users_edit);
  void note_submodule(const PathChange& change);
  bool merge(const PathChange& change, bool has_edit);
  void take(const PathChange& change);
  bool stage_wins(const std::string& path, std::string reason);

  StagedCheckout& checkout_;
  const UsersRepository& users_;
  const Shipment& shipment_;
  const OnConflict on_conflict_;
  DraftSet& drafts_;
  TemporaryDirectory scratch_;
  const Place index_place_;
  const std::string index_file_;
  const Git git_;
  IndexEntries index_edits_;
  std::set<std::string> only_in_index_;  // paths at which the work tree is left alone
  std::optional<CheckedOutFiles> old_files_;
  std::optional<CheckedOutFiles> new_files_;
  Outcome outcome_;
};

}  // namespace stage::stager
