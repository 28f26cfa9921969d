"""Reads commits and trees of one side's repository, with git alone."""

import hashlib
from typing import NamedTuple

from model.actors.sight import Entry, is_directory, is_under
from model.actors.steps import WORKTREE

MODES = {"100644": "-rw-r--r--", "100755": "-rwxr-xr-x", "120000": "lrwxrwxrwx"}


def as_git_sees(tree):
    """{path: Entry} of a Tree, with no directories, and of a mode only what a commit keeps."""

    def mode(entry):
        return MODES["120000" if entry.mode[0] == "l" else "100755" if entry.mode[3:4] == "x" else "100644"]

    return {
        path: Entry(mode(entry), entry.text)
        for path, entry in tree.entries.items()
        if not is_directory(entry) and not is_under(path, WORKTREE)
    }


def unlike_index(files, checkout):
    """The paths of the index whose files differ from it."""
    paths = set()
    for row in checkout.index:
        mode, name, stage, path = row.split()
        entry = files.get(path)
        data = entry.text.encode() if entry else b""
        found = hashlib.new("sha1" if len(name) == 40 else "sha256", b"blob %d\0%b" % (len(data), data)).hexdigest()
        if not entry or stage != "0" or (MODES[mode], name) != (entry.mode, found):
            paths.add(path)
    return paths


class Commit(NamedTuple):
    subject: str
    paths: frozenset


class Repository:
    def __init__(self, world, root):
        self._world, self._directory = world, root / ".git"
        self._trees = {}

    def git(self, *arguments):
        return self._world.git(self._directory, *arguments)

    def resolve(self, revision):
        return self.git("rev-parse", revision).strip()

    def files(self, commit):
        """In the form of as_git_sees."""
        if commit not in self._trees:
            rows = [line.split() for line in self.git("ls-tree", "-r", commit).splitlines()]
            names = "".join(f"{name}\n" for _, _, name, _ in rows)
            texts = self._world.git(self._directory, "cat-file", "--batch=@", input=names).split("@\n")[1:]
            pairs = zip(rows, texts, strict=True)
            self._trees[commit] = {path: Entry(MODES[mode], text[:-1]) for (mode, _, _, path), text in pairs}
        return self._trees[commit]

    def log(self, tip, *known):
        """The commits that `tip` reaches and `known` do not, merges apart."""
        options = "--ignore-missing", "--no-merges", "--no-renames", "--name-only", "--format=%x00%s"
        commits = (text.split() for text in self.git("log", *options, tip, "--not", *known).split("\0")[1:])
        return [Commit(subject, frozenset(paths)) for subject, *paths in commits]

    def subjects(self, tip):
        return {commit.subject for commit in self.log(tip)}

    def contains(self, tip, commit):
        return commit in self.git("rev-list", tip).split()


def paths_of(commits):
    return set().union(*(commit.paths for commit in commits))
