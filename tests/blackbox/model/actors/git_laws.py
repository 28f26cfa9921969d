"""What must hold of the repository, on both sides. `before` and `after` are the Sights around one step."""

import json
import re

from model.actors import demand
from model.actors.file_laws import demand_same
from model.actors.sight import CHECKOUT, STASH, Checkout, commits_in, differing
from model.actors.steps import GUARDED, SIDE, WORKTREE


def check_view(ledger, sight):
    """A Checkout is compared whole. So the view's index differs from its HEAD only where an actor added something, and
    the agent's next commit changes nothing else."""
    workspace, view = sight.workspace_git, sight.view_git
    if ledger.git_used_at is None:
        demand_same(workspace, view, "law 1: git differs in the view, though the agent has changed nothing there")
        return
    own = {key: claim.shown for key, claim in ledger.git.items() if ledger.holds_own_git_value(key)}
    # A worktree of the user's goes when they remove it. The agent's commits stay on its branch.
    gone = {
        key for key in own if key.startswith("worktrees/") and key not in workspace and any(ledger.past.git_values(key))
    }
    own = {key: shown for key, shown in own.items() if key in view or key not in gone}
    demand_same(own, view, "law 2: git in the view is not as the agent left it", own)
    for key in differing(workspace, view) - own.keys():
        known = [*ledger.past.git_values(key), *([ledger.git[key].shown] if key in ledger.git else [])]
        # Where the user switches to a branch that the stage has moved, the view stays at their commit, detached.
        moved = [one for one in known if isinstance(one, Checkout) and view.get(one.branch) != one.commit]
        moved = [one for one in moved if one.branch in ledger.git]
        known += [one._replace(branch="HEAD") for one in moved]
        rule = "law 2: git in the view is in a state that neither side made"
        demand(view.get(key) in known, rule, f"{key} is {view.get(key)}; the workspace has {workspace.get(key)}")
    if sight.status and sight.status["state"] == "clean":
        demand_same(workspace, view, "law 1: git differs in the view of a clean stage")


def check_sound(world, root):
    """It covers the HEAD and the index of each linked worktree too."""
    world.git(root / ".git", "fsck", "--no-dangling", "--no-progress")


def objects(world):
    return set(world.git(world.workspace / ".git", "cat-file", "--batch-all-objects", "--batch-check").splitlines())


def check_verb(world, said, old_objects, before, after):
    """For an apply or an undo that changed the workspace's .git."""
    gone = old_objects - objects(world)
    demand(not gone, "law 3: a verb deleted objects", sorted(gone)[:3])
    old, new = before.workspace_git[CHECKOUT], after.workspace_git[CHECKOUT]
    if (old.branch, old.commit) != (new.branch, new.commit):
        demand(re.search("HEAD|branch", said), "law 5: the user's HEAD moved without a word", said)


def check_worktrees(world, before, after):
    """For any apply or undo."""

    def parts(sight):
        return f"worktrees/{WORKTREE}" in sight.workspace_git, f"{WORKTREE}/.git" in sight.workspace.entries

    is_known, is_there = parts(after)
    demand(is_known == is_there or parts(after) == parts(before), "law 4: half a worktree", f"{is_known=} {is_there=}")
    if (world.workspace / SIDE).exists():
        demand("worktrees/side" in after.workspace_git, "law 3: the user's other worktree was cut off")
    if is_known and is_there:
        world.git(world.workspace / WORKTREE / ".git", "rev-parse", "HEAD")


def check_apply(world, step, code, ledger, before, after):
    """`ledger` is that of what was applied, as it stood before."""
    old, new = before.workspace_git, after.workspace_git
    if not ledger.may_take_git(step):
        demand_same(old, new, "manual: apply changed git, which was not selected")
        return
    shown = {key: claim.shown for key, claim in ledger.git.items()}
    for key in differing(old, new):
        if key.startswith("refs/stage/"):
            continue
        details = f"{key} was {old.get(key)} and is {new.get(key)}; the agent left {shown.get(key, 'it alone')}"
        demand(key in shown, "work: apply changed a part of git that the agent has not", details)
        if key == STASH:
            continue
        demand(new.get(key) == shown[key], "law 4: git is in a state that neither side made", details)
        is_users = ledger.past.user_changed_git_at.get(key, -1) > ledger.git[key].since
        was_seen = old.get(key) in (*ledger.past.git_values(key)[: ledger.git[key].since], *ledger.git[key].earlier)
        if is_users and not was_seen:
            is_on_top = isinstance(new.get(key), str) and old.get(key) in _reachable(world, {key: new[key]})
            # The user has only added to the index what the agent's checkout has too.
            is_on_top |= _adds_nothing(old.get(key), new.get(key), ledger.past.git_values(key)[: ledger.git[key].since])
            demand(is_on_top, "work: apply overwrote what the user did in git", details)
    if code == 0 and not step.has("-p") and step.paths in ((), (".git",)):
        if ledger.is_git_calm():
            demand_same(shown, new, "work: apply left out a part of git", shown)
        own = commits_in(*(value for key, value in shown.items() if ledger.holds_own_git_value(key)))
        missing = own - _reachable(world, new) - _reachable(world, *(state for _, state in ledger.past.git_states))
        demand(not missing, "work: commits of the agent's did not arrive", missing)
    if old != new:
        _check_new_commits(world, step, ledger, before, after)


def _adds_nothing(users, applied, seen):
    if not isinstance(users, Checkout) or not isinstance(applied, Checkout) or users.index != applied.index:
        return False
    return any(one and one._replace(index=users.index) == users for one in seen)


def _reachable(world, *states):
    tips = commits_in(*(value for state in states for value in state.values()))
    return set(world.git(world.workspace / ".git", "rev-list", "--ignore-missing", *tips).split())


def _check_new_commits(world, step, ledger, before, after):
    def on_branches(state):
        return commits_in(*(v for k, v in state.items() if k.startswith("refs/heads/") or isinstance(v, Checkout)))

    known = commits_in(*(value for _, state in ledger.past.git_states for value in state.values()))
    log = world.git(
        world.workspace / ".git",
        *("log", "--ignore-missing", "--no-renames", "--name-only", "--format=%x00%s"),
        *(*on_branches(after.workspace_git), "--not", *known),
    )
    told = json.dumps(before.status)
    for commit in log.split("\0")[1:]:
        subject, *paths = filter(None, commit.splitlines())
        if not step.has("--include-guarded", "--all") and GUARDED not in step.paths:
            demand(GUARDED not in paths, "law 5: a commit that changes a guarded path landed unasked", subject)
        if not step.label:
            demand(json.dumps(subject) in told, "law 5: a commit landed that status did not name", subject)
            unnamed = [path for path in paths if json.dumps(path) not in told]
            demand(not unnamed, "law 5: a commit changes a path that status did not name", f"{subject}: {unnamed}")


def check_undo_of_apply(applied, before, after):
    original, landed = applied.before.workspace_git, applied.after.workspace_git
    old, new = before.workspace_git, after.workspace_git
    keys = differing(original, landed)
    later = differing(landed, old)
    demand_same(old, new, "work: undo changed a part of git that the apply had not", differing(old, new) - keys)
    demand_same(old, new, "work: undo overwrote what the user did in git", later)
    demand_same(original, new, "work: undo did not bring back git's state", keys - later)
