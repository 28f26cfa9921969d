"""Picks steps for a pinned stage. The actors work as beside a live one, and the user also merges what landed."""

from model.actors import dice
from model.actors.sight import CHECKOUT
from model.actors.steps import Step

OWN_BRANCH = "work"
LANDED = [OWN_BRANCH, "review", "topic"]
VERBS = dice.VERBS | {"apply": 2.5, "checkpoint": 3, "sync": 8, "land": 5, "apply_rebase": 4}


class Dice(dice.Dice):
    branches = (*dice.BRANCHES, OWN_BRANCH)

    def __init__(self, seed, story):
        super().__init__(seed, story)
        self.git_share = self.random.choice([0.3, 0.45, 0.6])
        self.verbs = {name: weight * self.random.choice([0.05, 1, 1, 2]) for name, weight in VERBS.items()}
        self.git |= {"commit_all": 12, "merge": 2, "clean": 1}

    def _claimed(self):
        return self.story.stage.base.changed_in(self.story.sight.view)

    def _git(self, kind, actor, token, state):
        if kind == "clean":
            return "git clean -qfd"
        if kind != "merge":
            return super()._git(kind, actor, token, state)
        branch = self._one_of(name for name in LANDED if f"refs/heads/{name}" in state)
        is_free = actor == "user" and branch and not state[CHECKOUT].rebase
        return f"git merge -qm {token}-merge {branch} || git merge --abort" if is_free else None

    def _work(self):
        """The paths that a verb may name, and whether the stage holds anything."""
        paths = sorted(self._claimed())
        has_commits = self.story.sight.view_git[CHECKOUT].commit != self.story.stage.base.commit
        return [*paths, *[".git"][:has_commits]], bool(paths) or has_commits

    def _verb_of(self, kind, flags, label, path):
        guard = flags[:1] if flags[:1] == ("--include-guarded",) else ()
        has_commits = ".git" in self._work()[0]
        match kind:
            case "sync":
                onto = self._one_of([(), (), (), (), ("--onto", "now"), ("--onto", "topic")])
                return Step("stage", "sync", flags=onto + flags[len(guard) :])
            case "land" if self._work()[1]:
                message = ("-m", f"a{self.story.past.now + 1}-landed") if not has_commits or self._chance(0.3) else ()
                rebase = ("--rebase",) if self._chance(0.25) else ()
                return Step("stage", "land", flags=guard + message + rebase, name=self._one_of(["", *LANDED]))
            case "apply_rebase" if has_commits:
                return Step("stage", "apply", flags=("--rebase", *flags))
        return super()._verb_of(kind, flags, label, path)
