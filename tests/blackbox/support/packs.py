"""What the tests of packs share. They read and write the archive with Python's own tarfile."""

import hashlib
import io
import json
import tarfile


class Clone:
    """Another clone of the workspace, with stages of its own. Calling it runs `stage` there."""

    def __init__(self, stage, *flags, name="elsewhere/clone"):
        self.stage, self.path = stage, stage.scratch / name
        self.state = stage.scratch / "other-state"
        stage.git("clone", "-q", "--template=", "--no-local", *flags, stage.workspace, self.path)

    def __call__(self, *arguments, env=None, **options):
        __tracebackhide__ = True
        return self.stage(*arguments, cwd=self.path, env={"STAGE_HOME": self.state, **(env or {})}, **options)

    def sh(self, script, **options):
        __tracebackhide__ = True
        return self.stage.sh(script, cwd=self.path, env={"STAGE_HOME": self.state}, **options).out

    def inside(self, script, name="default"):
        __tracebackhide__ = True
        identity = [f"--env=GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")]
        return self("-s", name, "run", "--quiet", *identity, "--", "bash", "-eo", "pipefail", "-c", script).out

    def changes(self, name="default"):
        """By path, without what git keeps for itself."""
        listed = self("-s", name, "status", "--json").json()["changes"]
        return {c["path"]: c for c in listed if not c["path"].startswith(".git/") or c.get("guarded")}

    def kinds(self, name="default"):
        return {path: change["kind"] for path, change in self.changes(name).items()}


def members_of(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def add_file(members, content):
    """Gives its SHA-256."""
    digest = hashlib.sha256(content).hexdigest()
    members[f"files/{digest}"] = content
    return digest


def write_pack(path, members, seals=True, extra=()):
    """With the right checksums, unless `seals` is false. `extra` are TarInfos without bytes."""
    if seals:
        members = {name: content for name, content in members.items() if name != "SHA256SUMS"}
        sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in members.items())
        members["SHA256SUMS"] = sums.encode()
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for member in extra:
            archive.addfile(member)
    return path
