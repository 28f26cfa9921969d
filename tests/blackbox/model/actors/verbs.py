"""What each verb is entitled to do: checks its outcome, and brings the stage's ledger up to date."""

from dataclasses import dataclass, field, replace

from model.actors import demand, file_laws, git_laws
from model.actors.ledger import NEVER_CALM, Claim, Ledger
from model.actors.sight import CHECKOUT, Sight, differing, is_under
from model.actors.steps import WORKTREE


@dataclass
class Undoable:
    kind: str
    time: int
    ledger: Ledger  # as it was before
    calm: set
    taken: set  # the claims that the verb ended or changed
    before: Sight
    after: Sight


@dataclass
class Stage:
    ledger: Ledger
    checkpoints: dict = field(default_factory=dict)  # a Ledger by label, oldest first
    undoable: list = field(default_factory=list)


class Verb:
    """One verb that has run. `judge` comes before the Past has heard of it, and `record` after."""

    def __init__(self, world, stage, step, done, before):
        self.world, self.stage, self.step, self.done, self.before = world, stage, step, done, before
        self.past = stage.ledger.past
        # Conflict markers give 5 even if something guarded stays behind.
        self.code = 4 if done.code == 5 and "guarded change" in done.err else done.code
        self.old = stage.ledger.copy()
        self.calm = self.old.calm_paths()
        self.source = stage.checkpoints[step.label] if step.kind == "apply" and step.label else self.old
        self.calm_in_checkpoints = {label: ledger.calm_paths() for label, ledger in stage.checkpoints.items()}

    @property
    def has_failed(self):
        return self.code not in (0, 4, 5)

    def judge(self, after):
        kind = self.step.kind
        if self.has_failed:
            demand(self._may_fail(), f"manual: {kind} exits {self.code} without cause", self.done.err)
            file_laws.check_refusal(self.before, after)
        elif kind == "apply":
            file_laws.check_apply(self.step, self.code, self.source, self.before, after)
            git_laws.check_apply(self.world, self.step, self.code, self.source, self.before, after)
            git_laws.check_worktrees(self.world, self.before, after)
        elif kind == "undo" and self.stage.undoable and self.stage.undoable[-1].kind == "apply":
            file_laws.check_undo_of_apply(self.stage.undoable[-1], self.before, after)
            git_laws.check_undo_of_apply(self.stage.undoable[-1], self.before, after)
            git_laws.check_worktrees(self.world, self.before, after)
        else:
            file_laws.check_workspace_untouched(self.before, after)
        if kind == "discard" and not self.has_failed and self.step.paths != (".git",):
            file_laws.check_discard(self.step, after)
        if kind in ("checkpoint", "fork", "gc"):
            rule = f"manual: {kind} changed the view"
            file_laws.demand_same(self.before.view.entries, after.view.entries, rule)
            file_laws.demand_same(self.before.view_git, after.view_git, rule)

    def _may_fail(self):
        step, code = self.step, self.code
        if code == 1 and step.paths and "no change" in self.done.err:
            return bool(step.label) or not any(is_under(path, step.paths[0]) for path in self.before.listed())
        if code == 3 and step.kind == "apply":
            return self.source.calm_paths() != self.source.files.keys() or not self.source.is_git_calm()
        if code != 3 or step.kind != "undo" or not self.stage.undoable:
            return False
        # A git command can leave refs and index as they were, and yet write a reflog that the undo would overwrite.
        rewritten = differing(self.stage.undoable[-1].after.git_files, self.before.git_files)
        return self._has_anything_happened() or any(
            f".git/{name} has been changed" in self.done.err for name in rewritten
        )

    def _has_anything_happened(self):
        then, now = self.stage.undoable[-1].after, self.before
        return any(
            one != other
            for one, other in (
                (then.workspace.entries, now.workspace.entries),
                (then.view.entries, now.view.entries),
                (then.workspace_git, now.workspace_git),
                (then.view_git, now.view_git),
                (then.listed() if then.status else now.listed(), now.listed()),
            )
        )

    def record(self, after, is_undoable):
        if self.has_failed:
            return
        kind = self.step.kind
        if kind in ("apply", "discard", "restore", "checkpoint", "undo"):
            getattr(self, f"_record_{kind}")(after)
        if kind in ("apply", "discard", "restore"):
            has_changed = self.before.workspace.entries != after.workspace.entries
            has_changed |= self.before.workspace_git != after.workspace_git
            demand(is_undoable or not has_changed, "manual: an apply cannot be undone")
            if is_undoable:
                taken = differing(self.old.files, self.stage.ledger.files)
                self.stage.undoable.append(
                    Undoable(kind, self.past.now, self.old, self.calm, taken, self.before, after)
                )

    def _record_checkpoint(self, _):
        self.stage.checkpoints[self.step.label] = self.old.copy()

    def _record_restore(self, _):
        self.stage.ledger = self.stage.checkpoints[self.step.label].copy()

    def _record_discard(self, after):
        ledger, paths = self.stage.ledger, self.step.paths
        if paths in ((), (".git",)):
            ledger.forget_git()
        elif is_under(paths[0], WORKTREE):
            self._let_go_of_git(after)
        is_about_git = paths and (paths[0] == ".git" or is_under(paths[0], WORKTREE))
        selected = ledger.selected_by((*paths, WORKTREE) if is_about_git else paths)
        named = {path for path in selected if not paths or is_under(path, paths[0])}
        self._settle(selected, named, after)

    def _record_apply(self, after):
        ledger, step = self.stage.ledger, self.step
        is_whole = self.code in (0, 5) and not step.label and not step.has("-p")
        changed = differing(self.before.workspace.entries, after.workspace.entries)
        if is_whole and step.paths in ((), (".git",)):
            ledger.forget_git()
        else:
            self._let_go_of_git(after)
        if step.label:
            self._record_apply_of_checkpoint(changed, after)
            return
        selected = self.old.applied_by(step)
        if not step.has("workspace"):
            lost = ledger.unlanded_tokens() - after.view.tokens()
            demand(not lost, "work: lines of the agent's are gone from the view", sorted(lost))
        if CHECKOUT in self.old.git and after.workspace_git[CHECKOUT] != self.old.git[CHECKOUT].shown:
            self.calm -= self.old.only_switched() & differing(self.before.view.entries, after.view.entries)
        shown = {path: ledger.files[path].shown for path in self.calm}
        file_laws.demand_same(shown, after.view.entries, "work: apply changed the agent's file in the view", self.calm)
        named = {path for path in selected if not step.paths or is_under(path, step.paths[0])}
        self._settle(selected, named | changed if is_whole else changed, after)
        ledger.take_as_calm(self.calm)

    def _settle(self, selected, named, after):
        """The verb may have taken the `selected` claims, and has taken those `named` where both sides now agree."""
        ledger = self.stage.ledger
        unequal = differing(after.workspace.entries, after.view.entries)
        moved = differing(self.before.view.entries, after.view.entries)
        if not self.step.paths and not self.step.has("-p") and self.code != 4:
            ledger.forget(selected)
        for path in selected & ledger.files.keys():
            group = self.old.tied_to([path])
            if not group & unequal and group & named and (len(group) == 1 or not self.step.has("-p")):
                ledger.forget([path])
            elif group & moved or (path not in unequal and (self.step.kind == "discard" or len(group) > 1)):
                claim = ledger.files[path].showing(self.before.view.entries.get(path), after.view.entries.get(path))
                ledger.files[path] = replace(claim, since=NEVER_CALM)
                self.calm -= group

    def _record_apply_of_checkpoint(self, changed, after):
        """What the agent did after the checkpoint is now a change to what has landed."""
        ledger = self.stage.ledger
        was_calm = self.calm_in_checkpoints[self.step.label]
        for other, calm in [(ledger, self.calm), *((self.stage.checkpoints[k], v) for k, v in self._later_ones())]:
            other.take_as_calm({path for path in changed & calm & was_calm if self._follows(other, path)})
        for path in self.source.tied_to(changed):
            landed, shown = after.workspace.entries.get(path), self.before.view.entries.get(path)
            info = after.workspace.stats.get(path)
            claim = ledger.files.get(path) or Claim(shown, NEVER_CALM, info and info.st_ino)
            ties = self.source.files[path].ties if path in self.source.files else frozenset()
            ledger.files[path] = replace(claim.showing(landed, shown), ties=claim.ties | ties)
            for label, _ in self._later_ones():
                files = self.stage.checkpoints[label].files
                later = files.get(path) or Claim(self.before.workspace.entries.get(path), NEVER_CALM)
                files[path] = later.showing(landed, later.shown)
        if self.step.has("workspace"):
            overruled = self.source.unlanded_tokens() - after.view.tokens()
            self.past.tokens |= overruled
        if ledger.git_used_at is None:
            ledger.git_used_at = self.source.git_used_at

    def _later_ones(self):
        labels = list(self.calm_in_checkpoints)
        return [(label, self.calm_in_checkpoints[label]) for label in labels[labels.index(self.step.label) + 1 :]]

    def _follows(self, ledger, path):
        """Whether the claim there grew out of that of the applied checkpoint."""
        earlier, later = self.source.files[path], ledger.files[path]
        return not later.ties and later.edits[: len(earlier.edits)] == earlier.edits

    def _let_go_of_git(self, after):
        """Where a part of git was taken or set aside, the view shows the workspace's."""
        ledger = self.stage.ledger
        is_taken = self.step.kind == "discard" or self.before.git_files != after.git_files
        is_taken |= self.code == 0 and self.source.may_take_git(self.step)
        for key, claim in list(ledger.git.items()):
            was_offered = key in self.source.git and self.source.git[key].shown == claim.shown
            if is_taken and was_offered and after.view_git.get(key) == after.workspace_git.get(key):
                del ledger.git[key]

    def _record_undo(self, after):
        if not self.stage.undoable:
            return
        is_direct = not self._has_anything_happened()
        undone = self.stage.undoable.pop()
        if is_direct:
            rule = f"work: undo of {undone.kind} did not bring back the view"
            sure = differing(undone.before.view.entries, after.view.entries)
            sure = {path for path in sure if path in undone.calm or not undone.ledger.may_differ(path)}
            file_laws.demand_same(undone.before.view.entries, after.view.entries, rule, sure)
        present = self.stage.ledger
        newer = {path for path, claim in present.files.items() if claim.edits and claim.edits[-1] > undone.time}
        ledger = self.stage.ledger = undone.ledger.copy() if undone.kind == "restore" else present.copy()
        changed = differing(self.before.workspace.entries, after.workspace.entries)
        for path in (undone.taken | changed) - newer:
            ledger.forget([path])
            if path in undone.ledger.files:
                ledger.files[path] = undone.ledger.files[path]
        for path in newer:
            ledger.files[path] = present.files[path]
        self._record_restaged(undone, newer, changed, is_direct, after)
        self._record_git_undone(undone, present, is_direct)

    def _record_restaged(self, undone, newer, changed, is_direct, after):
        """A path that was staged again since keeps its newer version, which then stands for both changes."""
        ledger = self.stage.ledger
        if is_direct:
            ledger.take_as_calm(undone.calm if undone.kind == "apply" else set())
            return
        for path in (undone.taken | changed) if undone.kind != "restore" else ():
            claim = ledger.files.get(path) or Claim(None, NEVER_CALM)
            earlier = undone.ledger.files.get(path) or claim
            is_reworked = any(is_under(path, other) or is_under(other, path) for other in newer)
            is_reworked |= undone.after.view.entries.get(path) != self.before.view.entries.get(path)
            if is_reworked or undone.kind == "apply":
                shown = claim.shown if path in newer or not is_reworked else after.view.entries.get(path)
                claim = replace(claim, added=claim.added | earlier.added, removed=claim.removed | earlier.removed)
                claim = claim.showing(after.workspace.entries.get(path), shown)
                ledger.files[path] = replace(claim, since=NEVER_CALM, ties=claim.ties | earlier.ties)

    def _record_git_undone(self, undone, present, is_direct):
        ledger = self.stage.ledger
        newer = {key: claim for key, claim in present.git.items() if claim.edited > undone.time}
        # One that the workspace has too is no change, and gives way to what comes back. A verb that took only files
        # has nothing of git's to bring back.
        took_git = undone.kind != "apply" or undone.before.git_files != undone.after.git_files
        took_git |= undone.before.view_git != undone.after.view_git
        newer = {
            key: claim
            for key, claim in newer.items()
            if present.holds_own_git_value(key) or key not in undone.ledger.git or not took_git
        }
        ledger.git = (ledger.git if undone.kind != "restore" else {}) | undone.ledger.git | newer
        times = [time for time in (undone.ledger.git_used_at, present.git_used_at) if time is not None]
        ledger.git_used_at = undone.ledger.git_used_at if is_direct and not newer else min(times, default=None)
        if is_direct and present.git_used_at is not None:
            ledger.git_used_at = min(times)
