"""Takes each step, looks at both sides, and calls the checks."""

import contextlib

from model.actors import demand, file_laws, git_laws
from model.actors.file_laws import demand_same
from model.actors.ledger import Past
from model.actors.pinned.base import Base
from model.actors.pinned.commits import Repository, as_git_sees, unlike_index
from model.actors.pinned.merges import all_tokens
from model.actors.pinned.verbs import Moment, Stage, Verb, demand_same_view
from model.actors.sight import CHECKOUT, commits_in, differing, is_directory, read_git, read_tree, read_view
from model.actors.story import Outcome
from model.actors.watcher import Watcher
from model.actors.world import within_a_second

CHANGING_VERBS = ("apply", "discard", "undo", "restore", "sync", "land")


class Story:
    def __init__(self, world):
        self.world = world
        self.users, self.agents = Repository(world, world.workspace), Repository(world, world.view)
        self.sight = world.look_at_workspace()
        self.sight.view, self.sight.view_git = read_tree(world.view), read_git(world.git, world.view)
        self.past = Past(self.sight)
        options = dict(zip(world.pin[::2], world.pin[1::2], strict=True))
        base = Base.at(options.get("--base", "HEAD"), self.users, self.sight)
        self.stages = {world.name: Stage(base, self.sight)}
        self.steps, self.outcomes = [], []
        self.is_checking = True  # if not, it only follows the bases, which is much quicker
        self.said = ""  # by the last command
        self.branch = options.get("-b")
        self.known_commits = commits_in(*self.sight.workspace_git.values())  # all that the workspace has had
        self.seen_by_agent = self.sight.view.tokens()
        self.committed_by_agent = set()  # lines that a commit of the agent's has added
        self.has_shared = False  # work of the stage's has reached the workspace
        self.has_odd_steps = False  # of which git sees too little: a chmod, or an empty directory

    @property
    def stage(self):
        return self.stages[self.world.name]

    @property
    def follows_branch(self):
        """Without a branch of its own, the view is where its base says."""
        return self.branch is None

    def files_of(self, commit):
        base = self.stage.base
        return base.pinned if (base.kind, base.commit) == ("commit", commit) else self.agents.files(commit)

    def is_possible(self, step):
        """Not if a shorter story has lost the step that made its checkpoint or its stage."""
        if step.kind == "switch":
            return step.name in self.stages
        return step.kind == "checkpoint" or not step.label or step.label in self.stage.checkpoints

    def take(self, step):
        if not self.steps:
            self._check_start()
        self.steps.append(step)
        self.past.now += 1
        self.said = ""
        before = self.sight
        is_verb = step.actor == "stage" and step.kind not in ("remount", "switch")
        done, after = self._take_verb(step, before) if is_verb else self._take_other(step, before)
        self.past.record(step, before, after)
        self._remember(step, before, after)
        if self.is_checking:
            self._check_both_sides(step, before, after)
        self.sight = self.stage.sight = after
        self.outcomes.append(Outcome(step, done and done.code, after))

    def _check_start(self):
        base, checkout = self.stage.base, self.sight.view_git[CHECKOUT]
        demand_same(base.files, as_git_sees(self.sight.view), "law 1: a new stage does not show its base")
        demand(checkout.commit == base.commit, "manual: a new stage's HEAD is not its base")
        demand(not self.branch or checkout.branch == f"refs/heads/{self.branch}", "manual: -b made no branch")

    def _perform(self, step, before):
        done = self.world.perform(step)
        self.said = f"exit {done.code}\n{done.err}" if done else ""
        after = self.world.look_at_workspace(before)

        def look():
            after.view = read_view(self.world.view, before.view)
            is_plain_edit = step.kind in ("edit", "move", "link") and not step.unmounted
            after.view_git = before.view_git if is_plain_edit else read_git(self.world.git, self.world.view)

        # A verb has told the kernel before it returns, and nothing else changes the view from outside.
        try:
            look()
        except OSError as error:
            demand(False, "law 1: the view cannot be read", error)
        return done, after

    def _take_other(self, step, before):
        done, after = self._perform(step, before)
        if step.actor != "user":
            file_laws.check_workspace_untouched(before, after)
        if step.actor != "agent":
            rule = "law 1: a pinned view changed by " + ("a step of the user's" if step.actor == "user" else "a mount")
            demand_same_view(self.stage.sight, after, rule)
            if step.kind != "switch":
                demand_same(_times(before.view), _times(after.view), f"{rule}, in its times")
        return done, after

    def _take_verb(self, step, before):
        world = self.world
        with contextlib.closing(Watcher()) as watcher:
            is_watched = step.kind in CHANGING_VERBS and not step.unmounted
            if is_watched:
                watcher.watch(world.view, ["", *(p for p, entry in before.view.entries.items() if is_directory(entry))])
            objects = git_laws.objects(world) if step.kind in CHANGING_VERBS else set()
            stamp, entries = world.stamp(), world.undo_entries()
            if step.kind in ("apply", "discard"):
                self._ask_status(before)
            done, after = self._perform(step, before)
            self._ask_status(after)
            verb = Verb(self, step, done, before, after)
            if self.is_checking:
                verb.judge()
            if before.git_files != after.git_files:
                git_laws.check_verb(world, done.err, objects, before, after)
            file_laws.check_times(stamp, before, after)
            if is_watched:
                within_a_second(lambda: file_laws.check_heard(watcher, before, after))
        verb.record(is_undoable=bool(world.undo_entries() - entries))
        if step.kind == "fork":
            self._record_fork(step, after)
        return done, after

    def _ask_status(self, sight):
        if self.is_checking and sight.status is None:
            sight.status = self.world.status()

    def _record_fork(self, step, after):
        checkpoints = self.stage.checkpoints
        labels = list(checkpoints)
        kept = labels[: labels.index(step.label) + 1] if step.label else labels
        source = checkpoints[step.label] if step.label else Moment(self.stage.base, after)
        self.stages[step.name] = Stage(source.base, source.sight, {label: checkpoints[label] for label in kept})

    def _remember(self, step, before, after):
        self.known_commits |= commits_in(*after.workspace_git.values())
        self.seen_by_agent |= after.view.tokens()
        old, new = (sight.view_git[CHECKOUT].commit for sight in (before, after))
        if old != new and (step.actor == "agent" or step.kind == "land"):
            self.committed_by_agent |= all_tokens(self.agents.files(new)) - all_tokens(self.agents.files(old))
        if step.actor == "stage":
            self.has_shared |= (
                before.git_files != after.git_files or before.workspace.entries != after.workspace.entries
            )
        for old, new in (before.workspace, after.workspace), (before.view, after.view):
            seen_by_git = differing(as_git_sees(old), as_git_sees(new))
            self.has_odd_steps |= bool(differing(old.entries, new.entries) - seen_by_git)

    def _check_both_sides(self, step, before, after):
        world, base = self.world, self.stage.base
        has_changed = before.git_files != after.git_files
        if has_changed and step.actor != "user":
            git_laws.check_sound(world, world.workspace)
        if has_changed or step.kind in ("git", "switch", *CHANGING_VERBS):
            git_laws.check_sound(world, world.view)
        if step.kind in ("edit", "move", "link") and step.actor == "user":
            return
        self._ask_status(after)
        view = as_git_sees(after.view)
        unlisted = base.changed_in(after.view) - after.listed() - base.unsure
        demand_same(base.files, view, "law 1: a path that status does not list differs from the base", unlisted)
        told = after.status["base"]
        demand((told["kind"], told["commit"]) == (base.kind, base.commit), "manual: status names another base", told)
        if step.actor == "stage" or step.kind == "git":
            # Git goes by times and inode numbers, so one that a verb got wrong hides a change.
            noticed = set(
                world.git(world.view / ".git", "ls-files", "--modified", "--unmerged", cwd=world.view).split()
            )
            hidden = unlike_index(view, after.view_git[CHECKOUT]) - noticed
            demand(not hidden, "law 2: git in the view misses a change", sorted(hidden))


def _times(tree):
    return {path: info.st_mtime_ns for path, info in tree.stats.items() if not is_directory(tree.entries[path])}
