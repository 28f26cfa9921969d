"""What the user is told of the home directory, and the work that a command does there."""

import os

import pytest

from support import write_tree


def shell(stage, script, *flags, **options):
    return stage("run", *flags, "--", "bash", "-c", script, **options)


@pytest.fixture
def library(stage):
    files = {"index.js": "1\n2\n3\n4\n5\n", "old.js": "old\n", "gone.js": "gone\n", ".gitignore": "dist\n"}
    stage.repository(files, directory=stage.home / "library")
    return stage.home / "library"


def test_refusals_and_warnings_in_the_home_are_in_the_summary_the_report_and_the_bundle(stage):
    write_tree(stage.home, {".ssh/key": "made-up", "other/.env": "A=1", "other/plain": "", ".gitconfig": ""})
    said = shell(stage, "cat ~/.ssh/key ~/other/.env ~/other/plain ~/.netrc ~/.gitconfig; ls ~/.env; true").err
    assert "refused ~/.ssh (cat), read ~/other/.env (cat)\n" in said
    screen = stage("report").out
    assert ["~/.ssh" in screen, "~/.netrc" in screen, "~/other/.env" in screen] == [True] * 3
    assert ["plain" in screen, "gitconfig" in screen, "~/.env" in screen] == [False] * 3
    assert "~/.ssh" not in stage("report", "--rule", "fs.warn").out
    assert "other/plain" in stage("report", "--home", stage.home / "other").out

    report = stage("report", "--json").json()
    assert set(report["home"]) == set(report) - {"home"}
    assert report["home"] == stage("report", "--home", "--json").json()
    assert report["home"]["paths"][".ssh"]["lookup"]["denied"] > 0
    assert ".ssh" not in report["paths"]
    assert {alert["path"] for alert in stage("bundle").json()["home"]["alerts"]} == {".ssh", ".netrc", "other/.env"}
    shell(stage, "true")
    assert "No denials or warnings" in stage("report", "--run", "last").out


def test_work_in_another_project_is_named_and_can_be_got_out(stage, library):
    script = """cd ~/library; sed -i 1s/1/one/ index.js; mv old.js new.js; rm gone.js
      mkdir -p lib dist; echo a > lib/a; ln -s a lib/b; echo built > dist/x"""
    said = shell(stage, script).err
    for text in said, stage("status").out, stage("rm", "default", code=1).err:
        assert "~/library (5 changes)" in text
        assert "run --also ~/library -- true" in text
    assert stage("status", "--json").json()["home_work"] == [{"path": str(library), "changes": 5}]
    assert "library/index.js" in stage("status", "--home").out

    (library / "index.js").write_text("1\n2\n3\n4\nfive\n")
    assert shell(stage, "cat ~/library/dist/x", "--also", library).out == "built\n"
    assert stage("status", "--home", "--json").json()["changes"] == []
    stage("rm", "default")
    stage("-C", library, "apply")
    assert (library / "index.js").read_text() == "one\n2\n3\n4\nfive\n"
    assert sorted(os.listdir(library)) == [".git", ".gitignore", "index.js", "lib", "new.js"]
    assert (library / "lib/b").read_text() == "a\n"


def test_a_commit_and_a_new_project_under_the_home_can_be_got_out(stage, library):
    (stage.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    shell(stage, "cd ~/library; echo 6 >> index.js; git commit -qam six; mkdir ~/new; echo all: > ~/new/Makefile")
    shell(stage, "true", "--also", library, "--also", stage.home / "new")
    for project in library, stage.home / "new":
        stage("-C", project, "apply")
    assert stage.git("-C", library, "log", "-1", "--format=%s").strip() == "six"
    assert stage.git("-C", library, "status", "--porcelain") == ""
    assert (stage.home / "new/Makefile").read_text() == "all:\n"


def test_a_race_names_the_work_in_another_project_that_goes_with_a_loser(stage, library):
    tries = "--try=loser=echo fix > ~/library/new.js", "--try=idle=true", "--try=winner=touch won"
    said = stage("race", *tries, "--check", "test -e won").err
    assert [line.split(" (")[0] for line in said.splitlines() if "thrown away" in line] == [
        "stage: loser: its work in ~/library"
    ]


def test_caches_and_a_look_at_a_project_are_no_work(stage, library):
    script = "cd; mkdir -p .cache/x go/pkg/m; touch .cache/x/Makefile go/pkg/m/go.mod .history library/index.js"
    said = shell(stage, f"{script}; cd library; git status; mkdir dist; touch dist/x").err
    assert "$HOME" not in said + stage("status").out
    assert stage("rm", "default").err == "stage: removed stage 'default'\n"


def test_whatever_goes_with_a_stage_is_named(stage, library):
    shell(stage, "echo a > ~/notes.md")
    assert "~/notes.md" in stage("rm", "default").err
    shell(stage, "mkdir ~/.codex; echo made-up > ~/.codex/.credentials.json", "--profile", "codex")
    assert "~/.codex/.credentials.json" in stage("rm", "default").err
    shell(stage, "echo a > ~/library/a")
    assert "--also" in stage("gc", "--home", code=1).err
    assert "~/library" in stage("rm", "--force", "default").err
    assert "~/library" in shell(stage, "echo a > ~/library/a", "--rm", "-q").err


def test_discard_home_drops_what_is_named_and_nothing_of_the_workspace(stage, library):
    shell(stage, "touch a ~/.kept; cd ~/library; mv old.js new.js; echo x > index.js")
    assert "~/library (1 change)" in stage("discard", "--home", library / "new.js").err
    assert shell(stage, "cd ~/library; ls; cat index.js").out.split() == ["gone.js", "index.js", "old.js", "x"]
    assert "matches no change" in stage("discard", "--home", library / "gone.js", code=1).err
    assert "outside the home" in stage("discard", "--home", "a", code=2).err
    stage("discard", "--home")
    assert "clean" in stage("status", "--home").out
    assert stage.changes() == {"a": "added"}


@pytest.mark.parametrize("place", ["home/library", "library"])
def test_also_stages_another_directory_under_its_own_policy_and_opens_nothing_else(stage, place):
    other = stage.scratch / place
    write_tree(other, {"a": "old\n", "private": "secret", "hid": "secret", ".stage.json": '{"deny": ["private"]}'})
    write_tree(stage.scratch, {"beside": "old\n"})
    script = f"cd {other}; echo new > a; cat a private hid; echo new > {stage.scratch}/beside; true"
    done = stage("-s", "fix", "run", "--also", f"../{place}", "--hide", other / "hid", "--", "sh", "-c", script)
    assert done.out == "new\n"
    assert "-s fix apply" in done.err
    assert [(other / "a").read_text(), (stage.scratch / "beside").read_text()] == ["old\n"] * 2
    assert stage("-s", "fix", "bundle").json()["also"] == [{"path": str(other), "changes": 1}]
    assert "private" in stage("-C", other, "-s", "fix", "report").out
    stage("-C", other, "-s", "fix", "apply")
    assert (other / "a").read_text() == "new\n"
    shell(stage, f"touch {other}/b", "--rm", "--also", other)
    assert "rm-" not in stage("-C", other, "list").out


@pytest.mark.parametrize(
    ("place", "cause"),
    [("workspace", "staged already"), ("home", "home directory"), ("home/.ssh", "hidden"), ("absent", "no directory")],
)
def test_also_refuses_what_it_cannot_stage(stage, place, cause):
    write_tree(stage.home, {".ssh/": ""})
    assert cause in shell(stage, "true", "--also", stage.scratch / place, code=125).err
