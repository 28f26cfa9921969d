#include "stager/apply/git_reversal.h"

#include <unistd.h>

#include <algorithm>

#include "layer/compare.h"
#include "stager/git/connectivity.h"
#include "stager/git/file_kinds.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

Place inside(const Place& repository, std::string_view name) {
  return {repository.volume, join(repository.path, name)};
}

bool changes_file(const Plan& plan, const Place& place) {
  const PlannedMove* move = plan.move_at(place);
  return move != nullptr && !move->in_place;
}

}  // namespace

bool outlasts_undo(const Plan& applied, const PlannedMove& move, const Roots& roots) {
  const auto outer = outer_git_directory(move.place.volume, move.place.path);
  if (!outer) return false;
  const PlannedMove* holder = applied.move_at({move.place.volume, join(move.place.path, "objects")});
  const bool holds_objects = stage::name_of(move.place.path) == "lfs" && holder != nullptr && holder->after;
  for (std::string_view above = move.place.path; above != *outer;) {
    above = parent_of(above);
    const std::string_view name = relative_to(move.place.path, above);
    if (!is_object_file(name) && !(holds_objects && name == "lfs")) continue;
    const Place head{move.place.volume, join(above, "HEAD")};
    const PlannedMove* made = applied.move_at(head);
    if (roots.stat(head)) return made == nullptr || made->before;
  }
  return false;
}

bool is_refreshed_split_index(const Plan& applied, const Place& index, const Roots& roots) {
  if (applied.index_listing)
    return digest_of_listing(Git::in_work_tree(roots.stage().workspace())) == applied.index_listing;
  const Settlement* settlement = applied.settlement_at(index);
  if (settlement == nullptr || !settlement->source().record) return false;
  const layer::Snapshot snapshot(roots.stage(), index.volume);
  const auto content = staged_content(snapshot, *settlement->source().record);
  const GitFile file(snapshot, index.path);
  const auto then = content ? parse_index(file, content->read_all()) : std::nullopt;
  const auto now = parse_index(file, file.in_workspace());
  return then && now && then->rows == now->rows;
}

GitReversal::GitReversal(const Plan& applied, Time finished, Snapshots& snapshots)
    : applied_(applied), finished_(finished), snapshots_(snapshots) {
  for (const PlannedMove& move : applied.moves) {
    const layer::Snapshot& snapshot = snapshots[move.place.volume];
    const auto directory = move.in_place ? std::nullopt : git_directory_of(snapshot, move.place.path);
    if (!directory) continue;
    const Place place{move.place.volume, *directory};
    const PlannedMove* made = applied.move_at(place);
    if (repositories_.contains(place) || (made != nullptr && !made->in_place)) continue;
    auto& [checkouts, branches, set_aside_refs] = repositories_[place];
    const Refs refs(snapshot, *directory);
    branches = refs.users_branches();
    for (const std::string& name : refs.users_in_the_way("refs/stage")) set_aside_refs.emplace(name, *refs.users(name));
    for (const Checkout& checkout : checkouts_of(snapshot, *directory)) {
      if (checkout.in_workspace && !checkout.is_bare) checkouts.push_back({checkout, users_head(refs, checkout)});
    }
  }
}

void GitReversal::check(std::vector<Draft>& drafts, std::vector<LaterEdit>& edits) const {
  for (const auto& [repository, before] : repositories_) {
    if (edits.empty()) check_packed_refs(repository, edits);
    for (const CheckoutMove& checkout : before.checkouts) {
      if (edits.empty()) check_checkout(repository, checkout, edits);
    }
    if (edits.empty()) check_objects(repository, drafts, edits);
  }
}

// HEAD, its branch and the index go back together. If the user has since committed or switched without writing the
// very files that the apply wrote, to put those back would make the next commit revert something.
void GitReversal::check_checkout(const Place& repository, const CheckoutMove& move,
                                 std::vector<LaterEdit>& edits) const {
  const layer::Workspace& workspace = snapshots_[repository.volume].workspace();
  const auto has = [&](const std::string& name) { return workspace.stat(join(repository.path, name)).has_value(); };
  const std::string& checkout = move.checkout.name;
  std::vector<std::string> names{join(checkout, "HEAD")};
  if (has("reftable/tables.list")) {
    names = {"reftable/tables.list", join(checkout, "reftable/tables.list")};
  } else if (!move.before.branch.empty()) {
    names.push_back(has(move.before.branch) ? move.before.branch : "packed-refs");
  }
  const auto goes_back = [&](const std::string& name) { return changes_file(applied_, inside(repository, name)); };
  if (!goes_back(join(checkout, "index")) && std::ranges::none_of(names, goes_back)) return;
  for (const std::string& name : names) {
    const auto live = workspace.stat(join(repository.path, name));
    if (!live || goes_back(name) || !(live->attributes.mtime > finished_)) continue;
    edits.push_back({shown_path(inside(repository, name)),
                     "has been changed in the workspace: " + move.checkout.shown() + " is now " + move.before.shown()});
    return;
  }
}

// A ref that the apply wrote and `git gc` has packed since is not taken back by removing its file.
void GitReversal::check_packed_refs(const Place& repository, std::vector<LaterEdit>& edits) const {
  const layer::Snapshot& snapshot = snapshots_[repository.volume];
  const GitFile packed(snapshot, join(repository.path, "packed-refs"));
  if (const auto written = packed.mtime(); !written || !(*written > finished_)) return;
  for (const auto& [name, value] : parse_packed_refs(packed.in_workspace().value_or(""))) {
    const Place place = inside(repository, name);
    if (changes_file(applied_, place)) edits.push_back({shown_path(place), "has been packed by git in the workspace"});
  }
}

// The user's git may have pruned objects that the apply made unreachable, and that the old refs need again.
void GitReversal::check_objects(const Place& repository, std::vector<Draft>& drafts,
                                std::vector<LaterEdit>& edits) const {
  const layer::Snapshot& snapshot = snapshots_[repository.volume];
  if (!snapshot.workspace().stat(join(repository.path, "HEAD"))) return;
  Refs refs(snapshot, repository.path);
  ConnectivityCheck check(refs);
  for (const auto& [move, source] : drafts) {
    if (move.place.volume != repository.volume || !is_within(move.place.path, repository.path)) continue;
    if (!move.brings_file() || !move.after->is_file() || !source.content) continue;
    const std::string name(relative_to(move.place.path, repository.path));
    // An apply of an earlier release could delete objects. The undo brings those back too, so there is nothing to
    // check.
    if (is_object_file(name)) return;
    const auto content = ConnectivityCheck::may_name_objects(name) ? source.content() : std::nullopt;
    if (content) check.add_file(name, content->read_all());
  }
  auto [problem, pack] = check.run();
  if (problem) edits.push_back({shown_path(repository), "has lost objects that its old refs need (" + *problem + ")"});
  for (auto& [name, bytes] : pack) {
    const Time now = Time::now();
    const Image image{{{}, {.atime = now, .mtime = now, .mode = S_IFREG | 0444, .uid = geteuid(), .gid = getegid()}}};
    drafts.push_back({{inside(repository, name), std::nullopt, image}, {.bytes = std::move(bytes)}});
  }
}

std::vector<GitOutcome> GitReversal::outcomes() const {
  std::vector<GitOutcome> moved;
  for (const auto& [repository, before] : repositories_) {
    const layer::Snapshot& snapshot = snapshots_[repository.volume];
    snapshot.workspace().forget_directories();
    GitOutcome& outcome = moved.emplace_back(GitOutcome{shown_path(repository)});
    try {
      Refs refs(snapshot, repository.path);
      for (CheckoutMove move : before.checkouts) {
        move.after = users_head(refs, move.checkout);
        for (const auto& [name, commit] : before.set_aside_refs) {
          if (!move.checkout.top || refs.users(name) == commit || !refs.contains(move.after.commit, commit)) continue;
          outcome.notes.push_back({"warning: " + move.checkout.shown() +
                                   " has merged the stage's commits, but its files "
                                   "are as before the apply, so git commit -a would take those commits back"});
        }
        if (move.after != move.before && move.after != CheckoutHead()) outcome.checkouts.push_back(std::move(move));
      }
      std::map<std::string, std::pair<RefValue, RefValue>> branches;
      for (const auto& [name, value] : before.branches) branches[name].first = value;
      for (const auto& [name, value] : refs.users_branches()) branches[name].second = value;
      for (const auto& [name, values] : branches) {
        if (values.first != values.second) outcome.refs.push_back({name, values.first, values.second});
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the undo is done, and the user's git is at work again
    }
  }
  return moved;
}

}  // namespace stage::stager
