"""A stage and its model, taken through the verbs together."""

import collections
import contextlib
import itertools
import os
import stat

from model.files import Files
from support import assert_same_tree, snapshot, wait_for
from support.leftovers import remove_tree

MOST_SAVED = 3


class History:
    """Each step is a tuple: the name of a method here or of Files, then its arguments."""

    def __init__(self, stage):
        self.stage = stage
        self.native = stage.scratch / "native"
        self.native.mkdir()
        self.model = Files(self.native)
        self.view = Files(stage.scratch / "view")
        self.name = "default"
        self.recent = collections.deque(maxlen=40)
        self.numbers = itertools.count()
        # Copies of the model, by name. The workspace stays live under both, so they hold only until it changes.
        self.checkpoints = {}
        self.forks = {}
        self.workspace = {}
        self.before_apply = None  # the workspace, while the last apply is what undo would take back

    def perform(self, step):
        self.recent.append(step)
        if hasattr(Files, step[0]):
            wanted, found = self.model.perform(step), self.view.perform(step)
            assert found == wanted, f"{step} gave {found}, not {wanted}"
        else:
            getattr(self, step[0])(*step[1:])
            self._compare()

    def close_handles(self):
        self.model.close_all()
        self.view.close_all()

    def _verb(self, *arguments, **options):
        return self.stage("-s", self.name, *arguments, **options)

    def _mount(self):
        self.stage.mount(name=self.name, at=self.stage.scratch / "view")

    @contextlib.contextmanager
    def _unmounted(self, wanted=True):
        if wanted:
            self.close_handles()
            self.stage.unmount(name=self.name)
        yield
        if wanted:
            self._mount()

    def _compare(self):
        assert_same_tree(self.native, self.view.root, "the view")
        assert_same_tree(self.workspace, self.stage.workspace, "the workspace")

    def _copy(self, source):
        copy = self.stage.scratch / f"copy-{next(self.numbers)}"
        self.stage.execute("cp", "-a", source, copy)
        return copy

    def _become(self, copy):
        self.close_handles()
        remove_tree(self.native)
        copy.rename(self.native)

    def _adopt_times(self, root, but=()):
        """A time alone is no change, so a verb may or may not carry it over; nor is it one with a hard link's name."""
        for directory, directories, names in os.walk(root):
            for path in (os.path.join(directory, name) for name in directories + names):
                info, relative = os.lstat(path), path.removeprefix(os.path.join(root, ""))
                if not stat.S_ISDIR(info.st_mode) and (relative not in but or info.st_nlink > 1):
                    os.utime(self.native / relative, ns=(info.st_mtime_ns,) * 2, follow_symlinks=False)

    def _forget_checkpoints(self):
        while self.checkpoints:
            remove_tree(self.checkpoints.popitem()[1])

    def _remove_fork(self, name):
        self.stage("rm", "--force", name)
        remove_tree(self.forks.pop(name))

    def _workspace_changed(self):
        self.workspace = snapshot(self.stage.workspace)
        self._forget_checkpoints()
        for name in list(self.forks):
            self._remove_fork(name)

    def _edit_both(self, steps):
        users = Files(self.stage.workspace)
        for step in steps:
            assert users.perform(step) == self.model.perform(step), step
        users.close_all()
        self.model.close_all()
        self._workspace_changed()

    def _catch_up(self, earlier_paths=()):
        """The kernel may still know a deleted name for a moment after the listing has lost it."""

        def is_current():
            lingers = any(os.path.lexists(f"{self.view.root}/{path}") for path in set(earlier_paths) - wanted.keys())
            with contextlib.suppress(OSError, AssertionError):
                return not lingers and snapshot(self.view.root) == wanted

        wanted = snapshot(self.native)
        with contextlib.suppress(AssertionError):  # the comparison after each verb says more
            wait_for(is_current, seconds=5)

    def start(self, steps):
        self._edit_both(steps)
        self._mount()

    def remount(self):
        with self._unmounted():
            pass

    def crash(self):
        self.close_handles()
        self.stage.kill_server(self.name)
        self._mount()

    def apply(self, is_unmounted):
        changes = self.stage.changes(self.name)
        assert changes or snapshot(self.native).keys() == self.workspace.keys()
        with self._unmounted(is_unmounted):
            self._verb("apply", "--all", "--keep-times")
        assert_same_tree(self.native, self.stage.workspace, "the workspace after apply")
        assert self.stage.changes(self.name) == {}
        self.before_apply = self.workspace if changes else None
        self._adopt_times(self.stage.workspace, but=changes)
        for name in self.forks:
            with self.stage.mounted(name=name, at=self.stage.scratch / "fork") as view:
                snapshot(view)  # all of it is still readable
        self._workspace_changed()

    def apply_one(self, is_unmounted, pick):
        if not (changes := self.stage.changes(self.name)):
            return
        path = sorted(changes)[pick % len(changes)]
        with self._unmounted(is_unmounted):
            self._verb("apply", path)
        self.before_apply = self.workspace
        self._adopt_times(self.view.root)
        self._workspace_changed()
        wanted, found = snapshot(self.native).get(path), self.workspace.get(path)
        assert (found and found[:3]) == (wanted and wanted[:3]), f"{path} after its apply"

    def undo_apply(self, is_unmounted):
        if self.before_apply is None:
            return
        with self._unmounted(is_unmounted):
            self._verb("undo")
        assert_same_tree(self.before_apply, self.stage.workspace, "the workspace after undo")
        assert_same_tree(self.native, self.view.root, "the view after undo")
        self._adopt_times(self.view.root, but=self.stage.changes(self.name))
        self.before_apply = None
        self._workspace_changed()

    def _go_back(self, target, verb, is_unmounted, then_undo):
        self.close_handles()
        self.before_apply = None
        with self._unmounted(is_unmounted):
            self._verb(*verb)
        assert_same_tree(target, self.view.root, f"the view after {verb[0]}")
        if then_undo:
            self._verb("undo")
        else:
            self._become(self._copy(target))
        self._adopt_times(self.view.root)

    def discard(self, is_unmounted, then_undo):
        if self.stage.changes(self.name):
            self._go_back(self.stage.workspace, ["discard"], is_unmounted, then_undo)

    def checkpoint(self):
        if len(self.checkpoints) < MOST_SAVED:
            label = f"step-{next(self.numbers)}"
            self._verb("checkpoint", label)
            self.checkpoints[label] = self._copy(self.native)

    def restore(self, is_unmounted, then_undo, pick):
        if self.checkpoints:
            label = list(self.checkpoints)[pick % len(self.checkpoints)]
            differs = snapshot(self.checkpoints[label]) != snapshot(self.native)
            self._go_back(self.checkpoints[label], ["restore", label], is_unmounted, then_undo and differs)

    def fork(self, pick):
        if len(self.forks) < MOST_SAVED:
            name = f"fork-{next(self.numbers)}"
            label = [None, *self.checkpoints][pick % (len(self.checkpoints) + 1)]
            self._verb("fork", name, *(["--from", label] if label else []))
            self.forks[name] = self._copy(self.checkpoints.get(label, self.native))

    def switch(self, pick):
        """Goes on in a fork; the stage so far becomes one of the forks."""
        if self.forks:
            name = list(self.forks)[pick % len(self.forks)]
            with self._unmounted():
                self.forks[self.name] = self._copy(self.native)
                self._become(self.forks.pop(name))
                self._forget_checkpoints()
                self.name, self.before_apply = name, None

    def remove_fork(self):
        if self.forks:
            self._remove_fork(next(iter(self.forks)))

    def gc(self):
        self._verb("gc")

    def save_beside(self, salt):
        """The user saves a file that the stage never touches."""
        for directory in self.stage.workspace, self.native, *self.checkpoints.values(), *self.forks.values():
            (directory / "saving").write_text(str(salt))
            (directory / "saving").rename(directory / f"users-{salt % 3}")
        self.workspace, self.before_apply = snapshot(self.stage.workspace), None
        self._catch_up()

    def edit_workspace(self, steps):
        """The user takes the changes, and works on them."""
        self.apply(False)
        self.close_handles()
        self.before_apply = None
        self._adopt_times(self.stage.workspace)
        earlier = snapshot(self.native)
        self._edit_both(steps)
        self._catch_up(earlier)
        self._adopt_times(self.view.root)
