"""What the agent has changed in one stage or checkpoint, taken from what its own steps did to the view.

A claim is *calm* while the workspace has not changed at its path, nor at a path that a move or a hard link ties to it.
Then the laws fix every byte of the outcome. Otherwise both sides have worked there, and the model follows only the
lines: who wrote each, and who took it out.
"""

import collections
import itertools
from dataclasses import dataclass, field, replace

from model.actors.sight import CHECKOUT, Checkout, ancestors, differing, is_under, tokens
from model.actors.steps import GUARDED, WORKTREE

NEVER_CALM = -2


class Past:
    """What has happened to the workspace, by whoever's hand. Time is the number of the step."""

    def __init__(self, first):
        self.now = 0
        self.changed_at = collections.defaultdict(lambda: -1)
        self.git_changed_at = -1
        self.user_changed_git_at = {}
        self.git_states = [(0, first.workspace_git)]
        self.tokens = first.workspace.tokens()  # all that were ever there
        self.removed = set()  # the tokens that have left some path
        self.linked_inodes = set()
        self.indexed = set()  # the paths at which the view's index has ever differed from the workspace's
        self.committed_at = {}  # when the commit of the workspace's HEAD last changed at a path
        self.switches = set()  # the steps in which the agent ran git switch

    def record(self, step, before, after):
        if step.actor == "user":
            self.user_changed_git_at |= dict.fromkeys(differing(before.workspace_git, after.workspace_git), self.now)
        for path in differing(before.workspace.versions(), after.workspace.versions()):
            self.changed_at[path] = self.now
            self.removed |= tokens(before.workspace.entries.get(path)) - tokens(after.workspace.entries.get(path))
        if before.git_files != after.git_files:
            self.git_changed_at = self.now
        self.git_states.append((self.now, after.workspace_git))
        rows = (set(state[CHECKOUT].index) for state in (before.view_git, after.view_git, after.workspace_git))
        self.indexed |= {row.split("\t")[1] for one, other in itertools.pairwise(rows) for row in one ^ other}
        if step.actor == "agent" and step.command.startswith("git switch"):
            self.switches.add(self.now)
        self.tokens |= after.workspace.tokens()
        stats = after.workspace.stats
        self.linked_inodes |= {stats[path].st_ino for path in stats if len(after.workspace.names_of(path)) > 1}

    def has_changed(self, path, since):
        """At the path, above it or under it."""
        return any(
            time > since and (is_under(other, path) or is_under(path, other)) for other, time in self.changed_at.items()
        )

    def git_values(self, key, since=0):
        return [state.get(key) for time, state in self.git_states if time >= since]


@dataclass(frozen=True)
class Claim:
    shown: object  # the Entry that the agent left, or None
    since: int
    inode: int | None = None  # of the workspace's file when the agent first changed it
    edits: tuple = ()  # the steps that changed it
    added: frozenset = frozenset()  # tokens that the agent put at this path
    removed: frozenset = frozenset()  # and took from it
    ties: frozenset = frozenset()

    def showing(self, old, new):
        """With the tokens that came and went as the path changed from `old` to `new`."""
        gained, lost = tokens(new) - tokens(old), tokens(old) - tokens(new)
        return replace(self, shown=new, added=self.added | gained, removed=self.removed | lost)


@dataclass(frozen=True)
class GitClaim:
    shown: object
    since: int  # the first step that changed it
    edited: int  # and the last
    earlier: tuple  # the values that the agent gave it before


def _has_user_committed(shown, values):
    """Whether the agent changed only the index, and the user has since moved on with just that index."""
    if not isinstance(shown, Checkout):
        return False
    values = [value for value in values if value]
    is_only_index = any(value._replace(index=shown.index) == shown for value in values)
    return is_only_index and any(value.index == shown.index for value in values)


@dataclass
class Ledger:
    past: Past
    files: dict = field(default_factory=dict)
    git: dict = field(default_factory=dict)
    git_used_at: int | None = None  # when the agent first ran a git command that writes

    def copy(self):
        return replace(self, files=dict(self.files), git=dict(self.git))

    def tied_to(self, paths):
        """Those paths, and all that moves and hard links join them to."""
        found = set(paths)
        while True:
            more = {path for path, claim in self.files.items() if claim.ties & found}
            more |= {tie for path in found & self.files.keys() for tie in self.files[path].ties}
            if more <= found:
                return found
            found |= more

    def is_calm(self, path):
        return path in self.calm_paths()

    def calm_paths(self):
        disputed = {
            path for path, c in self.files.items() if c.since == NEVER_CALM or self.past.has_changed(path, c.since)
        }
        # A dispute spreads along ties, up to the directories that the agent changed, and down from those.
        while True:
            more = self.tied_to(disputed)
            more |= {parent for path in more for parent in ancestors(path) if parent in self.files}
            more |= {path for path in self.files if more.intersection(ancestors(path))}
            if more <= disputed:
                return self.files.keys() - disputed
            disputed |= more

    def is_git_calm(self):
        return self.git_used_at is None or self.past.git_changed_at <= self.git_used_at

    def may_differ(self, path):
        """Whether the agent's work can account for a difference between the view and the workspace there."""
        if path in self.files or any(is_under(claimed, path) and not self.is_calm(claimed) for claimed in self.files):
            return True
        # The user added it to a directory that the agent has moved, deleted or replaced.
        above = [self.files[parent] for parent in ancestors(path) if parent in self.files]
        return any(claim.ties or claim.shown is None or claim.shown.mode[0] != "d" for claim in above)

    def selected_by(self, paths):
        """The claims that a verb with these PATHs may take: with their ties, and the directories that they need."""
        if not paths:
            return set(self.files)
        found = set(paths)
        while True:
            more = self.tied_to(found | {path for path in self.files if any(is_under(path, top) for top in paths)})
            more |= {parent for path in more for parent in ancestors(path) if parent in self.files}
            replaced = {path for path in more & self.files.keys() if not self._is_plain_directory(path)}
            more |= {path for path in self.files if replaced.intersection(ancestors(path))}
            if more <= found:
                return found
            found |= more

    def may_take_git(self, step):
        """Whether an apply selects git, or a part of an operation that goes whole. Git's files then go along."""
        if not step.paths and not step.has("-p"):
            return True
        selected = self.selected_by(step.paths)
        is_rebasing = any(isinstance(claim.shown, Checkout) and claim.shown.rebase for claim in self.git.values())
        is_named = ".git" in step.paths or GUARDED in step.paths
        return is_named or is_rebasing or any(is_under(path, WORKTREE) for path in selected)

    def applied_by(self, step):
        """Git takes along the files that its commits or its index change, and those of a worktree."""
        takes_git = step.paths and self.git_used_at is not None and self.may_take_git(step)
        return self.selected_by((*step.paths, *self.past.indexed, WORKTREE) if takes_git else step.paths)

    def only_switched(self):
        """The paths that are as the agent's git switch left them."""
        return {path for path, claim in self.files.items() if self.past.switches.intersection(claim.edits[-1:])}

    def dispute_committed_paths(self):
        """What the user has committed since the agent first used git may be taken for the agent's to undo. A change
        there is a conflict, whichever came first."""
        for path, claim in list(self.files.items()):
            if self.git_used_at is not None and self.past.committed_at.get(path, -1) > self.git_used_at:
                self.files[path] = replace(claim, since=NEVER_CALM)

    def _is_plain_directory(self, path):
        claim = self.files[path]
        return claim.shown is not None and claim.shown.mode[0] == "d" and not claim.ties

    def unlanded_tokens(self, paths=None):
        """The agent's lines that exist only in the stage."""
        claims = [claim for path, claim in self.files.items() if paths is None or path in paths]
        return tokens(*(claim.shown for claim in claims)) - self.past.tokens

    def record_files(self, step, before, after):
        """Notes a step of the agent's."""
        changed = differing(before.view.entries, after.view.entries)
        groups = [before.view.names_of(path) | after.view.names_of(path) for path in changed]
        groups = [group for group in groups if len(group) > 1]
        if step.kind in ("move", "link"):
            present = before.view.entries.keys() | after.view.entries.keys()
            moved = {path for path in present if any(is_under(path, top) for top in step.paths)}
            groups.append(moved.union(*(before.view.names_of(path) for path in moved)))
        for path in changed.union(*groups):
            old, new = before.view.entries.get(path), after.view.entries.get(path)
            claim = self.files.get(path) or self._new_claim(path, before)
            ties = claim.ties.union(*(group for group in groups if path in group))
            self.files[path] = replace(claim.showing(old, new), ties=ties, edits=(*claim.edits, self.past.now))
        for path in list(self.files):
            group = self.tied_to([path])
            is_taken_back = all(after.view.entries.get(tie) == after.workspace.entries.get(tie) for tie in group)
            same_links = all(after.view.names_of(tie) == after.workspace.names_of(tie) for tie in group)
            if path in self.files and is_taken_back and same_links and self.is_calm(path):
                self.forget(group)

    def _new_claim(self, path, before):
        info = before.workspace.stats.get(path)
        is_level = before.view.entries.get(path) == before.workspace.entries.get(path)
        return Claim(None, self.past.now if is_level else NEVER_CALM, info and info.st_ino)

    def follow_links(self, workspace):
        """A staged change to a file with several names shows under a name that the user gives it later, too."""
        for path, claim in list(self.files.items()):
            if claim.inode in self.past.linked_inodes:
                for name, info in workspace.stats.items():
                    if info.st_ino == claim.inode and name not in self.tied_to([path]):
                        known = self.files.get(name) or Claim(None, NEVER_CALM, claim.inode)
                        self.files[name] = replace(known, since=NEVER_CALM, ties=known.ties | {path})

    def forget(self, paths):
        for path in paths:
            self.files.pop(path, None)

    def take_as_calm(self, paths):
        """The stage's own verb changed the workspace there, which starts no dispute."""
        for path in paths & self.files.keys():
            self.files[path] = replace(self.files[path], since=self.past.now)

    def record_git(self, before, after):
        if self.git_used_at is None:
            self.git_used_at = self.past.now
        changed = differing(before.view_git, after.view_git)
        checkouts = [after.view_git.get(key) for key in changed if key == CHECKOUT or key.startswith("worktrees/")]
        changed |= {value.branch for value in checkouts if isinstance(value, Checkout) and value.branch != "HEAD"}
        for key in changed:
            old = self.git.get(key)
            since, earlier = (old.since, (*old.earlier, old.shown)) if old else (self.past.now, ())
            self.git[key] = GitClaim(after.view_git.get(key), since, self.past.now, earlier)

    def holds_own_git_value(self, key):
        """False if the workspace has had the same value meanwhile: then the stage may have let go of it."""
        claim = self.git.get(key)
        values = self.past.git_values(key, claim.since - 1) if claim else []
        return claim is not None and claim.shown not in values and not _has_user_committed(claim.shown, values)

    def forget_git(self):
        self.git, self.git_used_at = {}, None
