#include "stager/land/landed_work.h"

#include <algorithm>
#include <set>

#include "stager/changes/git_summary.h"
#include "stager/git/binary.h"
#include "stager/land/landings.h"
#include "stager/land/lost_commits.h"
#include "stager/land/uncommitted.h"
#include "stager/pin/pin.h"

namespace stage::stager {
namespace {

// True for a file that git writes as part of its normal work. Those hold no work by themselves, since refs and the
// index are checked by their values.
bool is_bookkeeping(std::string_view name) {
  const std::string inner = split_checkout(name).second;
  for (const char* directory : {"objects", "lfs", "refs", "logs", "reftable", "rr-cache"}) {
    if (is_within(inner, directory)) return true;
  }
  return (belongs_to_checkout(inner) && !is_operation_state(inner)) || inner.starts_with("sharedindex.") ||
         inner == "packed-refs" || inner == "shallow" || inner == "info/refs" || inner == "gc.log";
}

class LandedCheck {
 public:
  explicit LandedCheck(const store::Stage& stage)
      : snapshots_(stage, std::nullopt), roots_(stage), landings_(landings_of(stage)) {
    for (const store::Volume volume : stage.applied_volumes()) changes_[volume] = find_real_changes(snapshots_[volume]);
  }

  std::optional<std::vector<std::string>> run() {
    StagedCheckout checkout(snapshots_, roots_);
    if (!is_landed(checkout)) return std::nullopt;
    for (const auto& [volume, changes] : changes_) {
      for (const Change& change : changes) {
        if (change.is_directory() || !outer_git_directory(volume, change.path)) continue;
        const Place directory{volume, *git_directory_of(snapshots_[volume], change.path)};
        const std::string_view name = relative_to(change.path, directory.path);
        if (name == "config" && checked_.contains(directory)) leftovers_.insert(shown_path({volume, change.path}));
        if (volume == store::Volume::workspace && leftovers_.contains(change.path)) continue;
        if (name != "config" && !is_bookkeeping(name)) return std::nullopt;
        if (!checked_.contains(directory)) return std::nullopt;
      }
    }
    return folded_leftovers();
  }

 private:
  bool has_commit(StagedCheckout& checkout, const std::string& commit) const {
    const Git& git = checkout.git();
    const ObjectIds users = checkout.users()->tips();
    ObjectIds known = users;
    if (const RefValue start = checkout.start()) known.push_back(*start);
    for (const Landing& landing : landings_) {
      const bool is_there = !existing_objects(git, {landing.landed}).empty();
      if (is_there && commits_between(git, users, {landing.landed}).empty()) known.push_back(landing.source);
    }
    if (commits_between(git, known, {commit}).empty()) return true;
    const RefValue head = checkout.users()->head().commit;
    return head && adds_nothing(git, commit, *head);
  }

  bool is_landed(StagedCheckout& checkout) {
    if (checkout.users() == nullptr || !checked_.insert(checkout.home().directory).second) return false;
    RefMap refs = checkout.moved_refs();
    if (const RefValue head = checkout.head().commit) refs["HEAD"] = *head;
    for (const auto& [name, value] : refs) {
      if (name.starts_with("refs/remotes/") || !names_object(value)) continue;
      if (name.starts_with("refs/tags/") || name == "refs/stash" || !has_commit(checkout, value)) return false;
    }
    const Uncommitted uncommitted = find_uncommitted(checkout, changes_.at(store::Volume::workspace));
    if (uncommitted.only_in_stage > 0 || uncommitted.has_other_index) return false;
    for (const std::string& path : uncommitted.ignored) leftovers_.insert(join(checkout.top(), path));
    return std::ranges::all_of(uncommitted.submodules, [&](const std::string& path) {
      const auto submodule = checkout.submodule(path);
      return submodule && is_landed(*submodule);
    });
  }

  std::vector<std::string> folded_leftovers() const {
    std::vector<std::string> folded;
    for (const std::string& path : leftovers_) {
      bool is_inner = false;
      for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
        is_inner |= leftovers_.contains(std::string(above));
      }
      if (!is_inner) folded.push_back(path);
    }
    return folded;
  }

  Snapshots snapshots_;
  const Roots roots_;
  const std::vector<Landing> landings_;
  std::map<store::Volume, Changes> changes_;
  std::set<Place> checked_;
  std::set<std::string> leftovers_;
};

}  // namespace

std::optional<std::vector<std::string>> leftovers_if_landed(const store::Stage& stage) {
  if (!landings_of(stage).empty()) return LandedCheck(stage).run();
  // Even without a `land`, the commits of a pinned stage may have arrived by way of a remote or a fork.
  const auto base = base_of(stage);
  auto leftovers = base && !base->info().commit.empty() ? LandedCheck(stage).run() : std::nullopt;
  return leftovers && leftovers->empty() ? leftovers : std::nullopt;
}

std::optional<std::string> branch_landed_on(const store::Stage& stage) {
  const std::vector<Landing> landings = landings_of(stage);
  if (landings.empty()) return std::nullopt;
  try {
    Snapshots snapshots(stage, std::nullopt);
    const Roots roots(stage);
    StagedCheckout checkout(snapshots, roots);
    const RefValue tip = checkout.head().commit;
    for (const Landing& landing : landings) {
      const RefValue branch = landing.source == tip ? checkout.users()->value(landing.branch) : std::nullopt;
      if (branch && is_ancestor(checkout.git(), landing.landed, *branch)) return short_ref_name(landing.branch);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller's own reading of git says why
  }
  return std::nullopt;
}

bool is_first_drift(const store::Stage& stage) {
  const std::string told = stage.file("told-of-drift");
  if (exists(told)) return false;
  try {
    Snapshots snapshots(stage, std::nullopt);
    const Roots roots(stage);
    StagedCheckout checkout(snapshots, roots);
    const RefValue users = checkout.users()->head().commit;
    const RefValue staged = checkout.head().commit;
    if (!users || !staged || users == checkout.start() || checkout.own_commits().empty()) return false;
    if (is_ancestor(checkout.git(), *users, *staged) &&
        is_ancestor(checkout.git(), checkout.start().value_or(""), *users))
      return false;
    return static_cast<bool>(try_open_at(AT_FDCWD, told, O_WRONLY | O_CREAT | O_EXCL));
  } catch (const Error&) {  // The answer serves only a hint, so a failure is no error.
    return false;
  }
}

}  // namespace stage::stager
