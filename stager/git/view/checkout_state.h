#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/view/files.h"
#include "stager/git/view/moment.h"

namespace stage::stager {

// What git keeps beside HEAD while a merge, rebase, cherry-pick, revert, `am` or bisection is under way.
constexpr std::array<std::string_view, 7> kOperationNames{
    "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "rebase-merge", "rebase-apply", "sequencer"};

// The ref that the bytes of a HEAD name; "" if it is detached.
std::string branch_named_by(const std::optional<std::string>& head);
// The object that the bytes of a packed-refs give a ref, as its loose file would hold it.
std::optional<std::string> packed_ref_in(const std::optional<std::string>& packed, std::string_view name);

// Tells whether the stage has really changed a checkout. Not thread-safe.
class CheckoutState {
 public:
  explicit CheckoutState(MountedGitFiles& files) : files_(files) {}

  // The branch that `head` names, any that this one points to, and one that a rebase will return to.
  std::vector<std::string> branches(const CheckoutPaths& checkout, const std::optional<std::string>& head) const;

  // A ref's value, loose or packed.
  std::optional<std::string> ref_in_view(const CheckoutPaths& checkout, const std::string& name) const;
  std::optional<std::string> ref_in_workspace(const CheckoutPaths& checkout, const std::string& name) const;

  bool is_ref_changed(const CheckoutPaths& checkout, const std::string& name) const;
  bool is_index_changed(const CheckoutPaths& checkout);
  // HEAD, its branch, the index, or an operation under way.
  bool is_changed(const CheckoutPaths& checkout);
  // True if the user's HEAD or its branch is not where the view has it.
  bool has_user_moved(const CheckoutPaths& checkout) const;
  // True if only the index is changed, and the user has since committed just what it holds.
  bool is_committed_by_user(const CheckoutPaths& checkout);

  struct IndexSummary {
    Digest rows;  // the same after a refresh, and for no index as for an empty one
    std::string shared_file;
  };
  // Of the view's file at `path`, which is an index or is about to become one.
  IndexSummary summary_in_view(const CheckoutPaths& checkout, const std::string& path);
  IndexSummary summary_of(const CheckoutPaths& checkout, const Moment::File* index);

 private:
  using Read = std::function<std::optional<std::string>()>;
  IndexSummary summarize(const CheckoutPaths& checkout, const std::string& key, const Read& read);
  bool is_changed_beside_index(const CheckoutPaths& checkout) const;
  bool is_reftable_changed(const std::string& directory) const;

  MountedGitFiles& files_;
  std::map<std::string, IndexSummary> summaries_;  // of the last few indexes, by version
};

}  // namespace stage::stager
