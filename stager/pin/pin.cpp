#include "stager/pin/pin.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "journal/journal_format.h"
#include "journal/outlining.h"
#include "stager/git/work_trees.h"
#include "stager/pin/walks.h"

namespace stage::stager {
namespace {

using store::Volume;

// The git directory of a workspace that is a linked worktree or a submodule.
std::optional<std::string> outside_git_directory(const store::Stage& stage) {
  const auto common = common_git_directory(stage.workspace());
  return common && !is_within(*common, stage.workspace()) ? common : std::nullopt;
}

Git git_of(const store::Stage& stage, std::string_view flag) {
  if (common_git_directory(stage.workspace())) return Git::in_work_tree(stage.workspace());
  const auto around = find_work_tree(stage.workspace());
  throw Error(fmt::format("{} needs a git repository, and {} is {}", flag, printable(stage.workspace()),
                          around ? "only a part of one" : "in none"),
              around ? "name the top of the work tree: -C " + shell_quoted(around->top)
                     : "pin the files as they are, which needs no git: --base now");
}

// `git update-ref` in the copy runs no hook, and works with every format of refs.
void set_head(const PinnedCheckout& checkout, const std::string& branch, bool drops_stash) {
  const Git git = checkout.copy_git();
  const std::string& commit = checkout.repository().commit;
  const std::string message = "stage: pinned at " + commit.substr(0, 7);
  if (drops_stash && git.try_run({"show-ref", "-q", "--verify", "refs/stash"}).status == 0)
    git.run({"update-ref", "-d", "refs/stash"});
  if (branch.empty()) {
    git.run({"update-ref", "-m", message, "--no-deref", "HEAD", commit});
    return;
  }
  if (!commit.empty()) git.run({"update-ref", "-m", message, "refs/heads/" + branch, commit});
  git.run({"symbolic-ref", "-m", message, "HEAD", "refs/heads/" + branch});
}

void add_held_paths(RealFiles& files, const PinRequest& request, const layer::PinnedBase* previous) {
  BaseDraft& draft = files.draft();
  draft.info().held = previous != nullptr ? previous->info().held : request.held;
  for (const std::string& path : draft.info().held) {
    if (previous == nullptr && !files.stat(path)) {
      throw Error(fmt::format("--pin {}: the workspace has no such path", printable(path)),
                  "make it first, or leave it out");
    }
    if (previous == nullptr) files.add_all(path);
  }
  if (previous == nullptr || draft.info().held.empty()) return;
  const layer::PinnedTree earlier = previous->manifest().tree();
  for_each_pinned(earlier, [&](const std::string& path, const layer::PinnedEntry& entry) {
    const auto holds_it = [&](const std::string& held) { return is_within(path, held); };
    if (!entry.object.empty() || draft.find(path) != nullptr || std::ranges::none_of(draft.info().held, holds_it))
      return;
    for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
      if (draft.find(above) != nullptr && !draft.find(above)->is_directory()) return;
    }
    files.add_directory(parent_of(path));
    draft.put(path, entry);
  });
}

}  // namespace

std::optional<std::string> resolve_base(const store::Stage& stage, const std::string& revision, std::string_view flag) {
  if (revision == kNow) return std::nullopt;
  const Git git = git_of(stage, flag);
  git.run({"rev-parse", "--git-dir"});  // This throws git's own message if it cannot read the repository.
  const GitResult found = git.try_run({"rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}"});
  if (found.status == 0) return found.output.substr(0, found.output.find('\n'));
  if (revision == "HEAD") {
    throw Error("the workspace's branch has no commit yet", "commit first, or take the files as they are: --base now");
  }
  throw Error(fmt::format("the repository has no commit '{}'", printable(revision)),
              fmt::format("give {} a branch, a tag or a commit that `git log --all` shows, or `now`", flag));
}

void require_free_branch(const store::Stage& stage, const std::string& branch) {
  const Git git = git_of(stage, "-b");
  if (branch == "HEAD" || git.try_run({"check-ref-format", "refs/heads/" + branch}).status != 0) {
    throw Error(fmt::format("git refuses '{}' as the name of a branch", printable(branch)), "choose another name",
                ExitCode::usage);
  }
  const std::string listed = git.run({"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"});
  for (const std::string_view other : split(listed)) {
    if (!is_within(other, branch) && !is_within(branch, other)) continue;
    throw Error(fmt::format("the repository already has a branch '{}'", printable(other)),
                fmt::format("choose another name; to start from that branch: -b NAME --base {}", shell_quoted(other)));
  }
}

std::unique_ptr<BaseDraft> pin_workspace(const store::Stage& stage, const PinRequest& request) {
  auto draft = std::make_unique<BaseDraft>(stage);
  std::optional<layer::PinnedBase> previous;
  if (request.previous != 0) previous.emplace(stage, Volume::workspace, request.previous);
  layer::BaseInfo& info = draft->info();
  info.kind = request.commit ? layer::BaseKind::commit : layer::BaseKind::snapshot;
  info.branch = request.branch;
  // A sync keeps the time of the first pin. Whatever the user has built since then came from other sources than the
  // view's, however often the base has moved.
  info.pinned_at = previous ? previous->info().pinned_at : Time::now();
  if (previous) info.old_time = previous->info().old_time;

  RealFiles files(*draft);
  GitCopies copies(*draft, outside_git_directory(stage), request.previous);
  const PinnedCheckouts checkouts =
      request.commit ? add_commit(files, copies, *request.commit) : add_present(files, copies);
  add_held_paths(files, request, previous ? &*previous : nullptr);
  for (const layer::PinnedRepository& repository : info.repositories) {
    if (!repository.is_in_git_volume) files.add_directory(repository.directory);
  }
  if (previous) draft->carry_over(*previous);

  for (const auto& checkout : checkouts) {
    const layer::PinnedRepository& repository = checkout->repository();
    const bool is_top = repository.work_tree.empty();
    if (is_top) info.commit = repository.commit;
    if (request.commit) write_clean_checkout(*checkout, *draft);
    const bool moves_head =
        is_top ? request.commit || !request.branch.empty() : repository.commit != checkout->real_head();
    if (moves_head) set_head(*checkout, is_top ? request.branch : "", request.commit.has_value());
  }
  copies.record();
  return draft;
}

bool create_pinned_stage(const store::Stage& stage, const PinRequest& request,
                         const std::function<void(const std::string&)>& fill) {
  std::unique_ptr<BaseDraft> draft;
  const bool created = stage.create([&](const std::string& directory) {
    draft = pin_workspace(stage, request);
    draft->publish();
    std::string journal = layer::journal_header();
    const layer::Step step = layer::SetBase{draft->id()};
    layer::frame_steps({&step, 1}, journal);
    layer::frame_sync_mark(0, journal);
    if (!draft->tree(Volume::git).empty()) {
      replace_file(join(directory, "git.root"), outside_git_directory(stage).value_or(""));
      replace_file(join(directory, name_of(stage.journal(Volume::git))), journal);
    }
    replace_file(join(directory, name_of(stage.journal(Volume::workspace))), journal);
    if (fill) fill(directory);
  });
  if (created) draft->keep();
  return created;
}

std::shared_ptr<const layer::PinnedBase> base_of(const store::Stage& stage) {
  const uint32_t id = layer::present_base(stage, Volume::workspace);
  return id != 0 ? std::make_shared<const layer::PinnedBase>(stage, Volume::workspace, id) : nullptr;
}

}  // namespace stage::stager
