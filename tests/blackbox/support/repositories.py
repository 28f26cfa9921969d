"""What the tests of git on apply, discard and undo share."""

import re

from .prerequisites import new_git
from .trees import assert_same_tree, snapshot

OBJECT = re.compile(r"(^|/)\.git/(.+/)?(objects(/|$)|lfs$|sharedindex\.)")
OBJECT_CACHE = re.compile(r"objects/(info/|pack/multi-pack-index|pack/.*\.bitmap$)")

# The arguments of `git init`, and what to do after the first commit.
FORMATS = {
    "files": ("", "true"),
    "packed": ("", "git gc -q"),
    "split": ("", "git config core.splitIndex true; git update-index --split-index"),
    "many-files": ("", "git config feature.manyFiles true; git update-index --index-version 4"),
    "sha256": ("--object-format=sha256", "true"),
    "reftable": ("--ref-format=reftable", "true"),
    "reftable-sha256": ("--ref-format=reftable --object-format=sha256", "true"),
}


def commit(name):
    """A script that commits a new file of that name, with that subject."""
    return f"echo {name} > {name}; git add {name}; git commit -qm {name}"


def make_repository(stage, form, files=None):
    flags, then = FORMATS[form]
    if "reftable" in form or form == "many-files":
        new_git()
    stage.write(files or {"a": "a\n", "b": "b\n"})
    stage.sh(f"git init -q -b main --template= {flags}; git config maintenance.auto false")
    stage.sh(f"git add -A; git commit -qm first; {then}")


def subjects(stage, ref, **options):
    return stage.git("log", "--format=%s", ref, "--", **options).split()


def assert_sound(stage, **options):
    result = stage.execute("git", "fsck", "--no-dangling", "--strict", "--no-progress", **options)
    assert result.out + result.err == ""
    assert [name for name in snapshot(stage.workspace) if name.endswith(".lock")] == []


def assert_same_but_for_more_objects(wanted, found, what="the trees differ"):
    """No verb deletes one of git's objects, and none brings the caches that describe them."""
    __tracebackhide__ = True
    wanted, found = (tree if isinstance(tree, dict) else snapshot(tree) for tree in (wanted, found))
    assert [name for name in wanted if name not in found and not OBJECT_CACHE.search(name)] == [], what
    assert_same_tree(*({k: v for k, v in tree.items() if not OBJECT.search(k)} for tree in (wanted, found)), what)


def run_advice(stage, result, label, **options):
    """Runs the command that a message gives after `label`, as it was printed."""
    (line,) = (line for line in result.err.splitlines() if line.startswith("  ") and label in line)
    stage.sh(line.split(": ", 1)[1], **options)
