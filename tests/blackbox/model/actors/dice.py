"""Picks steps that make sense for the trees as they are. Both actors choose among the same few paths."""

import random
from dataclasses import replace

from model.actors.sight import CHECKOUT, STASH, ancestors, is_directory, is_file, is_under
from model.actors.steps import GUARDED, SIDE, WORKTREE, Step

FILES = ["a", "b", "c", "d/x", "d/y", "d/z", "d/s/x", "e/x"]
DIRECTORIES = ["d", "e", "d/s"]
BRANCHES = ["main", "topic", "fix"]
MOST_STAGES = 3

EDITS = {"append": 5, "edit_line": 5, "save": 3, "write": 4, "revert": 3, "remove": 2, "mkdir": 1, "remove_tree": 1}
EDITS |= {"move": 3, "move_directory": 2, "move_back": 2, "chmod": 1.5, "symlink": 0.7, "link": 1}
GIT = {"add": 4, "commit": 3, "commit_all": 6, "switch": 3, "stash": 2, "rebase": 2, "gc": 1.5, "worktree": 2}
GIT |= {"status": 2, "reset": 1.5, "pack_refs": 1, "restore": 1}
VERBS = {"apply": 4, "apply_path": 2, "apply_at": 2, "apply_hunks": 1.5, "discard": 0.7, "discard_path": 2, "undo": 4}
VERBS |= {"checkpoint": 5, "restore": 2, "fork": 1, "switch": 1.2, "remount": 0.5, "gc": 0.3}


class Dice:
    branches = tuple(BRANCHES)

    def __init__(self, seed, story):
        self.random = random.Random(seed)
        self.story = story
        self.git_share = self.random.choice([0, 0.3, 0.3, 0.6])
        self.user_share = self.random.choice([0.2, 0.35, 0.5])
        # Each seed leaves some kinds of step out, so that the others meet more often.
        self.edits, self.git, self.verbs = (
            {name: weight * self.random.choice([0.05, 1, 1, 2]) for name, weight in table.items()}
            for table in (EDITS, GIT, VERBS)
        )
        self.moves = {"user": [], "agent": []}
        self.texts = {}  # what each file has held

    def next_step(self):
        for tree in self.story.sight.workspace, self.story.sight.view:
            for path, entry in tree.entries.items():
                if is_file(entry) and entry.text and "<" not in entry.text:
                    self.texts.setdefault(path, {})[entry.text] = None
        is_verb = self._chance(0.36)
        while not (step := self._verb() if is_verb else self._action()):
            pass
        can_unmount = step.actor != "agent" and step.kind not in ("remount", "switch")
        return replace(step, unmounted=can_unmount and self._chance(0.15))

    def _chance(self, share):
        return self.random.random() < share

    def _one_of(self, choices):
        choices = list(choices)
        return self.random.choice(choices) if choices else None

    def _weighted(self, table):
        return self.random.choices(list(table), list(table.values()))[0]

    def _action(self):
        actor = "user" if self._chance(self.user_share) else "agent"
        token = f"{actor[0]}{self.story.past.now + 1}"
        sight = self.story.sight
        tree, git = (sight.workspace, sight.workspace_git) if actor == "user" else (sight.view, sight.view_git)
        if self._chance(self.git_share):
            kind = self._weighted(self.git)
            command = self._git(kind, actor, token, git)
            return command and Step(actor, "look" if kind == "status" else "git", command)
        entries = {path: entry for path, entry in tree.entries.items() if not is_under(path, WORKTREE)}
        kind = self._weighted(self.edits)
        if kind.startswith("move") or kind == "link":
            return self._two_names(kind, actor, entries)
        command = self._edit(kind, token, entries)
        return command and Step(actor, "edit", command)

    def _claimed(self):
        return self.story.stage.ledger.files

    def _file(self, entries):
        """Often one that the agent has changed, so that the two meet."""
        files = [path for path, entry in entries.items() if is_file(entry) and entry.text is not None]
        files = [path for path in files if path != GUARDED or self._chance(0.3)]
        claimed = sorted(set(files).intersection(self._claimed()), key=files.index)
        return self._one_of(claimed if claimed and self._chance(0.4) else files)

    def _place(self, names, entries):
        """A name whose directory exists. Now and then a file takes a directory's name, or the reverse."""
        names = FILES + DIRECTORIES if self._chance(0.1) else names
        return self._one_of(name for name in names if all(is_directory(entries.get(up)) for up in ancestors(name)))

    def _edit(self, kind, token, entries):
        file, place = self._file(entries), self._place(FILES, entries)
        directory = self._one_of(path for path, entry in entries.items() if is_directory(entry))
        line = self.random.randint(1, max(1, entries[file].text.count("\n"))) if file else 0
        match kind:
            case "append" if file:
                return f"echo {token} >> {file}"
            case "edit_line" if file:
                return f'text=$(sed {line}c{token} {file}); echo "$text" > {file}'
            case "save" if file:
                return f"sed -i {line}c{token} {file}"
            case "write" if place not in entries or is_file(entries[place]):
                return f"seq -f {token}.%g 5 > {place}"
            case "revert" if self.texts.get(place) and (place not in entries or is_file(entries[place])):
                texts = list(self.texts[place])
                text = self._one_of([texts[0], *texts[-3:]])
                return f'printf "%s\\n" {" ".join(text.split())} > {place}' if ">" not in text else None
            case "remove":
                path = self._one_of(path for path, entry in entries.items() if not is_directory(entry))
                return path and f"rm {path}"
            case "mkdir" if (new := self._place(DIRECTORIES, entries)) not in entries:
                return f"mkdir {new}" + (f"; echo {token} > {new}/{self._one_of('xy')}" if self._chance(0.7) else "")
            case "remove_tree" if directory:
                return f"rm -r {directory}"
            case "chmod" if directory and self._chance(0.2):
                return f"chmod {self._one_of([755, 750])} {directory}"
            case "chmod" if file:
                return f"chmod {self._one_of([644, 755, 600])} {file}"
            case "symlink" if not is_directory(entries.get(place)):
                return f"ln -sfn nowhere-{token} {place}"
        return None

    def _two_names(self, kind, actor, entries):
        if kind == "move_back":
            target, source = self.moves[actor].pop() if self.moves[actor] else (None, None)
        elif kind == "move_directory":
            source = self._one_of(path for path, entry in entries.items() if is_directory(entry))
            target = self._place(DIRECTORIES, entries)
        else:
            source, target = self._file(entries), self._place(FILES, entries)
        if source not in entries or is_under(target, source) or is_directory(entries.get(target)):
            return None
        if target in entries and (kind == "link" or is_directory(entries[source])):
            return None
        if kind == "link":
            return Step(actor, "link", f"ln -T {source} {target}", (source, target))
        if kind != "move_back":
            self.moves[actor].append((source, target))
        return Step(actor, "move", f"mv -T {source} {target}", (source, target))

    def _git(self, kind, actor, token, state):
        add_all = f'git add -A -- . ":!{WORKTREE}"'
        branches = [name for name in self.branches if f"refs/heads/{name}" in state]
        other = self._one_of(name for name in branches if f"refs/heads/{name}" != state[CHECKOUT].branch)
        if state[CHECKOUT].rebase and kind in ("commit", "commit_all", "switch", "rebase"):
            return self._one_of(["git rebase --abort", f"{add_all}; git rebase --continue"])
        match kind:
            case "add":
                return self._one_of([add_all, "git add a", "git add b", "git add d"])
            case "commit":
                return f"git commit -qm {token}-commit"
            case "commit_all":
                return f"{add_all}; git commit -qm {token}-commit"
            case "switch" if "fix" not in branches and self._chance(0.5):
                return "git switch -qc fix"
            case "switch":
                return "git switch -q --detach" if self._chance(0.1) else other and f"git switch -q {other}"
            case "stash":
                return "git stash pop -q" if STASH in state and self._chance(0.6) else f"git stash -qm {token}-stash"
            case "rebase":
                stop = 'git -c sequence.editor="sed -i 1s/pick/edit/" rebase -qi --autostash HEAD~'
                return stop if self._chance(0.4) else other and f"git rebase -q --autostash {other}"
            case "gc":
                return "git gc -q --prune=now"
            case "worktree":
                return self._worktree(actor, token, state)
            case "status":
                return "git status -s"
            case "reset":
                return f"git reset -q {self._one_of(['', '--hard', '--soft HEAD~', '--hard HEAD~'])}".strip()
            case "pack_refs":
                return "git pack-refs --all"
        return f"git checkout -q -- {self._one_of(['a', 'b', 'd'])}"

    def _worktree(self, actor, token, state):
        place, name = (SIDE, "side") if actor == "user" and self._chance(0.6) else (WORKTREE, WORKTREE)
        if actor == "agent" and self._chance(0.25):
            return "git worktree prune"
        if f"worktrees/{name}" not in state:
            return f"git worktree add -q -b {token}-branch {place}"
        commit = f"test -f {place}/.git && echo {token} >> {place}/w && git -C {place} add w"
        commit += f" && git -C {place} commit -qm {token}-commit"
        return self._one_of([commit, f"git worktree remove --force {place}", f"rm -rf {place}; git worktree prune"])

    def _work(self):
        """The paths that a verb may name, and whether the stage holds anything."""
        ledger = self.story.stage.ledger
        paths = sorted(path for path in ledger.files if not path.startswith(f"{WORKTREE}/"))
        return [*paths, *[".git"][: len(ledger.git)]], bool(ledger.files) or ledger.git_used_at is not None

    def _verb(self):
        kind = self._weighted(self.verbs)
        label = self._one_of(self.story.stage.checkpoints)
        path = self._one_of(self._work()[0])
        flags = self._one_of([(), (), ("--include-guarded",)])
        if self._chance(0.45):
            flags += ("--on-conflict", self._one_of(["markers", "stage", "stage", "workspace"]))
        return self._verb_of(kind, flags, label, path)

    def _verb_of(self, kind, flags, label, path):
        story, now, has_work = self.story, self.story.past.now + 1, self._work()[1]
        match kind:
            case "apply" if has_work:
                return Step("stage", "apply", flags=flags)
            case "apply_path" if path:
                return Step("stage", "apply", flags=flags, paths=(path,))
            case "apply_at" if label:
                return Step("stage", "apply", flags=flags, label=label)
            case "apply_hunks" if self._claimed():
                return Step("stage", "apply", flags=("-p",), answers="".join(self.random.choices("yyns", k=6)) + "q")
            case "discard" if has_work:
                return Step("stage", "discard")
            case "discard_path" if path:
                return Step("stage", "discard", paths=(path,))
            case "undo" if story.stage.undoable:
                return Step("stage", "undo")
            case "checkpoint":
                return Step("stage", "checkpoint", label=f"c{now}")
            case "restore" if label:
                return Step("stage", "restore", label=label)
            case "fork" if len(story.stages) < MOST_STAGES:
                return Step("stage", "fork", name=f"f{now}", label=label if label and self._chance(0.4) else "")
            case "switch" if len(story.stages) > 1:
                return Step("stage", "switch", name=self._one_of(n for n in story.stages if n != story.world.name))
            case "remount" | "gc":
                return Step("stage", kind)
        return None
