#include "stager/land/land.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/fault.h"
#include "base/text.h"
#include "stager/changes/git_summary.h"
#include "stager/history/undo_history.h"
#include "stager/land/delivery.h"
#include "stager/land/landings.h"
#include "stager/land/lost_commits.h"
#include "stager/land/staged_head.h"
#include "stager/land/uncommitted.h"

namespace stage::stager {
namespace {

using State = LandReport::State;

constexpr std::string_view kBranches = "refs/heads/";

// One attempt at `land`. The Session makes another if the user changes something meanwhile.
class Lander {
 public:
  Lander(const store::Stage& stage, const LandOptions& options, std::optional<uint32_t> mark)
      : stage_(stage),
        options_(options),
        snapshots_(stage, mark),
        roots_(stage),
        checkout_(snapshots_, roots_),
        users_(*checkout_.users()),
        git_(checkout_.git()),
        landings_(landings_of(stage)) {}

  // Decides what to do, and fills the report. Returns true if there is something to carry out.
  bool plan() {
    require_whole(snapshots_, stage_);
    checkout_.require_at_rest();
    report_.is_pinned = checkout_.is_pinned();
    choose_branch();
    find_tip();
    if (commits_between(git_, ids_of(checkout_.start()), ids_of(tip_)).empty()) return stop(State::no_commits);
    if (!rewrite()) return stop(State::conflict);
    RefMove& branch = report_.branch;
    landed_ = *branch.after;
    if (branch.before && is_ancestor(git_, *branch.after, *branch.before)) branch.after = branch.before;
    if (branch.before != branch.after && !may_move_branch()) return false;

    delivery_.emplace(checkout_, options_.rules, *branch.after, ObjectIds(), uncommitted_.lfs);
    if (!options_.includes_guarded && !delivery_->guarded().empty()) {
      report_.guarded.assign(delivery_->guarded().begin(), delivery_->guarded().end());
      return stop(State::guarded);
    }
    report_.notes.insert(report_.notes.end(), delivery_->notes().begin(), delivery_->notes().end());
    report_.state = branch.before == branch.after ? State::up_to_date : State::landed;
    ObjectIds known = ids_of(branch.before);
    for (const RefValue& base : {checkout_.start(), onto_}) {
      if (base) known.push_back(*base);
    }
    report_.commits = commits_between(git_, known, {*branch.after}).size();
    return true;
  }

  void carry_out(Session& session, Plan plan, Intent::Options intent_options) {
    const RefMove& branch = report_.branch;
    const std::string message = "stage land: from stage " + stage_.name();
    DraftSet drafts(roots_);
    plan.refs = delivery_->add_to(drafts, message);
    if (branch.before != branch.after) {
      plan.refs.push_back({users_.home().directory, branch.name, branch.before.value_or(""), *branch.after});
      users_.draft(plan.refs, message, drafts);
    }
    control::Editor& editor = session.editor();
    if (report_.committed_files > 0) {
      plan.staged_commit = commit_in_stage(checkout_, *tip_, uncommitted_.index_edits, uncommitted_.lfs, editor);
      fault_point("committed-in-stage");
    }
    add_landing(stage_, {*tip_, landed_, checkout_.head().branch, branch.name, options_.signs});
    if (plan.refs.empty()) return;
    plan.commits = plan.changes = report_.commits;
    remove_expired_entries(stage_, 1);
    plan.entry = next_undo_entry(stage_);
    intent_options.last_check = [&] {
      delivery_->require_still_whole();
      if (branch.before != branch.after && users_.work_tree_on(branch.name)) throw ConcurrentChange(branch.name);
    };
    try {
      Intent(stage_, plan, &editor).carry_out(drafts.take(), intent_options);
    } catch (const Error&) {
      if (plan.staged_commit && !exists(intent_directory(stage_))) {
        Snapshots now(stage_, session.mark());
        StagedCheckout checkout(now, roots_);
        take_back_commit(checkout, *plan.staged_commit, editor);
      }
      throw;
    }
    session.keep_marks();
  }

  LandReport take_report() { return std::move(report_); }

 private:
  bool stop(State state) {
    report_.state = state;
    return false;
  }

  bool is_valid(const std::string& ref) const {
    const std::string name = short_ref_name(ref);
    return ref.starts_with(kBranches) && !name.starts_with('-') && name != "HEAD" && name != "@" &&
           git_.try_run({"check-ref-format", ref}).status == 0;
  }

  // Returns the branch that this work landed on before, or else the view's branch. If the view is detached, or a named
  // stage is on a branch that the user has checked out, it returns a branch with the stage's name.
  std::string default_branch() {
    std::string on = checkout_.head().branch;
    for (const Landing& landing : landings_) {
      if (landing.from == on && !landing.branch.empty() && users_.value(landing.branch)) return landing.branch;
    }
    const bool is_users = !on.empty() && users_.work_tree_on(on) && !checkout_.has_made_branch(on);
    if (on.starts_with(kBranches) && (!is_users || stage_.name() == "default")) return on;
    return std::string(kBranches) + stage_.name();
  }

  void choose_branch() {
    std::string& name = report_.branch.name;
    name = options_.branch ? *options_.branch : default_branch();
    if (!name.starts_with(kBranches)) name.insert(0, kBranches);
    const std::string shown = printable(name.substr(kBranches.size()));
    if (!is_valid(name)) {
      throw Error(fmt::format("git does not allow '{}' as the name of a branch", shown),
                  "give another; man git-check-ref-format has the rules", ExitCode::usage);
    }
    report_.branch.before = users_.value(name);
    if (const std::string target = branch_in(report_.branch.before); !target.empty()) {
      throw Error(fmt::format("branch {} is only another name for {}", shown, printable(short_ref_name(target))),
                  "give that name, or a new one", ExitCode::conflict);
    }
    if (const auto other = users_.ref_in_the_way(name)) {
      throw Error(fmt::format("there can be no branch {} beside branch {}", shown, printable(short_ref_name(*other))),
                  "give another name", ExitCode::conflict);
    }
  }

  void find_tip() {
    tip_ = checkout_.head().commit;
    try {
      uncommitted_ = find_uncommitted(checkout_, find_real_changes(checkout_.work_tree()));
    } catch (const Error&) {
      if (options_.message) throw;
      report_.notes.emplace_back("warning: cannot tell whether the stage has uncommitted files too");
    }
    if (!options_.message || uncommitted_.files.empty()) {
      report_.uncommitted_files = uncommitted_.files.size();
    } else {
      const NewCommit commit{tree_with(checkout_, uncommitted_.files), ids_of(tip_),
                             git_.run({"stripspace"}, *options_.message)};
      tip_ = commit_as_user(stage_.workspace(), checkout_.objects_directory(), commit, false);
      report_.committed_files = uncommitted_.files.size();
    }
    for (const std::string& path : options_.message ? uncommitted_.submodules : std::set<std::string>()) {
      const auto submodule = checkout_.submodule(path);
      if (submodule && submodule->users() != nullptr &&
          find_uncommitted(*submodule, find_real_changes(checkout_.work_tree())).files.empty()) {
        continue;
      }
      report_.notes.push_back(
          fmt::format("warning: {} is a repository of its own, so its files are not in the commit", printable(path)));
    }
  }

  // Returns the landing that gave the branch its present value, or null.
  const Landing* last_landing() const {
    const auto found = std::ranges::find_if(landings_, [&](const Landing& landing) {
      return landing.branch == report_.branch.name && landing.landed == report_.branch.before;
    });
    return found == landings_.end() ? nullptr : &*found;
  }

  // True if the stage has only added ordinary commits since that landing, which can be replayed on top of it.
  bool goes_on_from(const Landing& last) const {
    if ((options_.signs && !last.is_signed) || (onto_ && !is_ancestor(git_, *onto_, last.landed))) return false;
    if (!is_ancestor(git_, last.source, *tip_)) return false;
    return std::ranges::all_of(commits_between(git_, {last.source}, {*tip_}),
                               [](const Commit& commit) { return commit.parents.size() == 1; });
  }

  // Returns the tips of history that others may have, and that `--sign` must therefore not rewrite. The branch that is
  // being landed does not count, nor do its copies on remotes.
  ObjectIds published_tips() {
    RefMap refs = users_.refs();
    for (const auto& ref : checkout_.repository().refs(GitSide::stage)) {
      if (ref.first.starts_with("refs/remotes/")) refs.insert_or_assign(ref.first, ref.second);
    }
    const std::string ending = "/" + short_ref_name(report_.branch.name);
    std::erase_if(refs, [&](const auto& ref) { return ref.first.ends_with(ending); });
    // Nor do the branches that this stage has landed on, which hold the same commits.
    for (const Landing& landing : landings_) refs.erase(landing.branch);
    ObjectIds tips = existing_objects(git_, tips_of(refs));
    if (report_.branch.before && last_landing() == nullptr) tips.push_back(*report_.branch.before);
    return tips;
  }

  // Replays or signs the commits as the options ask, and sets the branch's new value. Returns false at a conflict.
  bool rewrite() {
    if (options_.rebases) onto_ = users_.head().commit;
    ReplayRequest request{ids_of(checkout_.start()), *tip_, onto_.value_or(""), stage_.workspace()};
    request.signs = options_.signs && !options_.dry_run;
    if (const Landing* last = last_landing(); last != nullptr && goes_on_from(*last)) {
      request.upstream = {last->source};
      request.onto = last->landed;
    } else if (options_.signs && !onto_) {
      std::ranges::copy(published_tips(), std::back_inserter(request.upstream));
    }
    if (request.onto.empty() && !request.signs) {
      report_.branch.after = tip_;
      return true;
    }
    Replayed replayed = replay(git_, request);
    report_.branch.after = replayed.tip;
    report_.dropped = replayed.dropped;
    if (!replayed.tip) report_.conflict = std::move(replayed.conflicts.back());
    return replayed.tip.has_value();
  }

  bool may_move_branch() {
    const RefMove& branch = report_.branch;
    if (auto work_tree = users_.work_tree_on(branch.name)) {
      report_.work_tree = std::move(*work_tree);
      return stop(State::checked_out);
    }
    report_.lost = commits_between(git_, {*branch.after}, ids_of(branch.before));
    if (report_.lost.empty()) return true;
    if (const Landing* last = last_landing()) {
      report_.replaces_own = last->source == tip_ || lives_on(git_, *branch.before, *branch.after);
    }
    return report_.replaces_own || options_.forces || stop(State::would_lose_commits);
  }

  const store::Stage& stage_;
  const LandOptions& options_;
  Snapshots snapshots_;
  const Roots roots_;
  StagedCheckout checkout_;
  const UsersRepository& users_;
  const Git& git_;
  const std::vector<Landing> landings_;
  Uncommitted uncommitted_;
  RefValue tip_;        // the stage's last commit, including the one that `message` makes
  RefValue onto_;       // the user's HEAD, for a rebase
  std::string landed_;  // the workspace's version of `tip_`, after replaying or signing
  std::optional<Delivery> delivery_;
  LandReport report_;
};

}  // namespace

LandReport land(const store::Stage& stage, const LandOptions& options, const Feedback& feedback) {
  if (options.message && options.message->find_first_not_of(" \t\r\n") == std::string::npos) {
    throw Error("the message of a commit cannot be empty", "give -m some words", ExitCode::usage);
  }
  if (options.dry_run || !stage.exists()) {
    Lander lander(stage, options, std::nullopt);
    lander.plan();
    return lander.take_report();
  }
  Session session(stage, feedback);
  LandReport report;
  session.retry([&](const Intent::Options& intent_options) {
    const uint32_t mark = session.mark();
    if (options.signs) session.release_editor();  // Signing may wait for a passphrase.
    Lander lander(stage, options, mark);
    if (lander.plan()) {
      lander.carry_out(session, {Action::land, stage.name(), Time::now(), 0, 0, mark, mark}, intent_options);
    }
    report = lander.take_report();
  });
  return report;
}

}  // namespace stage::stager
