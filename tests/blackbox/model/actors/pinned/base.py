"""What the model takes a stage's base to be. It is read from the workspace at the moment of the pin."""

from dataclasses import dataclass, field, replace

from model.actors.pinned.commits import as_git_sees
from model.actors.sight import CHECKOUT, differing


@dataclass(frozen=True)
class Base:
    kind: str  # "commit" or "snapshot"
    commit: str
    pinned: dict  # the files
    applied: dict = field(default_factory=dict)  # what the view had at the paths that have since been applied
    unsure: frozenset = frozenset()  # paths that were applied in part, or from another state than the view's

    @classmethod
    def at(cls, revision, users, sight):
        if revision == "now":
            return cls("snapshot", sight.workspace_git[CHECKOUT].commit, as_git_sees(sight.workspace))
        commit = users.resolve(revision)
        return cls("commit", commit, users.files(commit))

    @property
    def files(self):
        """What the next apply merges from, and what a discard goes back to."""
        return {path: entry for path, entry in (self.pinned | self.applied).items() if entry}

    def changed_in(self, tree):
        return differing(self.files, as_git_sees(tree))

    def after_applying(self, paths, view):
        return replace(self, applied=self.applied | {path: view.get(path) for path in paths})

    def unsure_of(self, paths):
        return replace(self, unsure=self.unsure | paths)
