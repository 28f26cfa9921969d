"""A step of a story, and the story as a shell script. The test runs the very lines that it prints."""

import shlex
from dataclasses import dataclass

GUARDED = ".envrc"
WORKTREE = "wt"  # inside the workspace; either actor may add it
SIDE = "../side"  # the user's worktree outside the workspace
# Git ignores this file. The user rewrites it after each step, and once the view shows that, it has seen the step.
TICK = "tick"

FORMATS = {
    "plain": "git init -q -b main --template=",
    "split-index": "git init -q -b main --template=; git config core.splitIndex true",
    "many-files": "git init -q -b main --template=; git config feature.manyFiles true",
    "sha256": "git init -q -b main --template= --object-format=sha256",
    "reftable": "git init -q -b main --template= --ref-format=reftable",
}
# With one date, a seed gives the same commits each time. It lies ahead, so that gc expires no reflog.
# Git compares ctimes by the second, so the clock would decide whether `git reset --hard` rewrites a hard link.
ENVIRONMENT = {"GIT_AUTHOR_DATE": "@4000000000 +0000", "GIT_COMMITTER_DATE": "@4000000000 +0000"}
START = f"""\
git config --global user.name Test; git config --global user.email test@example.invalid
git config --global core.editor true; git config --global maintenance.auto false
git config --global core.trustctime false
mkdir -p d/s .git/info; echo /{TICK} > .git/info/exclude; echo 0 > {TICK}
n=0; for f in a b d/x d/y d/s/x {GUARDED}; do seq -f "u0.$((++n))%g" 7 > $f; done
git add -A; git commit -qm first; git branch topic; echo u0.9 >> b; git commit -qam second"""
# Before a pin, so that the kinds of base differ.
UNCOMMITTED = "echo u0.8 >> d/y; echo u0.7 > c"


@dataclass(frozen=True)
class Setting:
    """What a story starts from."""

    git_format: str
    pin: tuple = ()  # the flags that make the first stage a pinned one

    def shell(self):
        return "\n".join([FORMATS[self.git_format], START, *([UNCOMMITTED] if self.pin else [])])


@dataclass(frozen=True)
class Step:
    actor: str  # "user", "agent" or "stage"
    kind: str  # an actor's "edit", "move", "link", "git" or "look"; or a verb, "remount" or "switch"
    command: str = ""  # an actor's line of shell
    paths: tuple = ()  # both names of a move or a link; a verb's PATH
    flags: tuple = ()
    label: str = ""  # the checkpoint that the verb makes or uses
    name: str = ""  # the stage that a fork makes or a switch goes to; the branch that lands
    answers: str = ""  # to the questions of -p
    unmounted: bool = False  # the view is unmounted for this step

    def arguments(self):
        option = {"apply": ["--at"], "fork": ["--from"]}.get(self.kind, [])
        label = [*option, self.label] if self.label else []
        return [self.kind, *self.flags, *label, *([self.name] if self.name else []), *self.paths]

    def has(self, *flags):
        return any(flag in self.flags for flag in flags)

    def shell(self):
        """For an actor or a verb. The agent starts in the view, and the others in the workspace."""
        if self.actor != "stage":
            return self.command
        command = 'stage -s "$name" ' + shlex.join(self.arguments())
        return f"printf '%s\\n' {' '.join(self.answers)} | {command}" if self.answers else command

    @property
    def is_sandboxed(self):
        """A worktree records absolute paths, so the agent needs the view at the workspace's own path."""
        return self.actor == "agent" and self.kind == "git" and ("worktree" in self.command or " -C " in self.command)


def sandboxed(command, observe=None):
    dates = " ".join(f"--env {name}" for name in ENVIRONMENT)
    mode = f" --observe {observe}" if observe else ""
    return f'stage -s "$name" run -q --join {dates}{mode} -- sh -c {shlex.quote(command)}'


def script(setting, steps):
    """In the form of tests/scenes: it starts in an empty workspace, and $T is a scratch directory."""
    lines = [
        "export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in ENVIRONMENT.items()),
        setting.shell(),
        'up() { stage -s "$name" mount "$@" "$T/view" >/dev/null; }; down() { stage -s "$name" unmount; }',
        "name=default; " + shlex.join(["up", *setting.pin]),
        'in_view() (sleep 0.6; cd "$T/view" && eval "$1")',
    ]
    for step in steps:
        if step.kind in ("remount", "switch"):
            line = f"down; name={step.name}; up" if step.name else "down; up"
        elif step.is_sandboxed:
            line = sandboxed(step.command)
        elif step.actor == "agent":
            line = f"in_view {shlex.quote(step.command)}"
        else:
            line = step.shell()
        lines.append(f"down; {line}; up" if step.unmounted else line)
    return "\n".join(lines)
