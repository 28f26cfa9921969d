"""What each verb is entitled to do to a pinned stage: checks its outcome, and notes what becomes of the base."""

from dataclasses import dataclass, field, replace

from model.actors import demand, file_laws, git_laws
from model.actors.file_laws import demand_same
from model.actors.pinned import landing
from model.actors.pinned.base import Base
from model.actors.pinned.commits import as_git_sees, paths_of, unlike_index
from model.actors.pinned.merges import Merge, all_tokens, related
from model.actors.sight import CHECKOUT, STASH, Sight, differing, is_under
from model.actors.steps import GUARDED


@dataclass(frozen=True)
class Moment:
    """A state of a stage: a checkpoint, or how it was left."""

    base: Base
    sight: Sight


@dataclass
class Undoable:
    kind: str
    time: int
    base: Base  # as it was before
    before: Sight
    after: Sight


@dataclass
class Stage:
    base: Base
    sight: Sight
    checkpoints: dict = field(default_factory=dict)  # a Moment by label, oldest first
    undoable: list = field(default_factory=list)


def demand_same_view(wanted, found, rule):
    demand_same(wanted.view.entries, found.view.entries, rule)
    demand_same(wanted.view_git, found.view_git, f"{rule}, in git")


class Verb:
    """One verb that has run. `judge` comes before the story has heard of it, and `record` after."""

    def __init__(self, story, step, done, before, after):
        self.story, self.stage, self.users, self.agents = story, story.stage, story.users, story.agents
        self.step, self.done, self.before, self.after = step, done, before, after
        self.base = self.stage.base
        self.kind = "rebase" if step.kind == "apply" and step.has("--rebase") else step.kind
        self.has_failed = done.code not in ((0, 4, 5) if self.kind == "apply" else (0, 5))
        self.onto = self._new_base() if self.kind == "sync" else None

    def _new_base(self):
        flags = self.step.flags
        revision = flags[flags.index("--onto") + 1] if "--onto" in flags else "HEAD"
        return Base.at(revision, self.users, self.before)

    def judge(self):
        if self.has_failed:
            demand(self._may_fail(), f"manual: {self.kind} exits {self.done.code} without cause", self.done.err)
            file_laws.check_refusal(self.before, self.after)
            return
        if self.kind not in ("apply", "rebase", "land", "undo"):
            file_laws.check_workspace_untouched(self.before, self.after)
        if self.kind in ("apply", "rebase", "land", "sync") and not self.step.has("workspace"):
            lost = landing.unshared_lines(self) - self.after.view.tokens()
            demand(not lost, "work: lines of the agent's are gone from the view", sorted(lost))
        if self.kind in ("checkpoint", "fork", "gc"):
            demand_same_view(self.before, self.after, f"manual: {self.kind} changed the view")
        elif self.kind in ("land", "rebase"):
            getattr(landing, f"check_{self.kind}")(self)
        else:
            getattr(self, f"_check_{self.kind}")()

    def _may_fail(self):
        code, step = self.done.code, self.step
        if (self.kind, step.paths) == ("apply", (".git",)):
            return code in (1, 2)  # A plain apply takes only files.
        if code == 1 and step.paths and "no change" in self.done.err:
            listed = self.before.listed() - (self._merge_of_apply().disputed if self.kind == "apply" else set())
            return bool(step.label) or not any(is_under(path, step.paths[0]) for path in listed)
        if code == 4:
            return self.kind == "rebase" and self.may_be_guarded()
        if code != 3:
            return False
        if self.kind in ("land", "rebase"):
            return getattr(landing, f"may_refuse_{self.kind}")(self)
        if self.kind == "sync":
            is_disputed = self._merge_of_sync().disputed or self.base.applied or self.story.has_odd_steps
            return is_disputed or self.is_git_midway(self.before.view_git[CHECKOUT]) or not self._is_on_base()
        if self.kind == "apply":
            return self._merge_of_apply().disputed or self._source().base.unsure or self.story.has_odd_steps
        return self.kind == "undo" and self._has_anything_happened()

    def may_be_guarded(self):
        view = self.before.view_git[CHECKOUT].commit
        touched = paths_of(self.agents.log(view, self.base.commit))
        if self.step.has("-m"):
            touched |= differing(self.agents.files(view), as_git_sees(self.before.view))
        return GUARDED in touched and not self.step.has("--include-guarded")

    @staticmethod
    def is_git_midway(checkout):
        return checkout.rebase or any(row.split()[2] != "0" for row in checkout.index)

    def check_commits_arrive(self, commits, subjects, excused):
        """A replay drops one whose change is there already. `excused` is True, or the paths where that may be so."""
        missing = [c for c in commits if c.subject not in subjects and c.paths]
        missing = [c.subject for c in missing if excused is not True and not c.paths & (excused or set())]
        demand(not missing, f"work: {self.kind} lost commits", missing)

    def shared_lines(self):
        """Those that one side may have had from the other, and removed."""
        story = self.story
        return story.past.tokens & (story.seen_by_agent if story.has_shared else story.committed_by_agent)

    def _is_on_base(self):
        """Whether the view's commits are all that parts its HEAD from the base."""
        head = self.before.view_git[CHECKOUT].commit
        is_plain = self.base.kind == "commit" and self.onto.kind == "commit"
        return head == self.base.commit or (is_plain and self.agents.contains(head, self.base.commit))

    def _merge_of_sync(self):
        checkout = self.before.view_git[CHECKOUT]
        touched = paths_of(self.agents.log(checkout.commit, self.base.commit))
        touched |= unlike_index(self.agents.files(checkout.commit), checkout)
        ancestor = self.base.pinned if self.onto.kind == "commit" else self.base.files
        return Merge(ancestor, self.onto.pinned, as_git_sees(self.before.view), touched | self.base.unsure)

    def _check_sync(self):
        old, new = self.before.view_git[CHECKOUT], self.after.view_git[CHECKOUT]
        agents, merge, found = self.agents, self._merge_of_sync(), as_git_sees(self.after.view)
        commits = agents.log(old.commit, self.base.commit)
        if self._is_on_base():
            merge.check_calm_paths(found, "sync")
            merge.check_no_line_is_lost(found, "sync", self.step, self.shared_lines())
            if not commits:
                merge.check_no_line_is_back(found, "sync", self.step, self.base.unsure | self.base.applied.keys())
        demand(agents.contains(new.commit, self.onto.commit), "manual: after sync, HEAD is not on the new base")
        is_detached = self.base.commit == old.commit and old.branch == "HEAD"
        demand(old.branch == new.branch or is_detached or self.story.follows_branch, "manual: sync switched branch")
        upstream = differing(self.story.files_of(self.base.commit), self.users.files(self.onto.commit))
        excused = self.story.has_shared or not self._is_on_base() or related(upstream, merge.ancestor, merge.users)
        self.check_commits_arrive(commits, agents.subjects(new.commit), excused)
        committed = all_tokens(agents.files(old.commit)) | all_tokens(agents.files(self.onto.commit))
        stray = all_tokens(agents.files(new.commit)) - committed - self.story.committed_by_agent
        demand(not stray, "law 2: sync committed lines that were uncommitted", sorted(stray))
        own = {key for key in self.before.view_git if key.startswith("refs/") and key != old.branch}
        own = {
            key for key in own if self.before.view_git[key] not in (self.base.commit, *self.story.past.git_values(key))
        }
        demand_same(self.before.view_git, self.after.view_git, "work: sync changed a ref of the agent's", own - {STASH})
        stashes = set(self.before.view_git.get(STASH, ())) - self.story.known_commits
        demand(stashes <= set(self.after.view_git.get(STASH, ())), "work: sync dropped a stash of the agent's")

    def _source(self):
        return self.stage.checkpoints[self.step.label] if self.step.label else Moment(self.base, self.before)

    def _merge_of_apply(self):
        base, sight = self._source().base, self._source().sight
        return Merge(base.files, as_git_sees(self.before.workspace), as_git_sees(sight.view), base.unsure)

    def _check_apply(self):
        step, merge, found = self.step, self._merge_of_apply(), as_git_sees(self.after.workspace)
        old, new = self.before.workspace_git, self.after.workspace_git
        unsure, changed = self._source().base.unsure, differing(merge.users, found)
        demand(old[CHECKOUT].branch == new[CHECKOUT].branch, "manual: apply switched the user's branch")
        demand(self.users.contains(new[CHECKOUT].commit, old[CHECKOUT].commit), "work: apply took the user's commits")
        git_laws.check_worktrees(self.story.world, self.before, self.after)
        if not step.has("--include-guarded") and not step.paths:
            demand_same(merge.users, found, "law 5: a guarded path landed unasked", {GUARDED})
        trees = merge.ancestor, merge.users, merge.staged
        stray = changed - related(merge.by_stage | unsure, *trees) - merge.disputed
        demand_same(merge.users, found, "work: apply changed a path that the agent has not", stray)
        if not step.label:
            unlisted = changed - self.before.listed() - merge.disputed
            demand_same(merge.users, found, "law 5: apply changed a path that status did not list", unlisted)
        is_whole = self.done.code != 4 and "guarded change" not in self.done.err and not step.has("-p")
        named = {path for path in merge.by_stage if is_whole and (not step.paths or is_under(path, step.paths[0]))}
        merge.check_calm_paths(found, "apply", (named if step.has("-p") else named | changed) - unsure)
        if not step.has("stage"):
            seen = all_tokens(merge.ancestor) | (self.story.seen_by_agent if unsure else set())
            lost = all_tokens(merge.users) - all_tokens(found) - seen
            demand(not lost, "work: apply took lines from the workspace that the agent never had", sorted(lost))
        if is_whole and not step.paths:
            merge.check_no_line_is_lost(found, "apply", step, self.story.seen_by_agent if unsure else set())
            merge.check_no_line_is_back(found, "apply", step, unsure)
        calm = (self.before.view.entries.keys() | self.after.view.entries.keys()) - merge.disputed - unsure
        rule = "manual: apply changed the view where the user has not worked"
        demand_same(as_git_sees(self.before.view), as_git_sees(self.after.view), rule, calm)

    def _check_discard(self):
        old, new = as_git_sees(self.before.view), as_git_sees(self.after.view)
        paths, base = self.step.paths, self.base
        named = {path for path in differing(base.files, new) if not paths or is_under(path, paths[0])}
        demand_same(base.files, new, "manual: the view differs from its base after discard", named - base.unsure)
        demand_same(base.files, new, "work: discard made something up", differing(old, new) - base.unsure)
        demand(paths or not self.after.listed(), "manual: status lists changes after discard", self.after.listed())
        if paths in ((), (".git",)):
            demand(self.after.view_git[CHECKOUT].commit == base.commit, "manual: discard left HEAD off the base")

    def _check_restore(self):
        demand_same_view(self._source().sight, self.after, "work: restore did not bring back the view")

    def _check_undo(self):
        if not self.stage.undoable:
            file_laws.check_refusal(self.before, self.after)
            return
        undone = self.stage.undoable[-1]
        file_laws.check_undo_of_apply(undone, self.before, self.after)
        git_laws.check_undo_of_apply(undone, self.before, self.after)
        if not differing(undone.after.view.entries, self.before.view.entries):
            rule = f"work: undo of {undone.kind} did not bring back the view"
            demand_same(undone.before.view.entries, self.after.view.entries, rule)
            if undone.after.view_git == self.before.view_git:
                demand_same(undone.before.view_git, self.after.view_git, f"{rule}'s git")
        lost = self.before.view.tokens() - undone.after.view.tokens() - self.after.view.tokens()
        lost &= landing.unshared_lines(self) - undone.before.view.tokens()
        demand(not lost, "work: undo lost lines that the agent has written since", sorted(lost))
        later = self.agents.log(self.before.view_git[CHECKOUT].commit, undone.after.view_git[CHECKOUT].commit)
        later = [commit for commit in later if commit.subject[0] == "a"]
        everywhere = set(self.agents.git("log", "--all", "--format=%s").split())
        self.check_commits_arrive(later, everywhere, excused=None)

    def _has_anything_happened(self):
        if not self.stage.undoable:
            return False
        since = self.story.steps[self.stage.undoable[-1].time :]
        if any(step.actor == "agent" and step.kind != "look" for step in since):
            return True
        then, now = self.stage.undoable[-1].after, self.before
        sides = (
            (sight.workspace.versions(), sight.git_files, sight.view.entries, sight.view_git) for sight in (then, now)
        )
        return next(sides) != next(sides)

    def record(self, is_undoable):
        stage, kind, step = self.stage, self.kind, self.step
        if self.has_failed:
            return
        if kind == "checkpoint":
            stage.checkpoints[step.label] = Moment(self.base, self.after)
        elif kind == "restore":
            stage.base = self._source().base
        elif kind == "sync":
            stage.base = self.onto
        elif kind == "rebase" and self.after.view_git[CHECKOUT].commit == self.after.workspace_git[CHECKOUT].commit:
            # The stage goes on from the new commits, unless its uncommitted edits conflict with them.
            if self.story.world.status()["base"]["commit"] != self.base.commit:
                stage.base = Base.at("now" if self.base.kind == "snapshot" else "HEAD", self.users, self.after)
        elif kind == "apply":
            self._record_apply()
        elif kind == "undo" and stage.undoable:
            undone = stage.undoable.pop()
            stage.base = self.base if undone.kind in ("discard", "land") else undone.base
        if kind in ("apply", "rebase", "land", "sync", "discard", "restore"):
            old, new = ((sight.workspace.entries, sight.workspace_git) for sight in (self.before, self.after))
            demand(is_undoable or old == new, f"manual: {kind} cannot be undone")
            if is_undoable:
                stage.undoable.append(Undoable(kind, self.story.past.now, self.base, self.before, self.after))

    def _record_apply(self):
        step, stage, merge = self.step, self.stage, self._merge_of_apply()
        changed = differing(merge.users, as_git_sees(self.after.workspace))
        trees = merge.ancestor, merge.users, merge.staged
        named = {path for path in merge.by_stage if not step.paths or is_under(path, step.paths[0])}
        reached = related(named | changed, *trees) | (merge.disputed if named else set())
        is_whole = self.done.code == 0 and not step.paths
        exact = set() if step.label or step.has("-p", "workspace") else named if is_whole else named & changed
        exact -= differing(as_git_sees(self.before.view), as_git_sees(self.after.view))
        stage.base = self.base.after_applying(exact, merge.staged).unsure_of(reached - exact)
        for label, moment in stage.checkpoints.items():
            stage.checkpoints[label] = replace(moment, base=moment.base.unsure_of(reached))
