"""Keeping track of several stages: `list`, the hints of other verbs, `rename`, `move` and `rm`."""

import json
import re
import shutil
import time

from support import wait_for


def listed(stage, **options):
    return {entry["name"]: entry for entry in stage("list", "--json", **options).json()}


def hook(event):
    return f"echo '{json.dumps(event)}' | stage hook"


def test_list_tells_who_runs_who_waits_and_how_each_ended(stage):
    stage.repository({"a": "a\n", ".gitignore": "out/\n", "private": ""})
    edit = hook({"tool_name": "Edit", "tool_input": {"file_path": "a"}})
    script = f"""echo b > a; mkdir out; touch out/1 out/2; {edit}; echo one; read -r _
                 {hook({"hook_event_name": "Stop"})}; echo two; read -r _; {edit}; echo three; read -r _"""
    agent = stage.terminal("run", "-b", "fix", "--", "sh", "-c", script)
    stage("-s", "failed", "run", "--", "sh", "-c", "exit 7", code=7)
    agent.expect("one\n")
    fix = listed(stage)["fix"]
    assert (fix["running"], fix["waiting"], fix["last_step"]) == (True, False, "Edit: a"), agent.output
    assert (fix["base"]["branch"], fix["changes"]["files"], fix["changes"]["ignored"]) == ("fix", 1, 2)
    assert fix["command"].startswith("sh -c")
    assert time.time() - 80 < fix["updated_unix_ms"] / 1000 <= time.time()
    table = stage("list").out
    assert re.search(r"^failed +clean +none +live +sh exited 7 ", table, re.MULTILINE), table
    assert re.search(
        r"^fix +staged +1 file, .*2 ignored +fix from \w{7} +sh running .* \d+ s +Edit: a$", table, re.MULTILINE
    ), table

    for word, is_waiting in ("two", True), ("three", False):
        agent.send("\n")
        agent.expect(word)
        assert listed(stage)["fix"]["waiting"] == is_waiting
    agent.send("\n")
    assert agent.finish() == 0
    assert [listed(stage)["fix"][key] for key in ("running", "waiting", "exit_code")] == [False, False, 0]

    watcher = stage.terminal("-s", "asks", "watch")
    watcher.expect("waiting for a run")
    asking = stage.spawn("-s", "asks", "run", "--ask", "private", "--", "cat", "private")
    watcher.expect("wants to")
    assert "cat waiting for an answer" in stage("list").out
    watcher.send("r\n")
    asking.communicate()
    assert not listed(stage)["asks"]["waiting"]
    assert watcher.finish() == 0


def test_a_verb_that_finds_nothing_names_the_stages_that_hold_something(stage):
    stage.repository({"a": "a\n"})
    stage.change("echo b > a", name="fix")
    stage.change("true", name="idle")
    for name in "default", "idle", "absent":
        for verb in "status", "diff", "apply", "discard", "difftool":
            said = stage("-s", name, verb, code=1 if name == "absent" else 0).err
            assert re.search(r"'fix' \(1 file\): +stage -s fix status", said), (name, verb, said)
            assert "'idle' (" not in said
    assert "other stages" not in stage("-s", "fix", "status").err


def test_a_stage_with_only_ignored_files_is_not_offered_for_apply(stage):
    stage.repository({".gitignore": "out\n"})
    assert "apply" not in stage("run", "--", "touch", "out").err.replace("apply --include-ignored", "")
    assert "apply" not in stage("status").out.replace("apply --include-ignored", "")


def test_the_variable_names_a_stage_as_the_flag_does(stage):
    stage.repository({"a": "a\n"})
    stage.change("echo b > a", name="fix")
    for verb in "status", "log":
        assert stage(verb, env={"STAGE_NAME": "fix"}).out == stage("-s", "fix", verb).out
    assert stage("status", env={"STAGE_NAME": "typo"}, code=1).err == stage("-s", "typo", "status", code=1).err


def test_a_renamed_stage_keeps_its_history_and_takes_no_other_stages_place(stage):
    stage.repository({"a": "a\n"})
    stage.change("echo b > a; stage checkpoint step; echo new > new")
    stage("apply", "new")
    stage.change("true", name="taken")
    assert "already" in stage("rename", "taken", code=1).err
    assert "not a valid" in stage("rename", "../x", code=2).err
    with stage.mounted():
        assert "nothing was renamed" in stage("rename", "fix", code=1).err
    stage("rename", "fix")
    stage("gc")
    assert list(listed(stage)) == ["fix", "taken"]
    stage("-s", "fix", "undo")
    assert stage.changes(name="fix") == {"a": "modified", "new": "added"}
    assert stage("-s", "fix", "show", "--at", "step", "a").out == "b\n"


def test_a_moved_workspace_finds_its_stages_and_another_project_at_its_path_is_told(stage):
    stage.repository({"a": "a\n", "b": "b\n"})
    stage.sh("git config user.name Test; git config user.email test@example.invalid")
    stage.change("echo live > a; echo applied > new")
    stage("apply", "new")
    stage("run", "-b", "fix", "--", "sh", "-c", "echo pinned > b; git commit -qam pinned")
    old, new = stage.workspace, stage.scratch / "moved"
    old.rename(new)
    old.mkdir()
    stage.repository({"other": "project\n"})
    assert "made in another directory" in stage("status").err
    assert f"stage move {old}" in stage("status", cwd=new).err

    stage("move", old, cwd=new)
    assert listed(stage) == {}
    assert stage("status", cwd=new).err == ""
    stage("undo", cwd=new)
    stage("apply", cwd=new)
    assert stage("run", "-q", "-b", "fix", "--", "git", "log", "-1", "--format=%s", cwd=new).out == "pinned\n"
    stage("-s", "fix", "land", cwd=new)
    assert stage.sh("git fsck --no-dangling; git show fix:b; cat a new", cwd=new).out == "pinned\nlive\napplied\n"


def test_a_new_clone_of_the_same_project_keeps_the_stages_and_another_can_take_them(stage):
    stage.repository({"a": "a\n"})
    stage.change("echo b > a")
    stage.sh("mv workspace first; git clone -q first workspace", cwd=stage.scratch)
    assert stage("status").err == ""
    stage.sh("mv workspace second; mkdir workspace; echo a > workspace/a", cwd=stage.scratch)
    assert "made in another directory" in stage("status").err
    stage("move", ".")
    assert stage("status").err == ""


def test_move_refuses_to_mix_two_workspaces_stages_or_to_take_a_mounted_one(stage):
    other = stage.scratch / "other"
    other.mkdir()
    assert "no stages" in stage("move", other, code=1).err
    with stage.mounted() as view:
        (view / "a").touch()
        assert "nothing was moved" in stage("move", stage.workspace, cwd=other, code=1).err
    stage("checkpoint", cwd=other)
    assert "stages of its own" in stage("move", stage.workspace, cwd=other, code=1).err
    stage("rm", "--clean", cwd=other)
    stage("move", stage.workspace, cwd=other)
    assert listed(stage, cwd=other)["default"]["changed_files"] == 1


def test_a_stage_whose_workspace_is_gone_is_still_shown_and_exported(stage):
    stage.repository({"d/a": "old\n"})
    stage.change("echo new > d/a; echo made > made")
    stage("run", "-b", "fix", "--", "sh", "-c", "echo pinned > d/a")
    shutil.rmtree(stage.workspace)
    for name, text in ("default", "new\n"), ("fix", "pinned\n"):

        def gone(*arguments, name=name, **options):
            return stage("-C", stage.workspace, "-s", name, *arguments, cwd=stage.scratch, **options)

        assert "d/" in gone("status").out
        assert f"-old\n+{text}" in gone("diff").out
        assert gone("show", "d/a").out == text
        assert stage.execute("tar", "-xO", "d/a", input=gone("export", "-o", "-").stdout, cwd=stage.scratch).out == text
        gone("apply", code=1)
    assert [entry["state"] for entry in stage("list", "--all", "--json", cwd=stage.scratch).json()] == ["staged"] * 2
    assert not stage.workspace.exists()


def test_rm_takes_several_names_and_clean_takes_only_what_holds_nothing(stage):
    stage.repository({"a": "a\n"})
    for name in "one", "two", "three", "undoable":
        stage.change("echo b > a" if name == "undoable" else "true", name=name)
    stage("-s", "undoable", "discard")
    stage.change("echo c > a", name="work")
    stage.mount(name="mounted")
    stage("-s", "sibling", "run", "--", "sh", "-c", "mkdir ~/library; touch ~/library/Makefile")
    assert listed(stage)["sibling"]["changes"]["in_home"] == 1
    assert "no stage named 'typo'" in stage("rm", "one", "typo", code=1).err
    assert "one" in listed(stage)
    assert "'work' has 1 change" in stage("rm", "one", "work", "two", code=1).err
    assert list(listed(stage)) == ["mounted", "sibling", "three", "undoable", "work"]
    stage("rm", "--clean", "--older-than", "1h")
    assert "three" in listed(stage)
    stage("rm", "--clean", "--force", code=2)
    stage("rm", code=2)
    stage("rm", "--clean")
    assert list(listed(stage)) == ["mounted", "sibling", "undoable", "work"]


def test_watch_all_follows_each_stage_and_answers_the_one_that_asks(stage):
    stage.write({"private": "p\n", "a": "a\n"})
    view = stage.mount(name="early")
    watcher = stage.terminal("watch", "--all")
    watcher.expect("watching stage 'early'")
    (view / "a").read_text()
    watcher.expect(r"early .* open .* a\n")
    late = stage.spawn("-s", "late", "run", "--ask", "private", "--", "cat", "private")
    watcher.expect("late.* wants to")
    watcher.send("r\n")
    assert late.communicate()[0].strip() in ("p", b"p")
    watcher.expect("'late' was unmounted")
    watcher.send("\x03")
    watcher.finish()
    wait_for(lambda: not listed(stage)["late"]["mounted"], "the run's view to go")
