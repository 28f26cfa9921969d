"""What the tests of pinned stages share."""

LINES = "".join(f"{number}\n" for number in range(1, 21))
PROJECT = {
    ".gitignore": "node_modules/\n*.o\n.env\n",
    "a": LINES,
    "b": LINES,
    "d/x": LINES,
    "d/y": "y\n",
    ".env": "KEY=1\n",
    "node_modules/m/index.js": "m\n",
}
IGNORED = (".git", ".env", "node_modules")
FORMATS = {
    "plain": "",
    "reftable": "--ref-format=reftable",
    "sha256": "--object-format=sha256",
}


def branch_stage(stage, name="fix", files=PROJECT):
    """Commits the files, unless the workspace is a repository already, and mounts a branch stage. Gives the view."""
    if not (stage.workspace / ".git").exists():
        stage.repository(files)
    return stage.mount("-b", name, name=name)


def base_of(stage, name="fix"):
    return stage("-s", name, "status", "--json").json()["base"]


def changed_files(stage, name="fix"):
    return {path: kind for path, kind in stage.changes(name).items() if ".git" not in path.split("/")}


def subjects(stage, where, *revisions):
    return stage.git("log", "--format=%s", *revisions, cwd=where).splitlines()


def stored_bases(stage):
    return sorted(path.name for path in stage.state.glob("*/bases/*"))
