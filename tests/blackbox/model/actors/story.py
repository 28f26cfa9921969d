"""Takes each step, looks at both sides, and calls the checks."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from model.actors import Broken, file_laws, git_laws
from model.actors.ledger import Ledger, Past
from model.actors.sight import CHECKOUT, Checkout, differing, is_directory, read_git, read_tree, read_view
from model.actors.verbs import Stage, Verb
from model.actors.watcher import Watcher
from model.actors.world import within_a_second

CHANGING_VERBS = ("apply", "discard", "undo", "restore")


class Outcome(NamedTuple):
    step: object
    code: int | None
    sight: object
    ends_with_remount: bool = False


class Story:
    def __init__(self, world):
        self.world = world
        self.sight = world.look_at_workspace()
        self.sight.view, self.sight.view_git = read_tree(world.view), read_git(world.git, world.view)
        self.past = Past(self.sight)
        self.stages = {world.name: Stage(Ledger(self.past))}
        self.steps = []
        self.outcomes = []
        self.is_checking = True  # if not, it only keeps the ledgers, which is much quicker
        self.said = ""  # by the last command

    @property
    def stage(self):
        return self.stages[self.world.name]

    def is_possible(self, step):
        """Not if a shorter story has lost the step that made its checkpoint or its stage."""
        if step.kind == "switch":
            return step.name in self.stages
        return step.kind == "checkpoint" or not step.label or step.label in self.stage.checkpoints

    def take(self, step):
        self.steps.append(step)
        self.past.now += 1
        self.said = ""
        before = self.sight
        if step.actor == "stage" and step.kind not in ("remount", "switch"):
            done, after = self._take_verb(step, before)
        else:
            done, after = self._take_other(step, before)
        self._record_commits(before, after)
        remounts = self.world.remounts
        self._check_both_sides(step, before, after)
        self.sight = after
        self.outcomes.append(Outcome(step, done and done.code, after, self.world.remounts > remounts))

    def _record_commits(self, before, after):
        old, new = (sight.workspace_git[CHECKOUT].commit for sight in (before, after))
        if old != new:
            paths = self.world.git(self.world.workspace / ".git", "diff-tree", "-r", "--name-only", old, new).split()
            self.past.committed_at |= dict.fromkeys(paths, self.past.now)

    def _perform(self, step, before):
        done = self.world.perform(step)
        self.said = f"exit {done.code}\n{done.err}" if done else ""
        after = self.world.look_at_workspace(before)
        after.view_git = before.view_git
        within_a_second(lambda: self._look_at_view(step, after))
        return done, after

    def _look_at_view(self, step, after):
        after.view = read_view(self.world.view, self.sight.view)
        if step.kind not in ("edit", "move", "link") or step.unmounted:
            after.view_git = read_git(self.world.git, self.world.view)
        # Where the two sides are alike, law 1 holds whatever status lists.
        if after.view.entries != after.workspace.entries or after.view_git != after.workspace_git:
            self._ask_status(after)
            if after.status:
                file_laws.check_unlisted(after)

    def _ask_status(self, sight):
        if self.is_checking and sight.status is None:
            sight.status = self.world.status()

    def _take_other(self, step, before):
        done, after = self._perform(step, before)
        self.past.record(step, before, after)
        if step.actor != "user":
            file_laws.check_workspace_untouched(before, after)
        if step.actor == "agent":
            self._record_agent(step, done, before, after)
        return done, after

    def _record_agent(self, step, done, before, after):
        ledger = self.stage.ledger
        ledger.record_files(step if done.code == 0 else replace(step, kind="edit"), before, after)
        if step.kind == "git":
            ledger.record_git(before, after)

    def _take_verb(self, step, before):
        world = self.world
        with contextlib.closing(Watcher()) as watcher:
            is_watched = step.kind in CHANGING_VERBS and not step.unmounted
            if is_watched:
                watcher.watch(world.view, ["", *(p for p, entry in before.view.entries.items() if is_directory(entry))])
            objects = git_laws.objects(world) if step.kind in ("apply", "undo") else set()
            stamp, entries = world.stamp(), world.undo_entries()
            if step.kind in ("apply", "discard", "undo"):
                self._ask_status(before)
            done, after = self._perform(step, before)
            if step.kind in CHANGING_VERBS:
                self._ask_status(after)
            if step.kind == "apply" and step.has("workspace", "markers"):
                for ledger in self.stage.ledger, self.stage.checkpoints.get(step.label, self.stage.ledger):
                    ledger.dispute_committed_paths()
            verb = Verb(world, self.stage, step, done, before)
            if self.is_checking:
                verb.judge(after)
            if before.git_files != after.git_files:
                git_laws.check_verb(world, done.err, objects, before, after)
            file_laws.check_times(stamp, before, after)
            if is_watched:
                within_a_second(lambda: file_laws.check_heard(watcher, before, after))
        self.past.record(step, before, after)
        verb.record(after, is_undoable=bool(world.undo_entries() - entries))
        if step.kind == "fork":
            self._record_fork(step)
        return done, after

    def _record_fork(self, step):
        checkpoints = self.stage.checkpoints
        labels = list(checkpoints)
        kept = labels[: labels.index(step.label) + 1] if step.label else labels
        ledger = checkpoints[step.label] if step.label else self.stage.ledger
        self.stages[step.name] = Stage(ledger.copy(), {label: checkpoints[label].copy() for label in kept})

    def _check_both_sides(self, step, before, after):
        world = self.world
        for stage in self.stages.values():
            for ledger in stage.ledger, *stage.checkpoints.values(), *(entry.ledger for entry in stage.undoable):
                ledger.follow_links(after.workspace)

        def check_view():
            try:
                file_laws.check_view(self.stage.ledger, after)
                git_laws.check_view(self.stage.ledger, after)
            except Broken:
                self._look_at_view(step, after)
                raise

        if self.is_checking:
            within_a_second(check_view)
            self._check_sound(step, before, after)
        may_lag = step.actor == "user" and self._may_lag(before, after)
        if step.actor != "stage" and not step.unmounted and (may_lag or self._may_let_go(before, after)):
            world.remount()
            self._look_at_view(replace(step, unmounted=True), after)
            if self.is_checking:
                check_view()

    def _check_sound(self, step, before, after):
        has_changed = before.git_files != after.git_files
        if has_changed and step.actor != "user":
            git_laws.check_sound(self.world, self.world.workspace)
        is_own = self.stage.ledger.git_used_at is not None
        if is_own and (has_changed or step.kind in ("git", "switch", *CHANGING_VERBS)):
            git_laws.check_sound(self.world, self.world.view)

    def _may_lag(self, before, after):
        """A moved or linked file shows the user's edit within a second, but the model cannot tell what to wait for.
        A new mount shows it at once, and so keeps the next step from racing."""
        ledger = self.stage.ledger
        changed = differing(before.workspace.versions(), after.workspace.versions())
        return any(ledger.may_differ(path) for path in changed)

    def _may_let_go(self, before, after):
        """Likewise for a checkout that the agent has put back as it was, and for a branch that it has just left: each
        follows the user's within a second."""
        left = {value.branch for value in before.view_git.values() if isinstance(value, Checkout)}
        left -= {value.branch for value in after.view_git.values() if isinstance(value, Checkout)}
        keys = differing(after.workspace_git, after.view_git)
        held = [key for key in keys if key in left or isinstance(after.view_git.get(key), Checkout)]
        return any(not self.stage.ledger.holds_own_git_value(key) for key in held)
