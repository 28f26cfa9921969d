"""Writing directory trees and comparing them."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

SHORT_CONTENT = 64


def write_tree(root, files):
    """Takes {path: text or bytes}; a path that ends in a slash is a directory. Makes the parents."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(os.fsencode(content))


class Entry(NamedTuple):
    mode: str
    content: bytes  # a symlink's target, a short file's bytes, or a digest
    xattrs: tuple
    first_name: str  # of its group of hard links
    mtime: int | None


def _content(path, info):
    if stat.S_ISLNK(info.st_mode):
        return os.fsencode(os.readlink(path))
    if not stat.S_ISREG(info.st_mode):
        return b""
    with open(path, "rb", buffering=0) as file:
        data = file.readall()
    assert len(data) == info.st_size, f"{path} has size {info.st_size}, but {len(data)} bytes"
    return data if len(data) <= SHORT_CONTENT else f"{len(data)} bytes, {hashlib.sha1(data).hexdigest()}".encode()


def _xattrs(path, info):
    if not stat.S_ISREG(info.st_mode) and not stat.S_ISDIR(info.st_mode):
        return ()
    kept = ("user.", "system.posix_acl_")
    return tuple((name, os.getxattr(path, name)) for name in sorted(os.listxattr(path)) if name.startswith(kept))


def snapshot(root, *, skip=(".git/index",), times=False):
    """{path: Entry} for all under root but the trees in `skip`. With `times`, also the mtimes of non-directories."""
    tree, first_names = {}, {}

    def visit(prefix):
        for name in sorted(os.listdir(f"{root}/{prefix}")):
            relative = prefix + name
            if relative in skip:
                continue
            path = f"{root}/{relative}"
            info = os.lstat(path)
            is_directory = stat.S_ISDIR(info.st_mode)
            tree[relative] = Entry(
                stat.filemode(info.st_mode),
                _content(path, info),
                _xattrs(path, info),
                first_names.setdefault((info.st_dev, info.st_ino), relative),
                info.st_mtime_ns if times and not is_directory else None,
            )
            if is_directory:
                visit(relative + "/")

    visit("")
    return tree


def assert_same_tree(wanted, found, what="the trees differ"):
    """Each is a directory or a snapshot."""
    __tracebackhide__ = True
    wanted, found = (tree if isinstance(tree, dict) else snapshot(tree) for tree in (wanted, found))
    differences = [
        f"  {name[-100:]!r}\n    wanted {wanted.get(name)}\n    found  {found.get(name)}"
        for name in sorted(wanted.keys() | found.keys())
        if wanted.get(name) != found.get(name)
    ]
    if differences:
        raise AssertionError("\n".join([f"{what} ({len(differences)} paths):", *differences[:8]]))
