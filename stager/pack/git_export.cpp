#include "stager/pack/git_export.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "data/pinned_base.h"
#include "data/whole_content.h"
#include "stager/git/binary.h"
#include "stager/git/conventions.h"
#include "stager/git/lfs_pointers.h"
#include "stager/git/work_trees.h"
#include "stager/pack/format/git_objects.h"
#include "stager/pack/stream.h"

namespace stage::pack {
namespace {

using stager::ObjectIds;

constexpr const char* kCommits = "the stage's commits";

ObjectIds new_tips(const GitMoment& moment) {
  ObjectIds tips = moment.state ? moment.state->tips() : ObjectIds();
  std::erase(tips, moment.commit);
  return tips;
}

// Git's input for what the tips reach, and the moment's base commit does not.
std::string beyond_base(const ObjectIds& tips, const GitMoment& moment) {
  return stager::id_lines(tips) + stager::id_lines(stager::ids_of(unless_empty(moment.commit)), "^");
}

// Returns a hash that changes if the stage's base does, or anything that it holds in git directories.
uint64_t signature_of(const layer::Snapshot& snapshot) {
  const bool is_all_git = snapshot.volume() == store::Volume::git;
  uint64_t sum = snapshot.state().base();
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (is_all_git || stager::is_in_git(path)) sum += hash64(path + layer::encode({layer::Put{record}}));
  });
  for (const auto& [directory, claims] : snapshot.state().all_claims()) {
    if (!is_all_git && !stager::is_in_git(directory)) continue;
    for (const auto& [name, base] : claims) sum += hash64(join(directory, name), 1);
  }
  return sum;
}

}  // namespace

GitExport::GitExport(const store::Stage& stage, stager::Snapshots& present, const Secrets& secrets)
    : secrets_(secrets), roots_(stage) {
  const auto common = stager::common_git_directory(stage.workspace());
  if (!common) return;
  const stager::Git real = stager::Git::in_work_tree(stage.workspace());
  uses_sha256_ = real.line({"rev-parse", "--show-object-format"}) == "sha256";
  // The stage may not cover the git directory: `stage mount` in a linked worktree does not.
  if (stager::place_of(stage, resolve_what_exists(*common))) {
    home_ = stager::git_home_of(stage);
    try {
      base_ = stager::ids_of(checkout_.emplace(present, roots_).start());
      present_moment_ = read(*checkout_);
      return;
    } catch (const Error& error) {
      if (error.cause() != 0) throw;
      // Go on without the commits. If a task has wrecked its repository, someone will want to see its files and its
      // record.
      checkout_.reset();
      tips_.clear();
      present_moment_.left_out.emplace_back(kCommits, error.what());
    }
  }
  const auto pinned = present[store::Volume::workspace].workspace().pinned();
  present_moment_.commit = pinned ? pinned->info().commit
                                  : real.try_line({"rev-parse", "--quiet", "--verify", "HEAD^{commit}"}).value_or("");
  if (!pinned) present_moment_.branch = real.try_line({"symbolic-ref", "--quiet", "HEAD"}).value_or("");
  present_moment_.tree = tree_of(real, present_moment_.commit);
}

const GitMoment& GitExport::read(stager::Snapshots& snapshots) {
  if (!checkout_) return present_moment_;
  const uint64_t signature =
      signature_of(snapshots[home_->directory.volume]) + snapshots[store::Volume::workspace].state().base();
  if (signature != last_signature_) {
    last_signature_.reset();
    stager::StagedCheckout checkout(snapshots, roots_);
    last_moment_ = read(checkout);
    last_signature_ = signature;
  }
  return last_moment_;
}

GitMoment GitExport::read(stager::StagedCheckout& checkout) {
  GitMoment moment{checkout.start().value_or("")};
  const stager::CheckoutHead head = checkout.head();
  const auto pinned = checkout.work_tree().workspace().pinned();
  moment.has_made_branch = pinned && !pinned->info().branch.empty();
  if (moment.has_made_branch) {
    moment.branch = "refs/heads/" + pinned->info().branch;
  } else if (checkout.repository().can_read_base()) {
    const stager::RefMap& refs = checkout.repository().refs(stager::GitSide::base);
    if (const auto found = refs.find(home_->head()); found != refs.end())
      moment.branch = stager::branch_in(found->second);
  }
  if (!moment.branch.starts_with("refs/heads/")) moment.branch.clear();
  moment.state = {head.branch.starts_with("refs/heads/") ? head.branch : "", head.commit.value_or("")};
  read_refs(checkout, moment);
  read_index(checkout, moment);
  gather(checkout, moment);
  hold_secrets_back(moment);
  find_lfs_objects(checkout, moment);

  for (std::string& tip : new_tips(moment)) tips_.insert(std::move(tip));
  moment.tree = tree_of(checkout.git(), moment.commit);
  if (moment.state->head != moment.commit) {
    moment.committed = paths_between(checkout.git(), unless_empty(moment.commit), unless_empty(moment.state->head));
  }
  if (moment.state->branch.empty() && moment.state->head.empty()) moment.state->branch = "refs/heads/unborn";
  return moment;
}

void GitExport::read_refs(stager::StagedCheckout& checkout, GitMoment& moment) const {
  for (const auto& [name, value] : checkout.moved_refs()) {
    if (name == moment.state->branch || !name.starts_with("refs/") || name.starts_with("refs/remotes/") ||
        name == "refs/stash") {
      continue;
    }
    const bool has_place = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
    if (has_place && stager::names_object(value) &&
        checkout.git().try_line({"cat-file", "-t", value + "^{}"}) == "commit") {
      moment.state->refs.emplace(name, value);
    } else {
      moment.left_out.emplace_back(name, "only new and moved branches and tags of commits travel");
    }
  }
  const ObjectIds stashes = stashes_made_in_stage(checkout.repository());
  moment.state->stashes.assign(stashes.rbegin(), stashes.rend());
}

void GitExport::read_index(stager::StagedCheckout& checkout, GitMoment& moment) const {
  try {
    checkout.require_at_rest();
  } catch (const Error& error) {
    if (error.code() != ExitCode::conflict) throw;
    moment.left_out.emplace_back("the merge or rebase that is under way", "only its files and commits travel");
    return;
  }
  // If the stage has not changed the index, it is the sender's own, and does not travel.
  const layer::Record* staged =
      checkout.repository().snapshot().state().find(join(home_->directory.path, join(home_->checkout, "index")));
  if (staged == nullptr) return;
  ObjectIds blobs;
  for (stager::PathChange& change :
       uncommitted_in_index(checkout.repository(), stager::GitSide::stage, home_->checkout)) {
    if (secrets_.covers(change.path) || !is_inner_path(change.path) || stager::is_in_git(change.path)) continue;
    if (change.new_mode != 0) blobs.push_back(change.new_id);
    moment.state->index.emplace(std::move(change.path), Indexed{change.new_mode, std::move(change.new_id)});
  }
  blobs = stager::existing_objects(checkout.git(), blobs);
  const std::set<std::string> present(blobs.begin(), blobs.end());
  std::erase_if(moment.state->index, [&](const auto& entry) {
    return entry.second.mode != 0 && entry.second.mode != stager::kSubmoduleMode && !present.contains(entry.second.id);
  });
}

std::string GitExport::range(const ObjectIds& tips) const {
  return stager::id_lines(tips) + stager::id_lines(base_, "^");
}

// Copies the objects of an earlier checkpoint into the present scratch repository, if a restore or a discard has taken
// them out of the stage.
void GitExport::gather(stager::StagedCheckout& checkout, const GitMoment& moment) {
  const ObjectIds tips = new_tips(moment);
  if (&checkout == &*checkout_ || stager::existing_objects(checkout_->git(), tips).size() == tips.size()) return;
  const std::string directory = join(checkout_->objects_directory(), "pack");
  make_directories(directory);
  checkout.git().run({"pack-objects", "-q", "--revs", join(directory, "pack")}, beyond_base(tips, moment));
}

// Leaves out each commit that holds a secret, and each that builds on one. HEAD goes back to the commit before the
// first; other refs and stashes that reach one are dropped.
void GitExport::hold_secrets_back(GitMoment& moment) {
  GitState& state = *moment.state;
  GitState without_index = state;
  without_index.index.clear();
  ObjectIds tips = without_index.tips();
  std::erase(tips, moment.commit);
  std::vector<stager::Commit> commits = commits_between(checkout_->git(), base_, tips);
  read_paths(checkout_->git(), commits);

  std::map<std::string, std::string> held;  // maps each such commit to its last ancestor that travels, or ""
  std::set<std::string> paths;
  for (auto commit = commits.rbegin(); commit != commits.rend(); ++commit) {
    bool is_held = std::ranges::any_of(commit->parents, [&](const std::string& id) { return held.contains(id); });
    for (const stager::PathChange& change : commit->paths) {
      if (change.new_mode == 0 || !secrets_.covers(change.path)) continue;
      paths.insert(change.path);
      is_held = true;
    }
    const std::string parent = commit->parents.empty() ? "" : commit->parents.front();
    if (is_held) held.emplace(commit->id, held.contains(parent) ? held.at(parent) : parent);
  }
  if (held.empty()) return;

  moment.left_out.emplace_back(count_of(held.size(), "commit"),
                               fmt::format("the first holds the secret {}; their other files travel uncommitted; "
                                           "pack with --include-secrets to take them",
                                           printable(*paths.begin())));
  if (held.contains(state.head)) {
    state.head = held.at(state.head);
    state.index.clear();
  }
  std::erase_if(state.stashes, [&](const std::string& id) { return held.contains(id); });
  std::erase_if(state.refs, [&](const auto& ref) {
    return held.contains(stager::peel(checkout_->repository(), {ref.second}).front());
  });
}

void GitExport::find_lfs_objects(stager::StagedCheckout& checkout, GitMoment& moment) const {
  const ObjectIds tips = new_tips(moment);
  if (tips.empty() || checkout.repository().snapshot().state().find(join(home_->directory.path, "lfs")) == nullptr)
    return;
  const stager::GitResult reached =
      checkout.git().try_run({"rev-list", "--objects", "--no-object-names", "--stdin"}, beyond_base(tips, moment));
  // If git cannot read the commits, write_objects() leaves them out and says so.
  if (reached.status == 0) moment.lfs_objects = stager::lfs_objects_named_in(checkout.git(), reached.output);
}

std::shared_ptr<const stager::IndexEntries> GitExport::tree_of(const stager::Git& git, const std::string& commit) {
  if (!last_tree_.second || last_tree_.first != commit) {
    auto tree = std::make_shared<stager::IndexEntries>();
    if (!commit.empty()) *tree = stager::read_tree(git, commit);
    last_tree_ = {commit, std::move(tree)};
  }
  return last_tree_.second;
}

size_t GitExport::write_objects(ArchiveWriter& archive, Bases& bases, Notes& notes) {
  if (tips_.empty()) return 0;
  const TemporaryDirectory scratch;
  const std::string start = join(resolve_what_exists(scratch.path()), "made");
  const stager::GitResult packed = checkout_->git().try_run(
      {"pack-objects", "-q", "--revs", "--delta-base-offset", start}, range({tips_.begin(), tips_.end()}));
  if (packed.status != 0) {
    // If git can read every object, the failure is on our side, such as a full disk, and another try may succeed.
    if (checkout_->git()
            .try_run({"rev-list", "--objects", "--verify-objects", "--quiet", "--stdin"},
                     range({tips_.begin(), tips_.end()}))
            .status == 0)
      throw Error("git cannot pack the stage's commits: " + packed.reason(),
                  "see that $TMPDIR has room, and try again");
    notes.left_out.push_back({kCommits, "git cannot read them: " + packed.reason()});
    for (Base& base : bases) {
      for (View& view : base.views) view.git.reset();
    }
    return 0;
  }
  const std::string path = fmt::format("{}-{}.pack", start, split(packed.output).at(0));
  const layer::Content content = layer::whole_content(open_at(AT_FDCWD, path, O_RDONLY));
  archive.add(std::string(kObjectsMember), content.size, [&](const Sink& sink) { stream(content, sink); });
  return commits_between(checkout_->git(), base_, stager::ids_of(unless_empty(present_moment_.state->head))).size();
}

}  // namespace stage::pack
