"""What counts as a change, and how `status` tells of it."""

import random

import pytest

FILES = {"a": "a\n", "b": "b\n", "c": "c\n", "d/x": "x\n", "d/e/y": "y\n", "empty/": ""}


def listed(stage, **options):
    return {change["path"]: change for change in stage("status", "--json", **options).json()["changes"]}


def flagged(stage, flag, **options):
    return {path for path, change in listed(stage, **options).items() if change.get(flag)}


def test_a_default_stage_that_does_not_exist_is_clean_and_stays_absent(stage):
    status = stage("status", "--json").json()
    assert (status["state"], status["changed_files"], status["changes"]) == ("clean", 0, [])
    assert status["target"] == str(stage.workspace)
    assert "no changes" in stage("status").out
    assert stage("diff").out == ""
    assert not stage.state.exists()
    assert "no stage named 'other'" in stage("-s", "other", "status", code=1).err


def test_json_describes_each_kind_of_change(stage):
    stage.write(FILES)
    stage.change(r"printf 'candidate\n' > new; rm a; mv b moved; rm c; ln -s new c; chmod 600 d/x; mkfifo $'\xff'")
    status = stage("status", "--json").json()
    assert (status["state"], status["changed_files"], status["whiteouts"]) == ("staged", 6, 1)
    file = {"old_type": "file", "new_type": "file", "size_bytes": 2}
    assert status["changes"] == [
        {"path": "a", "kind": "deleted", "old_type": "file"},
        {"path": "c", "kind": "type_changed", "old_type": "file", "new_type": "symlink", "mode": 511, "size_bytes": 3},
        {"path": "d/x", "kind": "modified", "mode": 384, **file},
        {"path": "moved", "kind": "renamed", "old_path": "b", "mode": 420, **file},
        {"path": "new", "kind": "added", "new_type": "file", "mode": 420, "size_bytes": 10},
        {"path": "\ufffd", "path_bytes": [255], "kind": "added", "new_type": "other", "mode": 420},
    ]


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("touch a d d/x; echo a > a; cp b t; mv t b; mv c t; mv t c; echo t > d/e/t; rm d/e/t", {}),
        ("rm -r d; mkdir -p d/e; echo x > d/x; echo y > d/e/y; chmod 600 a; chmod 644 a; mv d t; mv t d", {}),
        ("chmod 700 . d; setfattr -n user.k -v v a empty", dict.fromkeys(["", "a", "d", "empty"], "modified")),
        ("mv a t; mv b a; mv c b; mv t c", {"a": "b", "b": "c", "c": "a"}),
        ("mv d m", {"m": "d", "m/x": "d/x", "m/e": "d/e", "m/e/y": "d/e/y"}),
        ("mv d m; mkdir d; mv m/e d", {"m": "added", "m/x": "d/x"}),
        ("sed -i.bak s/a/A/ a b", {"a": "modified", "a.bak": "added", "b.bak": "added"}),
        ("mv a t; mkdir a; mv t a/a", {"a": "added", "a/a": "a"}),
        ("rm -r d; echo > d", {"d": "type_changed", "d/x": "deleted", "d/e": "deleted", "d/e/y": "deleted"}),
        ("rm a; mkdir a; echo > a/n", {"a": "type_changed", "a/n": "added"}),
        ("cp a t; rm b; ln t b; mv t a", {"a": "modified", "b": "modified"}),
    ],
)
def test_changes_are_what_differs_from_the_workspace(stage, script, wanted):
    stage.write(FILES)
    stage.change(script)
    assert {path: change.get("old_path", change["kind"]) for path, change in listed(stage).items()} == wanted


def test_the_unseen_names_of_a_changed_hard_link_are_changes(stage):
    stage.write(FILES)
    stage.sh("ln a d/e/far; ln a ../outside; ln b twin; ln c kept")
    stage.change("echo more >> a; echo more >> b; rm b; touch c")
    assert stage.changes() == {"a": "modified", "d/e/far": "modified", "b": "deleted", "twin": "modified"}


def test_what_the_workspace_did_meanwhile_is_no_change_of_the_stage(stage):
    stage.write(FILES)
    stage.change("echo a > a; touch d/x; rm b; echo same > c; mv d/e/y y")
    stage.sh("echo user > a; rm b; echo same > c; mv d/e/y y; rm -r d")
    assert stage.changes() == {}


def test_a_directory_that_the_user_removed_comes_back_with_a_file_staged_in_it(stage):
    stage.write(FILES)
    stage.change("echo new > d/e/new")
    stage.sh("rm -r d")
    assert stage.changes() == {"d": "added", "d/e": "added", "d/e/new": "added"}


def test_conflicts_show_ahead_of_an_apply(stage):
    stage.write(FILES)
    stage.change("echo stage > a; echo stage > b; mv c moved")
    stage.sh("echo user > a; rm c")
    assert flagged(stage, "conflict") == {"a", "moved"}
    assert "Conflicts" in stage("status").out


def test_ignore_rules_are_the_workspaces_and_spare_tracked_files(stage):
    stage.repository({"tracked.log": "", "out/tracked": "", "lib/": ""})
    stage.repository({".gitignore": "*.own\n", "in.own": ""}, stage.workspace / "nested")
    stage.write({".gitignore": "*.log\nout/\n", "lib/.gitignore": "!keep.log\n", ".git/info/exclude": "local\n"})
    stage.sh("mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore; git -C nested add -f in.own; touch old.log")
    stage.change("""
        echo hidden >> .gitignore; mkdir logs; mv old.log wanted
        for f in hidden tracked.log new.log logs/a.log out/{tracked,new} lib/{keep,drop}.log local a.swp \
          nested/{in.own,new.own,new.log} .git/a.log; do echo new > $f; done""")
    ignored = {"new.log", "logs", "logs/a.log", "out/new", "lib/drop.log", "local", "a.swp", "nested/new.own"}
    assert flagged(stage, "ignored") == ignored


def test_a_workspace_inside_a_repository_has_its_rules_unless_it_is_ignored_whole(stage):
    stage.repository({".gitignore": "/part/*.o\n/scratch\n", "part/a.c": "", "scratch/": ""})
    for directory, wanted in ("part", {"a.o"}), ("scratch", set()):
        view = stage.mount("-C", directory)
        stage.sh("touch a.o b.c", cwd=view)
        stage.unmount("-C", directory)
        assert flagged(stage, "ignored", cwd=stage.workspace / directory) == wanted


def test_ignore_rules_agree_with_git(stage):
    dice = random.Random(7)
    globs = ["a", "b", "ab", "*", "**", "a*", "?", "[ab]", "[!a]", "\\a", "a ", "A"]
    directories = [f"t{tree}{below}" for tree in range(60) for below in ("", "/a", "/b", "/a/a", "/a/b")]

    def pattern():
        body = "/".join(dice.choices(globs, k=dice.choice([1, 1, 2, 3])))
        return dice.choice(["", "", "!"]) + dice.choice(["", "", "/"]) + body + dice.choice(["", "", "/"])

    stage.repository({})
    for directory in directories:
        lines = [pattern() + dice.choice(["\n", "\r\n"]) for _ in range(dice.randrange(3))]
        stage.write({f"{directory}/.gitignore": dice.choice(["", "\ufeff"]) + "".join(lines)})
    files = [f"{directory}/{name}" for directory in directories for name in ("ab", "c")]
    stage.change("touch " + " ".join(files))
    assert flagged(stage, "ignored") == set(stage.git("check-ignore", *files).split())


def test_what_would_run_code_on_the_host_is_guarded(stage):
    stage.repository({"tools/hooks/old": "", ".envrc": "", "plain": "", "elsewhere/workflows/ci.yml": ""})
    stage.sh("git config core.hooksPath tools/hooks; git init -q --bare --template= remote")
    stage.change("""
        echo > tools/hooks/pre-commit; echo > tools/script; mv .envrc harmless; mv plain .mcp.json
        echo >> .git/config; echo >> remote/config; mkdir remote/objects/ab; ln -s elsewhere .github""")
    guarded = {"tools/hooks/pre-commit", "harmless", ".mcp.json", ".git/config", "remote/config", ".github"}
    assert flagged(stage, "guarded") == guarded
    assert ".git/config" in stage("status").out.partition("Guarded")[2]


def test_status_folds_to_one_screen_unless_all(stage):
    files = {f"{directory}/{number}": "" for directory in ("old", "gone", "build/deep", "src") for number in range(50)}
    stage.repository({".gitignore": "build\n", **files})
    stage.change("mkdir -p new/sub; touch new/sub/{1..70} build/deep/n{1..60}; mv old moved; rm -r gone")
    text = stage("status").out
    for line in "new/ (70 files)", "build/ (60 files)", "old/ -> moved/ (50 files)", "gone/ (50 files)":
        assert line in text
    stage.change("for f in src/*; do echo new > $f; done")
    assert len(stage("status").out.splitlines()) < 45
    everything = stage("status", "--all").out
    assert all(name in everything for name in ("new/sub/70", "build/deep/n60", "gone/49", "src/49"))


def test_paths_are_shown_from_the_current_directory_and_cannot_move_the_cursor(stage):
    stage.repository(FILES)
    stage.change(r"echo > a; echo > d/x; echo > $'d/\e[2J\nfake'")
    lines = [line.split()[-1] for line in stage("status", cwd=stage.workspace / "d").out.splitlines() if line]
    assert {"../a", "x", r"\x1b[2J\nfake"} <= set(lines)


def test_git_is_summed_up_and_a_refreshed_index_is_no_change(stage):
    stage.repository(FILES)
    stage.change("touch a; git status")
    assert stage.changes() == {}
    stage.change("git commit -qm one --allow-empty; git commit -qm two --allow-empty")
    text = stage("status").out
    assert "2 commits on main" in text
    assert ".git/objects" not in text


def test_status_counts_rule_hits_of_a_live_view_and_warns_of_denied_tracked_files(stage):
    stage.repository({"secret": "", "a": ""})
    view = stage.mount("--deny", "secret")
    stage.sh("cat secret", cwd=view, code=1)
    for _ in "found", "remembered":
        result = stage("status")
        assert "refused secret (cat)" in result.out
        assert "1 tracked file" in result.err
    assert stage("status", "--json").json()["rules"]["fs.deny.8"]["denied"] == 1
    stage.git("rm", "-q", "--cached", "secret")
    assert stage("status").err == ""


def test_each_verb_counts_the_changes_as_status_does(stage):
    stage.repository(FILES)
    stage.change("mkdir -p new/deep; touch new/deep/file a; rm -r d; git status")
    assert "3 files changed (1 added, 2 deleted)\n" in stage("status").out
    assert '3 files changed (1 added, 2 deleted)"' in stage("report", "--format", "html").out
    assert stage("list").out.splitlines()[1].split()[:3] == ["default", "staged", "3"]
    assert stage("list", "--json").json()[0]["changed_files"] == stage("status", "--json").json()["changed_files"]
    assert "has 3 changes" in stage("rm", "default", code=1).err
    assert "would apply 3 changes" in stage("apply", "--dry-run").err
    assert "discarded 3 changes" in stage("discard").err
