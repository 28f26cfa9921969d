#include "stager/land/delivery.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

constexpr size_t kIdInName = 12;

ObjectIds fetched_tips(StagedCheckout& checkout) {
  RefMap refs = checkout.repository().refs(GitSide::stage);
  std::erase_if(refs, [](const auto& ref) { return !ref.first.starts_with("refs/remotes/"); });
  return tips_of(refs);
}

// Returns those of the commits that are not the parent of another.
ObjectIds newest_of(const std::vector<Commit>& commits) {
  std::set<std::string> newest;
  for (const Commit& commit : commits) newest.insert(commit.id);
  for (const Commit& commit : commits) {
    for (const std::string& parent : commit.parents) newest.erase(parent);
  }
  return {newest.begin(), newest.end()};
}

}  // namespace

Delivery::Delivery(StagedCheckout& checkout, const policy::Rules& rules, const std::string& tip,
                   const ObjectIds& others, const LfsFiles& new_lfs_files)
    : classifier_(checkout.work_tree(), rules) {
  ship(checkout, {tip}, others, new_lfs_files);
}

void Delivery::check_guards(const std::string& top, const std::vector<PathChange>& changes) {
  for (const PathChange& change : changes) {
    const std::string path = join(top, change.path);
    const auto is_guarded = [&](uint32_t mode) { return mode != 0 && classifier_.guards(path, mode); };
    if (is_guarded(change.new_mode) || is_guarded(change.old_mode)) guarded_.insert(path);
  }
}

void Delivery::ship(StagedCheckout& checkout, const ObjectIds& tips, const ObjectIds& others,
                    const LfsFiles& new_lfs_files) {
  ObjectIds all = tips;
  all.insert(all.end(), others.begin(), others.end());
  const Shipment& shipment = shipments_.emplace_back(checkout, all, new_lfs_files);
  if (const size_t absent = shipment.absent_lfs_objects()) {
    notes_.push_back(fmt::format("warning: the commits point to {} that neither the stage nor the workspace has",
                                 count_of(absent, "LFS object")));
  }

  // The commit that the stage started from counts as the user's, even if they have dropped it since.
  ObjectIds known = checkout.users()->tips();
  if (const RefValue start = checkout.start()) known.push_back(*start);
  std::vector<Commit> commits = commits_between(shipment.git(), known, tips);
  read_paths(shipment.git(), commits);
  for (const Commit& commit : commits) check_guards(checkout.top(), commit.paths);

  // Also look for submodule changes in commits that have landed before, since the submodule may not have been cloned
  // then.
  std::vector<Commit> own = checkout.own_commits();
  read_paths(checkout.git(), own);
  commits.insert(commits.end(), own.begin(), own.end());
  std::map<std::string, ObjectIds> recorded;
  for (const Commit& commit : commits) {
    for (const PathChange& change : commit.paths) {
      if (change.new_mode == kSubmoduleMode) recorded[change.path].push_back(change.new_id);
    }
  }
  for (const auto& [path, ids] : recorded) ship_submodule(checkout, path, ids);
}

void Delivery::ship_submodule(const StagedCheckout& parent, const std::string& path, const ObjectIds& commits) {
  std::unique_ptr<StagedCheckout> submodule = parent.submodule(path);
  const auto is_same = [&](const auto& other) { return other->home().directory == submodule->home().directory; };
  if (!submodule || std::ranges::any_of(submodules_, is_same)) return;
  const UsersRepository* users = submodule->users();
  const std::vector<Commit> lacking = commits_between(
      submodule->git(), users ? users->tips() : fetched_tips(*submodule), existing_objects(submodule->git(), commits));
  if (lacking.empty()) return;
  const std::string what =
      fmt::format("{} of the submodule {}", count_of(lacking.size(), "commit"), printable(submodule->top()));
  if (users == nullptr) {
    notes_.push_back(fmt::format(
        "warning: only the stage has {}, which the workspace has not cloned; once it has, land again to bring them",
        what));
    return;
  }
  const ObjectIds tips = newest_of(lacking);
  std::string names;
  for (const std::string& tip : tips) {
    refs_.push_back({users->home().directory, "refs/stage/landed/" + tip.substr(0, kIdInName), "", tip});
    names += (names.empty() ? "" : " and ") + refs_.back().name;
  }
  notes_.push_back(fmt::format("{} came along, as {} there; push that too", what, names));
  ship(*submodules_.emplace_back(std::move(submodule)), tips, {}, {});
}

std::vector<RefUpdate> Delivery::add_to(DraftSet& drafts, const std::string& message) const {
  for (const Shipment& shipment : shipments_) shipment.add_to(drafts);
  for (const auto& submodule : submodules_) submodule->users()->draft(refs_, message, drafts);
  return refs_;
}

void Delivery::require_still_whole() const {
  for (const Shipment& shipment : shipments_) shipment.require_still_whole();
}

}  // namespace stage::stager
