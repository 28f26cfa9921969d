"""The model test with two actors: a user in the workspace and an agent in the view.

steps      what a step is, and its line of shell
dice       picks the next step
world      runs steps, and looks at the outcome
sight      what a look gives: files, and git's state as git tells it
watcher    hears inotify events in the view
ledger     what the agent has changed, from what its own steps did
file_laws  what must hold of files
git_laws   what must hold of repositories
story      takes each step, keeps the ledgers and calls the checks
replay     plays a story again: without its spare checkpoints, or shorter
standbys   which checkpoints are not spare
pinned     the same over a pinned stage

A failure starts with the number of the law that it breaks:

1. A path that `status` does not list shows the workspace, within a second.
2. HEAD, its branch and the index go together, so a commit changes what its author changed.
3. The repository stays sound, and no verb deletes an object.
4. A git operation, such as a new worktree or a rebase under way, arrives whole or not at all.
5. What lands is what was shown, guards hold, and a verb that moves HEAD or a branch says so.
6. A file whose bytes a verb changes gets a new time, and a watcher in the view hears of it.
7. A file whose bytes are lost is named by `status`.

Or with "work" if somebody's work is lost or comes back unasked, or "manual" for another promise of the man pages.
"""


class Broken(AssertionError):
    def __init__(self, rule, details):
        super().__init__(f"{rule}: {details}")
        self.rule, self.details = rule, details


def demand(condition, rule, details=""):
    if not condition:
        raise Broken(rule, details)
