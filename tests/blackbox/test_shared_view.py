"""The user's own programs in the view of a run: `path`, `edit` and `mount`, and whose reads are whose."""

import re
from pathlib import Path

import pytest

from support import wait_for


@pytest.fixture
def project(stage):
    stage.repository({"agents": "a\n", "users": "u\n", "later": "l\n"})
    stage.write({".env": "TOKEN=1\n"})
    return stage


def start_agent(stage, script, *flags):
    agent = stage.terminal("run", *flags, "--", "sh", "-c", f"{script}; echo ready; read -r _")
    agent.expect("ready\n")
    return agent


def finish(agent):
    agent.send("\n")
    assert agent.finish() == 0
    return agent.output


def opened(stage, *flags):
    return {path for path, ops in stage("report", "--json", *flags).json()["paths"].items() if "open" in ops}


@pytest.mark.parametrize("isolation", ["namespace", "landlock"])
@pytest.mark.parametrize("verb", ["path", "mount"])
def test_what_the_user_reads_during_a_run_is_in_no_report_of_the_run(project, verb, isolation):
    # The orphan is the run's too.
    agent = start_agent(
        project,
        "(setsid sh -c 'cat agents; touch done' &); until [ -e done ]; do sleep 0.02; done",
        "--isolation",
        isolation,
    )
    view = Path(project(verb).out.strip())
    project.sh("cat users .env; echo fixed > users", cwd=view)
    assert ".env" not in finish(agent)
    assert opened(project) == opened(project, "--run", "last") == {"agents"}
    assert opened(project, "--own") == {"users", ".env"}
    assert "--own" in project("report").out
    assert not project("bundle").json()["run"].get("overlapping")

    assert (view / "users").read_text() == "fixed\n"
    assert "read .env (cat)" in project("run", "--isolation", isolation, "--", "cat", "later", ".env").err
    assert opened(project, "--run", "last") == {"later", ".env"}
    assert view.joinpath("done").exists()
    project("unmount")
    assert project.changes() == {"users": "modified", "done": "added"}


def test_the_view_stays_while_a_program_is_in_it_and_then_goes(project):
    agent = start_agent(project, "echo new > agents; echo left > /tmp/left")
    view = project("status", "--json").json()["mount_point"]
    shell = project.terminal(
        "-c", f"cd {view}; echo in; read -r _; cat agents; echo saved > users; read -r _", program="sh"
    )
    shell.expect("in\n")
    finish(agent)
    shell.send("\n")
    shell.expect("new\n")
    project("run", "--", "test", "!", "-e", "/tmp/left")
    assert "in use" in project("run", "--deny", "users", "--", "true", code=125).err
    shell.send("\n")
    shell.finish()
    wait_for(lambda: not (project.directory() / "control.sock").exists(), "the view to go")
    assert project.changes() == {"agents": "modified", "users": "modified"}


def test_path_mounts_a_view_that_stays_even_across_a_run_with_other_rules(project):
    view = Path(project("path").out.strip())
    assert project("path").out == f"{view}\n"
    project("run", "--deny", "users", "--", "sh", "-c", "echo new > agents; ! cat users")
    assert (view / "agents").read_text() == "new\n"
    assert "view is at" in project("mount", project.scratch / "elsewhere", code=1).err
    assert "rules" in project("mount", "--deny", "later", code=1).err
    project("unmount")
    with project.mounted() as mounted:
        assert project("path").out == f"{mounted}\n"


def test_a_second_run_still_needs_join_and_a_throwaway_takes_its_view_along(project):
    project("path")
    agent = start_agent(project, "true")
    assert "--join" in project("run", "--", "true", code=125).err
    finish(agent)
    project("unmount")

    agent = start_agent(project, "true", "--rm")
    (name,) = {entry["name"] for entry in project("list", "--json").json()} - {"default"}
    project("-s", name, "path")
    assert "left behind" not in finish(agent)
    assert name not in project("list").out


def test_edit_opens_the_stages_files_and_never_a_real_one(project):
    secret = project.scratch / "real"
    secret.write_text("real\n")
    project.change(f"echo staged > agents; ln -s {secret} link; ln -s {secret}-new dangling")
    editor = {"EDITOR": "sed -i --follow-symlinks -e 's/$/!/'"}
    project("edit", "agents", "users", env=editor)
    assert not project("status", "--json").json()["mount_point"]
    assert [project("show", path).out for path in ("agents", "users")] == ["staged!\n", "u!\n"]
    assert project.git("status", "--short", "-uno") == ""
    for path in "link", "dangling":
        assert "leads out" in project("edit", path, env=editor, code=1).err
    assert secret.read_text() == "real\n"
    assert "exited with 1" in project("edit", "users", env={"EDITOR": "false"}, code=1).err
    project("edit", code=2)

    agent = start_agent(project, "true")
    project("edit", "later", env=editor)
    finish(agent)
    assert project("show", "later").out == "l!\n"
    assert not project("status", "--json").json()["mount_point"]


def test_a_secret_that_was_read_is_named_and_one_that_was_looked_for_is_not(project):
    quiet = project("run", "--", "sh", "-c", "ls -l .env; cat .env.local; true").err.partition("stage: ")[2]
    first_screen = project("report").out
    assert "--own" not in first_screen
    for text in quiet, project("status").out:
        assert not re.search(r"\.env|fs\.\w+\.\d", text), text
    assert ".env" not in first_screen.partition("Read:")[0]
    assert re.search(r"\.env\.local .*not there", project("report", "--all").out)

    project.write({"id_rsa": "key\n"})
    loud = project("run", "--", "sh", "-c", "cat .env; od id_rsa; true").err
    for text in loud, project("status").out:
        assert "read .env (cat)" in text
        assert "refused id_rsa (od)" in text
    assert not re.search(r"fs\.\w+\.\d", loud + project("status").out + project("report").out)
    events = project("report", "--json", "--events", "--rule", "fs.warn", "--run", "last").json()["events"]
    assert [event["op"] for event in events if event["op"] in ("open", "read")][:2] == ["open", "read"]


def test_a_folded_directory_of_one_file_shows_its_name(stage):
    stage.repository({".gitignore": "out\n"})
    stage.change("mkdir -p new/deep out two; touch new/deep/only out/built two/1 two/2")
    listing = stage("status").out
    assert re.search(r"added +new/deep/only\n +added +two/ \(2 files\)\n +ignored +out/built\n", listing), listing
