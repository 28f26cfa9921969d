"""A user and an agent who both run git in one repository, in each of git's formats."""

import contextlib

from support.prerequisites import new_git
from support.processes import wait_for

# Each is how the repository is made, and what is done to it after the first commit.
FORMATS = {
    "plain": ("", ""),
    "packed": ("", "git pack-refs --all"),
    "packed-in-directory": ("", "git branch -m topic/deep/one; git pack-refs --all"),
    "detached": ("", "git checkout -q --detach"),
    "no-reflog": ("", "git config core.logAllRefUpdates false; rm -r .git/logs"),
    "split-index": ("", "git config core.splitIndex true; git config splitIndex.sharedIndexExpire now; git reset -q"),
    "sparse-index": ("", "git sparse-checkout set --sparse-index kept"),
    "many-files": ("--object-format=sha1", "git config feature.manyFiles true; git update-index --index-version 4"),
    "sha256": ("--object-format=sha256", ""),
    "reftable": ("--ref-format=reftable", ""),
    "reftable-sha256": ("--ref-format=reftable --object-format=sha256", ""),
}


class BothSides:
    """`agent` mounts the stage for each script, unless it is mounted throughout."""

    def __init__(self, stage, kind="plain", *, stays_mounted=False):
        self.stage = stage
        self.view = None
        flags, afterwards = FORMATS[kind]
        if flags:
            new_git()
        stage.write({"a": "a\n", "b": "b\n", "kept/c": "c\n", "other/d": "d\n"})
        # A new git would leave a process behind.
        self.user("git config --global maintenance.auto false")
        self.user(f"git init -q -b main --template= {flags}; git add -A; git commit -qm first\n{afterwards}")
        if stays_mounted:
            self.view = stage.mount()

    def user(self, script):
        return self.stage.sh(script).out.strip()

    def user_commits(self, name="mine"):
        self.user(f"echo {name} > {name}; git add {name}; git commit -qm {name}")

    def agent(self, script):
        with contextlib.nullcontext(self.view) if self.view else self.stage.mounted() as view:
            return self.stage.sh(script, cwd=view).out.strip()

    def agent_commits(self):
        """Commits what is in the index. Gives the paths that the commit changes."""
        return self.agent("git commit -qm agent; git show --format= --name-only HEAD").split()

    def expect(self, script, wanted):
        """A view that stays mounted may take a moment to follow the workspace. One that is mounted anew may not."""
        if self.view:
            wait_for(lambda: self.agent(f"({script}) || true") == wanted, f"{script!r} to give {wanted!r}")
        assert self.agent(script) == wanted

    def expect_view_follows_user(self):
        state = "git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD; git ls-files --stage"
        self.expect(state, self.user(state))
