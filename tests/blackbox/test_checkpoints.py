"""`checkpoint`, `log`, `restore` and `hook`."""

import json
import mmap
import os
import threading

import pytest

from support import assert_same_tree, need_program, snapshot, wait_for


def log(stage, kind="checkpoint"):
    return [entry for entry in stage("log", "--json").json() if entry["kind"] == kind]


def labels(stage):
    return [entry["label"] for entry in log(stage)]


def tool_use(name, **tool_input):
    return json.dumps(
        {"hook_event_name": "PostToolUse", "cwd": "/project", "tool_name": name, "tool_input": tool_input}
    )


def test_a_checkpoint_holds_open_and_mapped_files_as_they_were(stage):
    view = stage.mount()
    with open(view / "open", "wb", buffering=0) as file, open(view / "mapped", "w+b") as backing:
        backing.truncate(4)
        with mmap.mmap(backing.fileno(), 4) as mapping:
            file.write(b"then")
            mapping[:] = b"then"
            stage("checkpoint", "busy")
            os.pwrite(file.fileno(), b"now!", 0)
            mapping[:] = b"now!"
    for name in "open", "mapped":
        assert stage("show", name, "--at", "busy").out == "then"
        assert (view / name).read_text() == "now!"


def test_a_ref_is_an_id_or_the_latest_use_of_a_label_or_a_run(stage):
    ids = []
    for text, label in ("one", "good"), ("two", "good"), ("three", "2"):
        stage.change(f"printf {text} > a")
        ids.append(stage("checkpoint", label).out.strip())
    first_run = log(stage, "run")[0]["run"]["id"]
    refs = {ids[0]: "one", ids[1][1:]: "two", "good": "two", "2": "three", first_run: "one"}
    assert {ref: stage("show", "a", "--at", ref).out for ref in refs} == refs
    assert "cannot start with @" in stage("checkpoint", "@1", code=2).err
    stage("checkpoint", "x" * 1001, code=2)
    assert "no checkpoint" in stage("restore", "", code=1).err


def test_log_gives_the_size_of_each_step(stage):
    stage.write({"d/a": "a\n", "d/b": "b\n", "gone": ""})
    view = stage.mount()
    steps = {
        "nothing": ("touch d/a; echo > temporary; rm temporary", 0, 0),
        "two": ("echo 12345 > d/a; mkdir new; echo 123 > new/file", 2, 10),
        "moved": ("mv d e; rm gone", 3, 6),
        "\x1b[2J": ("echo 123 > new/file; chmod 700 new", 1, 0),
    }
    for label, (script, _, _) in steps.items():
        stage.sh(script, cwd=view)
        stage("checkpoint", label)
    wanted = [(label, files, size) for label, (_, files, size) in steps.items()]
    assert [(entry["label"], entry["changed_files"], entry["size_bytes"]) for entry in log(stage)] == wanted
    stage.sh("echo > late", cwd=view)
    text = stage("log").out
    assert all(part in text for part in ("2 files, 10 B", r"\x1b[2J", "running", "since the last checkpoint"))
    stage.unmount()
    assert [entry["changed_files"] for entry in log(stage, "run")] == [1]


@pytest.mark.parametrize("mounted", [True, False])
def test_restore_goes_back_and_loses_nothing(stage, mounted):
    stage.write({"a": "a\n", "d/b": "b\n", "c": "c\n"})
    view = stage.mount()
    stage.sh("echo one > a; echo one > new; mv d e", cwd=view)
    stage("checkpoint", "good")
    good = snapshot(view)
    stage.sh("echo two > a; rm new c; mv e f; chmod 600 f/b; echo two > newer", cwd=view)
    later = snapshot(view)

    def after(*command):
        if not mounted:
            stage.unmount()
        stage(*command)
        return view if mounted else stage.mount()

    assert_same_tree(good, after("restore", "good"))
    assert_same_tree(later, after("undo"))
    assert_same_tree(good, after("restore", "good"))
    stage.sh("echo three >> a", cwd=view)
    assert stage("show", "a", "--at", "good").out == "one\n"
    assert_same_tree(later, after("restore", log(stage)[1]["id"]))


def test_restore_keeps_every_write_that_races_with_it(stage):
    view = stage.mount()
    stage("checkpoint", "empty")
    written, stop = [], threading.Event()

    def write():
        while not stop.is_set():
            os.symlink("target", view / str(len(written)))
            written.append(str(len(written)))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(5):
            count = len(written)
            wait_for(lambda count=count: len(written) > count, "a write")
            stage("restore", "empty")
    finally:
        stop.set()
        writer.join()
    kept = set(os.listdir(view))
    for entry in log(stage):
        kept |= set(stage("diff", "--name-status", "--to", entry["id"]).out.split()[1::2])
    assert kept == set(written)


def test_hook_labels_each_step_with_its_tool(stage):
    patch = "*** Begin Patch\n*** Update File: /project/a.py\n@@\n+x\n*** Add File: b.py\n+y\n*** End Patch"
    events = {
        "Edit: src/a.py": tool_use("Edit", file_path="/project/src/a.py", old_string="x" * 2_000_000),
        "Bash: make && make test": tool_use("Bash", command="make &&\n  make test"),
        "shell: bash -lc ls": tool_use("shell", command=["bash", "-lc", "ls"]),
        "apply_patch: a.py, b.py": tool_use("apply_patch", command=patch),
        "Bash: " + "é" * 97 + "...": tool_use("Bash", command="é" * 5000),
        "Bash: cut \ufffd \U0001f600": tool_use("Bash", command="cut \ud83d \U0001f600"),
        "Stop": '\ufeff{"hook_event_name": "Stop", "tool_name": 7, "tool_input": null}\r\n',
    }
    view = stage.mount()
    for number, event in enumerate(events.values()):
        (view / "file").write_text(str(number))
        assert stage("hook", input=event, cwd=view).out == ""
    assert labels(stage) == list(events)


def test_a_step_that_changed_nothing_adds_no_checkpoint(stage):
    stage.repository({"a": "a\n", "d/b": "b\n"})
    event = tool_use("Bash", command="step")
    stage("hook", input=event)
    assert not stage.state.exists()
    view = stage.mount()
    steps = [
        ("cat a", 0),
        ("touch a d/b; git status; echo > d/temporary; rm d/temporary", 0),
        ("echo new > a", 1),
        ("echo new > a; touch d/b; git status; mv d e; mv e d", 1),
        ("git rm -q --cached d/b", 2),
        ("mv d e", 3),
        ("setfattr -n user.k -v v e", 4),
    ]
    for script, count in steps:
        stage.sh(script, cwd=view)
        stage("hook", input=event, cwd=view)
        assert len(log(stage)) == count, script


def test_hook_never_exits_2(stage):
    stage.change("true")
    view = stage.mount()
    (view / "a").write_text("")
    assert "no JSON object" in stage("hook", input="{not json", code=1).err
    assert labels(stage) == ["hook"]
    for arguments in ["--unknown"], ["-s", "../bad"], ["extra"], ["-C", "absent"]:
        stage("hook", *arguments, input="{}", code=1)


def test_only_checkpoint_and_hook_work_inside_the_sandbox(stage):
    need_program("bwrap")
    script = f"""
        echo 1 > a; stage checkpoint inside; echo 2 > a
        for twice in 1 2; do echo '{tool_use("Write", file_path="a")}' | stage hook; done
        stage checkpoint @bad || echo "label $?"; stage restore inside || echo "restore $?" """
    result = stage("run", "--", "sh", "-ec", script)
    assert result.out.split()[1:] == ["label", "2", "restore", "1"]
    assert labels(stage) == ["inside", "Write: a"]
    assert stage("show", "a", "--at", result.out.split()[0]).out == "1\n"


def test_the_sandboxs_socket_outlasts_askers_that_misbehave(stage):
    need_program("bwrap")
    script = r"""if True:
        import os, socket
        def connect():
            peer = socket.socket(socket.AF_UNIX)
            peer.connect(os.environ["STAGE_CHECKPOINT_SOCKET"])
            return peer
        for request in b"\xff" * 9, b"\5\0\0\0\4edit", b"\2\0\0\0\xff\xff", b"\x09\0":
            with connect() as peer:
                peer.sendall(request)
                peer.shutdown(socket.SHUT_WR)
                assert b"failed" in peer.recv(1000)
        assert os.system("stage checkpoint fine") == 0
        silent = connect()
    """
    stage("run", "--", "/usr/bin/python3", "-c", script)
    assert labels(stage) == ["fine"]
