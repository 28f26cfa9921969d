"""What must hold of land and apply --rebase. `verb` is the Verb that has run."""

import re

from model.actors import demand, file_laws
from model.actors.file_laws import demand_same
from model.actors.pinned.commits import as_git_sees, paths_of, unlike_index
from model.actors.pinned.merges import Merge, all_tokens, related
from model.actors.sight import CHECKOUT, differing
from model.actors.steps import GUARDED


def check_land(verb):
    step, before, after, users = verb.step, verb.before, verb.after, verb.users
    old, new = before.workspace_git, after.workspace_git
    file_laws.check_files_untouched(before, after)
    own_files = {path for path in before.git_files | after.git_files if re.search(r"(^|/)(index|HEAD)$", path)}
    demand_same(before.git_files, after.git_files, "manual: land wrote an index or a HEAD", own_files)
    moved = differing(old, new)
    is_one_branch = len(moved) <= 1 and all(key.startswith(f"refs/heads/{step.name}") for key in moved)
    demand(is_one_branch, "manual: land changed more in git than its branch", sorted(moved))
    demand_same(before.view.entries, after.view.entries, "manual: land changed the view's files")
    tip = _check_commit_of_land(verb)
    commits = verb.agents.log(tip, verb.base.commit)
    if not moved:
        if commits and not step.has("--rebase"):
            there = set().union(*(users.subjects(new[key]) for key in new if key.startswith("refs/heads/")))
            verb.check_commits_arrive(commits, there, excused=verb.story.has_shared)
        return
    (branch,) = moved
    subjects = users.subjects(new[branch])
    demand("branch" in verb.done.err, "law 5: land moved a branch without a word", verb.done.err)
    if branch in old:
        lost = users.subjects(old[branch]) - subjects
        demand(not lost, "work: land took commits off a branch", sorted(lost))
    _check_guard(verb, new[branch])
    if step.has("--rebase"):
        _check_replay(verb, tip, old[CHECKOUT].commit, new[branch])
    elif branch not in old:
        demand(new[branch] == tip, "law 5: land made another branch than the view has", new[branch])
    else:
        verb.check_commits_arrive(commits, subjects, excused=verb.story.has_shared)


def _check_commit_of_land(verb):
    """Gives the view's last commit."""
    old, new = verb.before.view_git[CHECKOUT], verb.after.view_git[CHECKOUT]
    if not verb.step.has("-m"):
        demand_same(verb.before.view_git, verb.after.view_git, "manual: land changed git in the view")
    elif old.commit != new.commit:
        demand(verb.agents.resolve(f"{new.commit}~") == old.commit, "work: land -m did not commit on top of HEAD")
        committed, view = verb.agents.files(new.commit), as_git_sees(verb.after.view)
        changed = differing(verb.agents.files(old.commit), committed)
        demand_same(view, committed, "law 5: land -m committed what the view does not show", changed)
        demand(not unlike_index(view, new) & changed, "law 2: land -m left the view's index behind")
    if verb.step.has("-m"):
        edited = verb.base.changed_in(verb.after.view) - verb.base.unsure
        committed = verb.agents.files(new.commit)
        demand_same(as_git_sees(verb.after.view), committed, "work: land -m left out an edit", edited)
    return new.commit


def _check_guard(verb, tip):
    if not verb.step.has("--include-guarded"):
        arrived = verb.users.log(tip, *verb.story.known_commits)
        demand(GUARDED not in paths_of(arrived), "law 5: a commit that changes a guarded path landed unasked")


def _start_of(verb, tip):
    """What the view's commits build on: the base, unless the agent has gone to an older branch."""
    return verb.agents.git("merge-base", tip, verb.base.commit).strip()


def _check_replay(verb, tip, onto, replayed):
    users, agents, start = verb.users, verb.agents, _start_of(verb, tip)
    demand(users.contains(replayed, onto), "work: the replayed commits are not on the user's")
    commits = agents.log(tip, start)
    merge = Merge(agents.files(start), users.files(onto), agents.files(tip), paths_of(commits))
    verb.check_commits_arrive(commits, users.subjects(replayed), excused=merge.disputed)
    if start == verb.base.commit and not verb.story.has_shared:
        merge.check_calm_paths(users.files(replayed), "a replay")
        merge.check_no_line_is_lost(users.files(replayed), "a replay", verb.step, verb.shared_lines())


def may_refuse_land(verb):
    before, step = verb.before, verb.step
    view = before.view_git[CHECKOUT]
    is_new = f"refs/heads/{step.name}" not in before.workspace_git if step.name else False
    return not is_new or step.has("--rebase") or verb.is_git_midway(view) or verb.may_be_guarded()


def check_rebase(verb):
    step, before, after, users = verb.step, verb.before, verb.after, verb.users
    old, new = before.workspace_git[CHECKOUT], after.workspace_git[CHECKOUT]
    demand(old.branch == new.branch, "manual: apply --rebase switched the user's branch")
    others = differing(before.workspace_git, after.workspace_git) - {CHECKOUT, old.branch}
    demand(not others, "manual: apply --rebase changed more in git than the user's checkout", sorted(others))
    _check_guard(verb, new.commit)
    _check_replay(verb, before.view_git[CHECKOUT].commit, old.commit, new.commit)
    work_tree, found = as_git_sees(before.workspace), as_git_sees(after.workspace)
    merge = Merge(users.files(old.commit), work_tree, users.files(new.commit))
    merge.check_calm_paths(found, "apply --rebase")
    merge.check_no_line_is_lost(found, "apply --rebase", step, set())
    # What the user had added stays added, and the index has the new commits everywhere else.
    added = (
        unlike_index(merge.ancestor, old) | _paths(old) - merge.ancestor.keys() | merge.ancestor.keys() - _paths(old)
    )
    stale = (unlike_index(merge.staged, new) | merge.staged.keys() - _paths(new)) - added
    demand(not stale, "law 2: apply --rebase left the user's index behind", sorted(stale))
    lost = {row for row in set(old.index) - set(new.index) if row.split()[3] not in related(merge.by_stage, work_tree)}
    demand(not lost, "work: apply --rebase changed the user's index at another path", sorted(lost))


def _paths(checkout):
    return {row.split()[3] for row in checkout.index}


def may_refuse_rebase(verb):
    before, agents = verb.before, verb.agents
    view, users = before.view_git[CHECKOUT], before.workspace_git[CHECKOUT]
    if verb.is_git_midway(view) or verb.is_git_midway(users) or verb.story.has_shared:
        return True
    start, touched = agents.files(_start_of(verb, view.commit)), paths_of(agents.log(view.commit, verb.base.commit))
    committed = verb.users.files(users.commit)
    if (unlike_index(committed, users) | committed.keys() ^ _paths(users)) & touched:
        return True
    sides = committed, as_git_sees(before.workspace)
    is_in_the_way = any(path in before.workspace.entries for path in touched - sides[1].keys())
    return is_in_the_way or any(Merge(start, side, agents.files(view.commit), touched).disputed for side in sides)


def unshared_lines(verb):
    """The agent's, which the workspace's files have never had, and the base has not from a branch that landed."""
    lines = all_tokens(as_git_sees(verb.before.view)) - verb.story.past.tokens - all_tokens(verb.base.pinned)
    return {line for line in lines if line[0] == "a"}
