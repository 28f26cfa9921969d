#include "stager/land/undo_landing.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "stager/changes/git_report.h"
#include "stager/land/staged_head.h"

namespace stage::stager {
namespace {

// Returns why the ref cannot be moved back, or "" if it can.
std::string obstacle_to(const RefUpdate& back, const UsersRepository& users) {
  const RefValue now = users.value(back.name);
  if (now != back.before) return now ? "has been moved to " + printable(short_id(*now)) : "has been deleted";
  if (const auto work_tree = users.work_tree_on(back.name)) return "is checked out in " + printable(*work_tree);
  if (back.after.empty()) return "";
  const Git::Arguments walk{"rev-list", "--objects", "--quiet", back.after, "--not", "--all"};
  return users.git().try_run(walk).status == 0 ? "" : "has old commits that git has pruned";
}

std::vector<RefUpdate> draft_way_back(const Plan& landed, DraftSet& drafts, std::vector<LaterEdit>& edits) {
  std::map<Place, UsersRepository> repositories;
  std::vector<RefUpdate> updates;
  for (const auto& [place, name, before, after] : landed.refs) {
    if (!drafts.roots().stat(inside(place, "HEAD"))) continue;
    const UsersRepository& users = repositories.try_emplace(place, drafts.roots(), GitHome{place}).first->second;
    if (users.value(name).value_or("") == before) continue;
    const std::string obstacle = obstacle_to(updates.emplace_back(RefUpdate{place, name, after, before}), users);
    if (!obstacle.empty()) edits.push_back({shown_path(inside(place, name)), obstacle});
  }
  if (!edits.empty()) return {};
  for (const auto& [place, users] : repositories) users.draft(updates, "stage undo", drafts);
  return updates;
}

bool take_back_staged_commit(const Roots& roots, const RefUpdate& made, Session& session) {
  bool is_done = false;
  try {
    session.retry([&](const Intent::Options&) {
      Snapshots now(roots.stage(), session.mark());
      StagedCheckout checkout(now, roots);
      is_done = take_back_commit(checkout, made, session.editor());
    });
  } catch (const ConcurrentChange&) {  // NOLINT(bugprone-empty-catch): git is at work in the view, and goes on from the
                                       // commit
  }
  return is_done;
}

}  // namespace

GitOutcome undo_landing(const store::Stage& stage, const Plan& landed, Session& session,
                        std::vector<LaterEdit>& edits) {
  GitOutcome outcome{".git"};
  const Roots roots(stage);
  session.retry([&](const Intent::Options& options) {
    roots.forget_directories();
    DraftSet drafts(roots);
    const std::vector<RefUpdate> updates = draft_way_back(landed, drafts, edits);
    if (!edits.empty()) return;
    const Plan plan{Action::undo, stage.name(), Time::now(), landed.entry, landed.changes};
    Intent(stage, plan, &session.editor()).carry_out(drafts.take(), options);
    for (const RefUpdate& update : updates) {
      outcome.refs.push_back({update.name, update.before, update.after.empty() ? RefValue() : update.after});
    }
  });
  if (edits.empty() && landed.staged_commit && !take_back_staged_commit(roots, *landed.staged_commit, session)) {
    outcome.notes.push_back({fmt::format("the commit {} that -m made stays in the stage, which has gone on from it",
                                         short_id(landed.staged_commit->after))});
  }
  return outcome;
}

}  // namespace stage::stager
