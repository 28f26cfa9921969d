"""What must hold of the files outside .git. `before` and `after` are the Sights around one step."""

from model.actors import demand
from model.actors.sight import CHECKOUT, ancestors, differing, is_directory, is_file, is_under
from model.actors.steps import GUARDED, WORKTREE


def demand_same(wanted, found, rule, paths=None):
    wrong = sorted(path for path in differing(wanted, found) if paths is None or path in paths)
    lines = [f"\n  {path}: wanted {wanted.get(path)}, found {found.get(path)}" for path in wrong[:4]]
    demand(not wrong, rule, "".join(lines))


def check_unlisted(sight):
    workspace, view = sight.workspace.entries, sight.view.entries
    unlisted = differing(workspace, view) - sight.listed()
    # What the user adds to a directory that the agent deleted or replaced is listed as that directory's conflict.
    conflicts = [change for change in sight.status["changes"] if change.get("conflict")]
    disputed = {change[key] for change in conflicts for key in ("path", "old_path") if key in change}
    hiding = {path for path in disputed if not is_directory(view.get(path))}
    unlisted = {path for path in unlisted if hiding.isdisjoint(ancestors(path))}
    demand_same(workspace, view, "law 1: a path that status does not list differs in the view", unlisted)
    # Sight gives such a file no mode, so nothing else would tell it from a sound one.
    damaged = {path for path, entry in view.items() if entry.text is None} - disputed
    demand(not damaged, "law 7: a file cannot be read, and status does not say so", sorted(damaged))


def check_view(ledger, sight):
    workspace, view = sight.workspace.entries, sight.view.entries
    untouched = {path for path in differing(workspace, view) if not ledger.may_differ(path)}
    demand_same(workspace, view, "law 1: a path that the agent has not changed differs in the view", untouched)
    calm = ledger.calm_paths()
    shown = {path: ledger.files[path].shown for path in calm}
    demand_same(shown, view, "work: the view does not hold what the agent left", calm)
    lost = ledger.unlanded_tokens() - sight.view.tokens()
    demand(not lost, "work: lines of the agent's are gone from the view", sorted(lost))


def check_workspace_untouched(before, after):
    check_files_untouched(before, after)
    demand_same(before.git_files, after.git_files, "work: the workspace changed in .git")


def check_files_untouched(before, after):
    rule = "work: the workspace changed"
    demand_same(before.workspace.entries, after.workspace.entries, rule)
    old, new = (
        {path: (info.st_ino, info.st_mtime_ns) for path, info in tree.stats.items() if is_file(tree.entries[path])}
        for tree in (before.workspace, after.workspace)
    )
    demand_same(old, new, rule + " in its inodes or times")


def check_refusal(before, after):
    """The verb failed, so it must have changed nothing."""
    check_workspace_untouched(before, after)
    demand_same(before.view.entries, after.view.entries, "manual: a verb that failed changed the view")
    demand_same(before.view_git, after.view_git, "manual: a verb that failed changed git in the view")


def check_apply(step, code, ledger, before, after):
    """`ledger` is that of what was applied, as it stood before."""
    old, new = before.workspace.entries, after.workspace.entries
    changed = differing(old, new)
    selected = ledger.applied_by(step)
    if not step.label:
        demand_same(old, new, "law 5: apply changed a path that status did not list", changed - before.listed())
    stray = {path for path in changed if not ledger.may_differ(path)}
    demand_same(old, new, "work: apply changed a path that the agent has not", stray)
    unasked = changed & ledger.files.keys() - selected
    demand_same(old, new, "manual: apply changed a path that was not selected", unasked)
    if not step.has("--include-guarded", "--all") and GUARDED not in ledger.tied_to(step.paths):
        demand_same(old, new, "law 5: a guarded path landed unasked", {GUARDED, f"{WORKTREE}/{GUARDED}"})

    calm = ledger.calm_paths()
    shown = {path: ledger.files[path].shown for path in calm}
    if not step.has("-p"):
        demand_same(shown, new, "work: what landed is not what the agent left", calm & changed)
    if code in (0, 5) and not step.has("-p"):
        named = {path for path in calm if not step.paths or any(is_under(path, top) for top in step.paths)}
        # Where the user's checkout stays, another branch's files would pass for a revert of theirs.
        if CHECKOUT in ledger.git and after.workspace_git[CHECKOUT] != ledger.git[CHECKOUT].shown:
            named -= ledger.only_switched() - changed
        demand_same(shown, new, "work: apply left out a change", named)
    _check_lines(step, code, ledger, before, after)


def _check_lines(step, code, ledger, before, after):
    old, new = before.workspace.tokens(), after.workspace.tokens()
    claims = ledger.files.values()
    if not step.has("stage"):
        lost = (old - new).difference(*(claim.removed for claim in claims))
        demand(not lost, "work: apply took lines from the workspace that the agent had not removed", sorted(lost))
    if not step.has("stage", "markers"):
        back = (new - old).difference(*(claim.added for claim in claims))
        demand(not back, "work: apply brought back lines that the agent had not written", sorted(back))
    if code in (0, 5) and not step.paths and not step.has("-p", "workspace"):
        missing = ledger.unlanded_tokens() - new
        demand(not missing, "work: lines of the agent's did not land", sorted(missing))
        if not step.label and not step.has("stage"):
            missing = before.view.tokens() - new - ledger.past.removed
            demand(not missing, "work: lines that the view showed did not land", sorted(missing))


def check_discard(step, after):
    workspace, view = after.workspace.entries, after.view.entries
    named = {path for path in differing(workspace, view) if not step.paths or is_under(path, step.paths[0])}
    demand_same(workspace, view, "manual: the view differs from the workspace after discard", named)
    demand(step.paths or not after.listed(), "manual: status lists changes after discard", after.listed())


def check_undo_of_apply(applied, before, after):
    """`applied` has the Sights around the apply."""
    original, landed = applied.before.workspace.entries, applied.after.workspace.entries
    old, new = before.workspace.entries, after.workspace.entries
    paths = differing(original, landed)
    demand_same(old, new, "work: undo changed a path that the apply had not", differing(old, new) - paths)
    edited = {path for path in paths & differing(landed, old) if old.get(path) and not is_directory(old[path])}
    demand_same(old, new, "work: undo overwrote a later edit", edited)
    demand_same(original, new, "work: undo did not bring back what was there", paths - differing(landed, old))
    if old == landed and _links(before.workspace) == _links(applied.after.workspace):
        demand_same(_links(applied.before.workspace), _links(after.workspace), "work: undo left other hard links")


def _links(tree):
    return {path: tree.names_of(path) for path in tree.entries}


def rewritten(old, new):
    """The files that have other bytes in the second Tree."""
    pairs = ((path, entry, new.entries.get(path)) for path, entry in old.entries.items())
    return {path for path, one, other in pairs if is_file(one) and is_file(other) and _differ_in_bytes(one, other)}


def _differ_in_bytes(one, other):
    return one.text != other.text and other.text is not None


def check_times(stamp, before, after):
    for side, old, new in ("workspace", before.workspace, after.workspace), ("view", before.view, after.view):
        stale = sorted(path for path in rewritten(old, new) if new.stats[path].st_mtime_ns <= stamp)
        demand(not stale, f"law 6: a file has new bytes and an old time in the {side}", stale)


def check_heard(watcher, before, after):
    heard = watcher.heard()
    unheard = [path for path in rewritten(before.view, after.view) if heard.isdisjoint([path, *ancestors(path)])]
    demand(not unheard, "law 6: a watcher in the view heard nothing", unheard)
