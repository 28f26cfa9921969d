"""What must hold wherever the user's files and the stage's are merged. All trees are in the form of as_git_sees."""

from model.actors import demand
from model.actors.file_laws import demand_same
from model.actors.sight import ancestors, differing, is_under, tokens


def all_tokens(files):
    return tokens(*files.values())


def related(paths, *trees):
    """With each path that a move, a link or a change of type may tie to them."""
    marks, found = {}, set(paths)
    for tree in trees:
        for path, entry in tree.items():
            marks.setdefault(path, set()).update(tokens(entry) or {entry.text})
    while True:
        shared = set().union(*(marks.get(path, ()) for path in found))
        more = {path for path in marks if marks[path] & shared}
        more |= {path for path in marks for other in found if is_under(path, other) or is_under(other, path)}
        if more <= found:
            return found
        found |= more


class Merge:
    """`touched` are further paths that the stage has worked on, as in a commit that a later one takes back."""

    def __init__(self, ancestor, users, staged, touched=frozenset()):
        self.ancestor, self.users, self.staged = ancestor, users, staged
        trees = ancestor, users, staged
        self.by_user, self.by_stage = differing(ancestor, users), differing(ancestor, staged)
        theirs, ours = related(self.by_user, *trees), related(self.by_stage | touched, *trees)
        # What one side adds to a directory goes along when the other moves that.
        for changed, other_changed, other in (theirs, ours, staged), (ours, theirs, users):
            emptied = {up for path in ancestor.keys() - other.keys() for up in ancestors(path)}
            other_changed |= {path for path in changed if emptied.intersection(ancestors(path))}
        disputed = theirs & ours
        if any(map(ancestors, disputed)):
            disputed |= {path for path in theirs | ours if ancestors(path)}
        self.disputed = related(disputed | touched & theirs, *trees)

    def check_calm_paths(self, found, verb, paths=None):
        """Where only one side has worked, every byte is known."""
        wanted = self.users | {path: self.staged.get(path) for path in self.by_stage}
        calm = (wanted.keys() | found.keys() if paths is None else paths) - self.disputed
        if self.disputed:
            calm &= wanted.keys()  # A file may have followed a move.
        demand_same(wanted, found, f"work: {verb} is wrong where only one side has worked", calm)

    def check_no_line_is_lost(self, found, verb, step, excused):
        """`excused` are the lines that either side may have had and removed, outside these three trees."""
        old, users, staged = (all_tokens(tree) for tree in (self.ancestor, self.users, self.staged))
        wanted = set().union(*(tokens(e) & tokens(self.users.get(p)) for p, e in self.staged.items()))
        if step.has("stage", "workspace"):
            wanted &= old
        if not step.has("stage"):
            wanted |= users - old - excused
        if not step.has("workspace"):
            wanted |= staged - old - excused
        lost = wanted - all_tokens(found)
        demand(not lost, f"work: {verb} lost lines", sorted(lost))

    def check_no_line_is_back(self, found, verb, step, unsure):
        if step.has("--on-conflict"):
            return
        for path in (self.ancestor.keys() & found.keys()) - unsure:
            removed = tokens(self.ancestor[path]) - (all_tokens(self.users) & all_tokens(self.staged))
            back = removed & tokens(found[path])
            demand(not back, f"work: {verb} brought back lines that one side had removed", f"{path}: {sorted(back)}")
