"""The one way in which a checkpoint may change an outcome: it copies a moved file that git could not give back.

`mv notes kept` in the view; a checkpoint; `rm notes` in the workspace. Without that checkpoint `kept` has no bytes.
"""

import hashlib

from model.actors.sight import CHECKOUT, is_file


def _is_in_index(sight, path):
    text = sight.workspace.entries[path].text.encode()
    blob = b"blob %d\0%b" % (len(text), text)
    names = hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest()
    return any(row.endswith(f" {name} 0\t{path}") for row in sight.workspace_git[CHECKOUT].index for name in names)


def _is_moved_or_chmodded(sight, path):
    entry = sight.workspace.entries[path]
    shown = {(name, one.mode) for name, one in sight.view.entries.items() if is_file(one) and one.text == entry.text}
    return bool(shown - {(path, entry.mode)})


def saves_a_file(sight, later_sights):
    """Whether a checkpoint of `sight` copies a file that the workspace goes on to lose."""
    return any(
        _is_moved_or_chmodded(sight, path)
        and not _is_in_index(sight, path)
        and any(not is_file(later.workspace.entries.get(path)) for later in later_sights)
        for path, entry in sight.workspace.entries.items()
        if is_file(entry)
    )
