"""What the workspace or the view holds. Only the file system and git are asked."""

import errno
import os
import re
import stat
from dataclasses import dataclass, field
from typing import NamedTuple

from model.actors import demand
from model.actors.steps import TICK

CHECKOUT = "checkout"
STASH = "refs/stash"


class Entry(NamedTuple):
    mode: str  # as ls shows it
    text: str | None = ""  # None if reading it gives EIO

    def __repr__(self):
        return f"<{self.mode} {'EIO' if self.text is None else ' '.join(self.text.split())}>"


def is_directory(entry):
    return entry is not None and entry.mode[0] == "d"


def is_file(entry):
    return entry is not None and entry.mode[0] == "-"


def tokens(*entries):
    """Each line that an actor writes is new: u for the user or a for the agent, then the number of the step."""
    return {
        token for entry in entries if is_file(entry) for token in re.findall(r"^[ua][\d.]+$", entry.text or "", re.M)
    }


def is_under(path, directory):
    return path == directory or path.startswith(directory + "/")


def ancestors(path):
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def differing(one, other):
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}


@dataclass
class Tree:
    """The files outside .git."""

    entries: dict = field(default_factory=dict)
    stats: dict = field(default_factory=dict)

    def tokens(self):
        return tokens(*self.entries.values())

    def names_of(self, path):
        """All the hard links of a file."""
        if not is_file(self.entries.get(path)):
            return set()
        return {name for name, info in self.stats.items() if info.st_ino == self.stats[path].st_ino}

    def versions(self):
        """Changes with anything that is done to a file, also if its bytes stay."""
        return {
            path: (entry, self.stats[path].st_ino, 0 if is_directory(entry) else self.stats[path].st_ctime_ns)
            for path, entry in self.entries.items()
        }


def _text(path):
    with open(path, "rb", buffering=0) as file:
        return file.readall().decode(errors="replace")


def read_tree(root):
    tree = Tree()

    def visit(prefix):
        for name in sorted(os.listdir(f"{root}/{prefix}")):
            relative = prefix + name
            if relative in (".git", TICK):
                continue
            path = f"{root}/{relative}"
            info = tree.stats[relative] = os.lstat(path)
            try:
                read = {stat.S_IFREG: _text, stat.S_IFLNK: os.readlink}.get(stat.S_IFMT(info.st_mode))
                text = read(path) if read else ""
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                text = None
            # A moved file whose original the user deleted has no bytes, and nothing says what its mode is.
            tree.entries[relative] = Entry(stat.filemode(info.st_mode) if text is not None else "-", text)
            if stat.S_ISDIR(info.st_mode):
                visit(relative + "/")

    visit("")
    return tree


def read_view(root, earlier):
    """The kernel caches names apart from listings, so each name of the `earlier` Tree that has gone is tried too."""
    tree = read_tree(root)
    lingering = [path for path in earlier.entries.keys() - tree.entries.keys() if os.path.lexists(root / path)]
    demand(not lingering, "law 1: a name that is not listed is still there", lingering)
    return tree


def read_files(directory):
    """{path: text} of a directory in .git. An object never changes, so its name is enough."""
    return {
        os.path.join(parent, name).removeprefix(f"{directory}/"): (
            "" if "/objects/" in parent else _text(os.path.join(parent, name))
        )
        for parent, _, names in os.walk(directory)
        for name in names
    }


class Checkout(NamedTuple):
    """What must go together."""

    branch: str  # "HEAD" if it is detached
    commit: str
    index: tuple
    rebase: tuple  # the files of a rebase under way

    def __repr__(self):
        index = " ".join(f"{line.split()[3]}={line.split()[1][:4]}" for line in self.index)
        return f"<{self.branch} at {self.commit[:7]}, index {index}, {len(self.rebase)} files of a rebase>"


def _read_checkout(git, directory):
    commit, branch = git(directory, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    index = git(directory, "ls-files", "--stage").splitlines()
    return Checkout(branch, commit, tuple(index), tuple(sorted(read_files(f"{directory}/rebase-merge").items())))


def read_git(git, root):
    """{key: value} for the checkout, each ref, and each linked worktree. The stash's value is all of its commits."""
    directory = f"{root}/.git"
    state = dict(line.split()[::-1] for line in git(directory, "show-ref").splitlines())
    if STASH in state:
        state[STASH] = tuple(git(directory, "rev-list", "--walk-reflogs", STASH).split())
    state[CHECKOUT] = _read_checkout(git, directory)
    if os.path.isdir(f"{directory}/worktrees"):
        for name in os.listdir(f"{directory}/worktrees"):
            # Without this file git takes the worktree for gone, as after the other side has removed it.
            if os.path.exists(f"{directory}/worktrees/{name}/gitdir"):
                state[f"worktrees/{name}"] = _read_checkout(git, f"{directory}/worktrees/{name}")
    return state


def commits_in(*values):
    """Those that values of read_git name."""
    found = set()
    for value in filter(None, values):
        found |= {value.commit} if isinstance(value, Checkout) else {value} if isinstance(value, str) else set(value)
    return found


@dataclass
class Sight:
    """Both sides at one moment."""

    workspace: Tree
    git_files: dict  # of the workspace
    workspace_git: dict
    view: Tree = None
    view_git: dict = None
    status: dict = None

    def listed(self):
        changes = self.status["changes"] if self.status else []
        return {change[key] for change in changes for key in ("path", "old_path") if key in change}
