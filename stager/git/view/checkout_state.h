#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/view/files.h"
#include "stager/git/view/moment.h"

namespace stage::stager {

// The files and directories that git keeps beside HEAD while a merge, rebase, cherry-pick, revert, `am` or bisection is
// under way.
constexpr std::array<std::string_view, 7> kOperationNames{
    "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "rebase-merge", "rebase-apply", "sequencer"};

// Returns the branch that a HEAD file with these bytes points to, or "" if it is detached.
std::string branch_named_by(const std::optional<std::string>& head);
// Looks a ref up in the bytes of a packed-refs file. Returns its value as a loose file would hold it, with the newline.
std::optional<std::string> packed_ref_in(const std::optional<std::string>& packed, std::string_view name);

// Tells whether the stage has changed a checkout, by more than a refresh of its index. Not thread-safe.
class CheckoutState {
 public:
  explicit CheckoutState(MountedGitFiles& files) : files_(files) {}

  // Returns the branch that `head` names, or during a rebase the one that it will return to. If that is a symbolic ref,
  // the branches that it leads to follow.
  std::vector<std::string> branches(const CheckoutPaths& checkout, const std::optional<std::string>& head) const;

  // These return a ref's value, whether it is loose or packed.
  std::optional<std::string> ref_in_view(const CheckoutPaths& checkout, const std::string& name) const;
  std::optional<std::string> ref_in_workspace(const CheckoutPaths& checkout, const std::string& name) const;

  bool is_ref_changed(const CheckoutPaths& checkout, const std::string& name) const;
  bool is_index_changed(const CheckoutPaths& checkout);
  // True if the stage has changed HEAD, its branch, the index, or the state of a merge or rebase.
  bool is_changed(const CheckoutPaths& checkout);
  // True if the user's HEAD or its branch differs from the view's.
  bool has_user_moved(const CheckoutPaths& checkout) const;
  // True if the stage has changed only the index, and the user has since committed exactly what that index holds.
  bool is_committed_by_user(const CheckoutPaths& checkout);

  struct IndexSummary {
    Digest rows;  // a digest of the entries; a refresh keeps it, and a missing index counts as empty
    std::string shared_file;
  };
  // Summarizes the view's file at `path`, which is an index or a lock file that is about to become one.
  IndexSummary summary_in_view(const CheckoutPaths& checkout, const std::string& path);
  IndexSummary summary_of(const CheckoutPaths& checkout, const Moment::File* index);

 private:
  using Read = std::function<std::optional<std::string>()>;
  IndexSummary summarize(const CheckoutPaths& checkout, const std::string& key, const Read& read);
  bool is_changed_beside_index(const CheckoutPaths& checkout) const;
  bool is_reftable_changed(const std::string& directory) const;

  MountedGitFiles& files_;
  std::map<std::string, IndexSummary> summaries_;  // a cache of the last few indexes, by file version or digest
};

}  // namespace stage::stager
