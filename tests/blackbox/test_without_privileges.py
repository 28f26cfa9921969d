"""Runs where fusermount3 can gain no privileges, as in a container. `./dev fleet` has real containers."""

import os

import pytest

from support import BINARY, assert_same_tree, mounts_under, snapshot

LOCKED = ["setpriv", "--no-new-privs", BINARY]


@pytest.mark.unprivileged
@pytest.mark.parametrize("isolation", ["namespace", "landlock"])
def test_a_run_mounts_for_itself_and_its_command_is_the_same_user_with_no_capability(stage, isolation):
    stage.repository({"notes": "old\n"})
    stage.git("config", "user.name", "agent")
    stage.git("config", "user.email", "agent@example.invalid")
    before = snapshot(stage.workspace)
    script = "echo new > notes; git commit -qam edit; touch ~/made; id -u; id -g; grep ^Cap[PE] /proc/self/status"
    done = stage.execute(*LOCKED, "run", "--isolation", isolation, "--", "sh", "-ec", script)
    assert done.out.split() == [str(os.getuid()), str(os.getgid()), "CapPrm:", "0" * 16, "CapEff:", "0" * 16]
    assert_same_tree(before, stage.workspace)
    assert not (stage.home / "made").exists()
    stage.execute(*LOCKED, "apply")
    assert stage.git("show", "HEAD:notes") == "new"
    assert "in a user namespace" in stage.execute(*LOCKED, "doctor").out


@pytest.mark.unprivileged
def test_a_second_run_joins_that_view_or_is_refused(stage):
    stage.write({"src/": ""})
    first = stage.spawn(
        *LOCKED[1:], "run", "--", "sh", "-c", "echo 1 > a; echo ready; read x; cat b", program=LOCKED[0]
    )
    assert first.stdout.readline() == b"ready\n"
    assert mounts_under(stage.scratch) == []
    joining = ["run", "--join", "--", "sh", "-c", "cp ../a ../b"]
    assert "another mount namespace" in stage(*joining, cwd=stage.workspace / "src", code=125).err
    stage.execute(*LOCKED, *joining, cwd=stage.workspace / "src")
    stage.execute(*LOCKED, "checkpoint")
    assert stage.execute(*LOCKED, "exec", "--", "cat", "b").out == "1\n"
    assert first.communicate(b"\n")[0] == b"1\n"
    assert stage.changes() == {"a": "added", "b": "added"}


@pytest.mark.unprivileged
def test_a_throwaway_and_a_race_leave_only_the_winner(stage):
    stage.write({"notes": "old\n"})
    stage.execute(*LOCKED, "run", "--rm", "--", "sh", "-c", "echo gone > notes")
    stage.execute(*LOCKED, "race", "--try", "a=true", "--try", "b=echo won > notes", "--check", "grep won notes")
    (winner,) = stage("list", "--json").json()
    assert stage.changes(name=winner["name"]) == {"notes": "modified"}


@pytest.mark.root
def test_a_workspace_of_another_user_is_refused_with_the_remedy(stage):
    stage.scratch.chmod(0o777)
    stage.sh('cp "$(readlink -f ../bin/stage)" ../copy')
    as_other = ["setpriv", "--no-new-privs", "--reuid=61234", "--regid=61234", "--clear-groups"]
    done = stage.execute(*as_other, stage.scratch / "copy", "run", "--", "true", code=125)
    assert "--user 0:0" in done.err
