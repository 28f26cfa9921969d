"""A workspace and a mounted view: runs the steps, and looks at what they did. It judges nothing."""

import os
import time

from model.actors import Broken, demand, sight, steps
from support.leftovers import remove_tree


def within_a_second(check):
    """Calls it until it raises nothing. Only the pauses count, so a busy machine has longer."""
    for pause in 0.002, 0.008, 0.04, *[0.095] * 10:
        try:
            return check()
        except (Broken, OSError):
            time.sleep(pause)
    try:
        return check()
    except OSError as error:
        raise Broken("law 1: the view cannot be read", error) from None


class World:
    def __init__(self, stage, setting):
        """Starts afresh, at the same paths each time."""
        self.stage = stage
        self.workspace = stage.workspace
        self.view = stage.scratch / "view"
        self.name = "default"
        self.pin = setting.pin
        self.remounts = 0
        self._ticks = 0
        for directory in self.workspace, stage.state, stage.scratch / "side":
            remove_tree(directory)
        self.workspace.mkdir()
        stage.sh(setting.shell(), env=steps.ENVIRONMENT)
        self.mount(*self.pin)

    def mount(self, *flags):
        self.stage.mount(*flags, name=self.name, at=self.view)

    def unmount(self):
        if self.stage.is_mounted(self.view):
            self.stage.unmount(name=self.name)

    def remount(self, name=None):
        self.unmount()
        self.remounts += 1
        self.name = name or self.name
        self.mount()

    def perform(self, step):
        """Gives the Result of the step's command, if it has one."""
        if step.kind in ("remount", "switch"):
            return self.remount(step.name)
        if step.unmounted:
            self.unmount()
        command = steps.sandboxed(step.command, self.stage.observe) if step.is_sandboxed else step.shell()
        place = self.view if step.actor == "agent" and not step.is_sandboxed else self.workspace
        done = self.stage.execute(
            "sh", "-c", command, cwd=place, env=steps.ENVIRONMENT | {"name": self.name}, code=None
        )
        demand(not step.is_sandboxed or "stage: " not in done.err, "manual: run fails", done.err)
        if step.unmounted:
            self.mount()
        elif step.actor != "agent":
            self._let_the_view_catch_up()
        return done

    def _let_the_view_catch_up(self):
        self._ticks += 1
        (self.workspace / steps.TICK).write_text(tick := str(self._ticks))
        within_a_second(
            lambda: demand((self.view / steps.TICK).read_text() == tick, "law 1: the view misses the user's edit")
        )

    def stamp(self):
        """The time of a file that is built now. Whatever is written after the return is newer."""

        def now():
            path.write_text("built")
            return path.stat().st_mtime_ns

        path = self.stage.scratch / "stamp"
        built = now()
        while now() == built:
            time.sleep(0.001)
        return built

    def git(self, directory, *arguments, **options):
        """Only reads."""
        done = self.stage.execute(
            "git", "--no-optional-locks", f"--git-dir={directory}", *arguments, code=None, **options
        )
        side = "view" if str(directory).startswith(str(self.view)) else "workspace"
        said = (done.err + done.out)[:600]
        demand(done.code == 0, f"law 3: git {arguments[0]} fails in the {side}", f"{directory}: {said}")
        return done.out

    def look_at_workspace(self, before=None):
        files = sight.read_files(self.workspace / ".git")
        is_known = before and before.git_files == files
        state = before.workspace_git if is_known else sight.read_git(self.git, self.workspace)
        return sight.Sight(sight.read_tree(self.workspace), files, state)

    def status(self):
        done = self.stage("-s", self.name, "status", "--json", code=None)
        demand(done.code == 0, "manual: status fails", done.err)
        return done.json()

    def undo_entries(self):
        """Whether a verb that changed nothing left an entry is up to the product, so the model has to look."""
        directory = self.stage.directory(self.name) / "undo"
        return set(os.listdir(directory)) if directory.exists() else set()
