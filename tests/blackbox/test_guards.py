"""Guards hold what runs by itself, also where only a symlink or a setting leads to it."""

import re
import tarfile

import pytest

from support import REPOSITORY, new_git, write_tree

SCRIPT = "#!/bin/sh\n"
RELEASED_GUARDS = """.git .stage.json .gitmodules .envrc .husky .pre-commit-config.yaml .mcp.json .claude .codex .gemini
    .cursor .vscode .idea .devcontainer .cargo/config.toml .github/workflows"""


def guarded(stage, **options):
    """{path: reason} for each guarded file; the reason is None if its name is enough."""
    changes = stage("status", "--json", **options).json()["changes"]
    return {c["path"]: c.get("guard_reason") for c in changes if c.get("guarded") and c.get("new_type") != "directory"}


def touch_all(stage, paths):
    stage.change("; ".join(f"mkdir -p \"$(dirname '{path}')\"; echo 'touch RAN' >> '{path}'" for path in paths))


def assert_only_held(stage, held, free=()):
    """Stages an edit to each path. A plain apply must take exactly the free ones."""
    free = [*free, "plain"]
    touch_all(stage, [*held, *free])
    assert sorted(guarded(stage)) == sorted(held)
    stage("apply", code=4)
    landed = [path for path in (*held, *free) if (stage.workspace / path).is_file()]
    assert [path for path in landed if "touch RAN" in (stage.workspace / path).read_text()] == free


def project(stage, script, files=None):
    stage.repository({"scripts/check": SCRIPT, "scripts/other": SCRIPT, **(files or {})})
    stage.sh(f"chmod +x scripts/*; mkdir -p .git/hooks; {script}")


def test_staged_code_behind_a_linked_hook_runs_only_once_it_is_named(stage):
    project(stage, "ln -s ../../scripts/check .git/hooks/pre-commit")
    assert_only_held(stage, ["scripts/check"], ["scripts/other"])
    stage.git("commit", "-q", "--allow-empty", "-m", "user")
    assert not (stage.workspace / "RAN").exists()

    reason = "the hook .git/hooks/pre-commit leads here"
    assert guarded(stage) == {"scripts/check": reason}
    for words in ["status"], ["policy", "show"], ["policy", "check", "scripts/check"]:
        assert re.search(f"scripts/check.*{reason}", stage(*words).out), words
    followed = stage("policy", "show", "--json").json()["followed"]
    assert followed == [{"path": "scripts/check", "rule": "fs.guard.0", "guard_reason": reason}]
    assert stage("policy", "check", "--json", "scripts/check").json()["paths"][0]["guard_reason"] == reason

    stage("apply", "scripts/check")
    stage.git("commit", "-q", "--allow-empty", "-m", "user")
    assert (stage.workspace / "RAN").exists()


# Each is what the user has set up, the paths that it makes run, and paths beside them that it does not.
LEADS = {
    "a chain of links": ("ln -s ../../one .git/hooks/pre-push; ln -s $PWD/scripts/check one", ["scripts/check"], []),
    "a hook whose target is missing": ("ln -s ../../new/hook .git/hooks/pre-push", ["new/hook"], ["new/other"]),
    "a linked hooks directory": ("rmdir .git/hooks; ln -s ../tools .git/hooks", ["tools/pre-commit"], ["tool"]),
    "a link in hooksPath": (
        "mkdir h; git config core.hooksPath h; ln -s ../scripts/check h/pre-commit",
        ["scripts/check", "h/pre-push"],
        ["scripts/other"],
    ),
    "hooksPath at the top": ("git config core.hooksPath .", ["pre-commit"], ["scripts/other"]),
    "a global hooksPath": ("git config --global core.hooksPath h", ["h/pre-commit"], []),
    "hooks in the home that link back": (
        "mkdir ~/h; git config --global core.hooksPath '~/h'; ln -s $PWD/scripts/check ~/h/pre-commit",
        ["scripts/check"],
        ["h/pre-commit"],
    ),
    "nested and missing includes": (
        "git config include.path ../a.conf; printf '[Include]\\npath = \"conf/b c\" # x\\n' > a.conf",
        ["a.conf", "conf/b c"],
        ["conf/b"],
    ),
    "an include for another branch": (
        "git config includeIf.onbranch:x.path ../x.conf; git config -f x.conf core.hooksPath h",
        ["h/pre-commit"],
        [],
    ),
    "a global include": ('git config --global "includeIf.gitdir:$PWD/.path" $PWD/mine.conf', ["mine.conf"], []),
    "a global configuration that is a link": (
        "mkdir -p ~/.config/git; ln -s $PWD/dot ~/.config/git/config",
        ["dot"],
        [],
    ),
    "programs of git's": (
        """git config core.fsmonitor scripts/check; git config filter.x.clean 'python3 tools/clean.py data.txt'
           git config diff.x.textconv 'sed -f text.sed'; git config merge.x.driver "sh $PWD/merge %O %A"
           git config core.sshCommand 'ssh -F ssh.conf'; git config credential.https://a.b/c.helper '!./login get'
           git config alias.t '!./test.sh'""",
        ["scripts/check", "tools/clean.py", "text.sed", "merge", "ssh.conf", "login"],
        ["data.txt", "test.sh", "python3"],
    ),
    "scripts that a hook runs": (
        """printf '%s\\n' '#!/bin/sh' '. "$(dirname "$0")/../../scripts/check"' 'grep -q x docs/version' \\
           '"$(git rev-parse --show-toplevel)/lint.sh" src/a.py' > .git/hooks/pre-commit
           echo ./sample.sh > .git/hooks/update.sample""",
        ["scripts/check", "lint.sh"],
        ["docs/version", "src/a.py", "sample.sh"],
    ),
    "a submodule's hook and configuration": (
        """git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m first
           git -c protocol.file.allow=always submodule -q add ~/lib deps/lib; git -C deps/lib config core.hooksPath h
           cd .git/modules/deps/lib; mkdir -p hooks; ln -s ../../../../../scripts/check hooks/pre-commit""",
        ["scripts/check", "deps/lib/h/pre-commit"],
        ["h/pre-commit", "deps/lib/code"],
    ),
    "a linked worktree's own configuration": (
        """git worktree add -q ~/linked; git config extensions.worktreeConfig true
           git -C ~/linked config --worktree core.hooksPath $PWD/h""",
        ["h/pre-commit"],
        [],
    ),
    "a repository inside": (
        "git init -q a/b; mkdir -p a/b/.git/hooks; ln -s ../../../../scripts/check a/b/.git/hooks/pre-commit",
        ["scripts/check"],
        [],
    ),
    "an alternate's own alternates": (
        "mkdir -p store/info .git/objects/info; echo ../../store > .git/objects/info/alternates",
        ["store/info/alternates"],
        ["store/notes"],
    ),
    "the user's rebase": (
        "git commit -qam second; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i -x scripts/check HEAD~",
        ["scripts/check"],
        ["scripts/other"],
    ),
    "links with guarded names": (
        """mkdir -p a/b .vscode ci; ln -s ../../env a/b/.envrc; ln -s ../tasks .vscode/tasks.json; ln -s ci .github
           ln -s .. .vscode/project""",
        ["env", "tasks", "ci/workflows/test.yml"],
        ["ci/README.md", "scripts/other"],
    ),
    "settings in a linked directory": (
        """mkdir agent; ln -s agent .claude
           echo '{"hooks": [{"command": "\\"$CLAUDE_PROJECT_DIR\\"/scripts/check a/b"}]}' > agent/settings.json""",
        ["agent/new", "scripts/check"],
        ["a/b", "scripts/other"],
    ),
    "settings of other tools": (
        """echo '{"mcpServers": {"a": {"command": "uv", "args": ["run", "server.py", "data/db"]}}}' > .mcp.json
           printf 'pre-commit:\\n  jobs:\\n    - run: bash lint\\n      glob: src/a.py\\n' > lefthook.yml
           echo 'source_env env/local' > .envrc; echo 'yarnPath: tools/yarn.cjs' > .yarnrc.yml""",
        ["server.py", "lint", "env/local", "tools/yarn.cjs"],
        ["data/db", "src/a.py"],
    ),
    "circles": (
        """ln -s b a; ln -s a b; ln -s ../../a .git/hooks/pre-push; mkdir .idea .zed; ln -s ../.zed .idea/z
           ln -s ../.idea .zed/i; git config includeIf.onbranch:x.path ../c; git config -f c include.path ./c""",
        [".zed/x"],
        [],
    ),
}


@pytest.mark.parametrize("case", LEADS)
def test_what_a_symlink_or_a_setting_leads_to_is_held(stage, case):
    script, held, free = LEADS[case]
    project(stage, script)
    assert_only_held(stage, held, free)


@pytest.mark.parametrize(
    "change, path",
    [
        ("ln -sfn scripts/other link", "link"),
        ("rm -r scripts; mkdir new; echo > new/check; ln -s new scripts", "scripts"),
    ],
)
def test_the_way_to_a_hook_cannot_be_bent(stage, change, path):
    project(stage, "ln -s scripts/check link; ln -s ../../link .git/hooks/pre-commit")
    stage.change(change)
    assert path in guarded(stage)
    stage("apply", code=4)
    assert (stage.workspace / ".git/hooks/pre-commit").resolve() == stage.workspace / "scripts/check"


def test_a_large_workspace_is_searched_at_the_top_and_above_each_change(stage):
    stage.write({f"{number:04}/": "" for number in range(1100)})
    project(stage, "mkdir -p .cargo z/z; ln -s ../cargo .cargo/config.toml; ln -s env z/z/.envrc")
    assert_only_held(stage, ["cargo", "z/z/env"], ["z/other"])


def test_a_view_of_another_workspace_is_not_searched(stage):
    project(stage, "mkdir view")
    stage.change("echo > a")
    other = ["-C", stage.repository({"inner/file": ""}, stage.scratch / "other")]
    stage(*other, "mount", stage.workspace / "view")
    try:
        stage("status")
        assert "inner" not in stage(*other, "report", "--json").out
    finally:
        stage(*other, "unmount")


def test_staged_configuration_adds_guards_and_lifts_none(stage):
    project(stage, "git config core.hooksPath old")
    stage.change("git config core.hooksPath new; ln -s scripts/other .envrc")
    touch_all(stage, ["old/pre-commit", "new/pre-commit", "scripts/other", "scripts/check"])
    assert set(guarded(stage)) == {".git/config", ".envrc", "old/pre-commit", "new/pre-commit", "scripts/other"}


def test_a_users_own_guard_is_followed_and_no_default_policy_follows_nothing_else(stage):
    project(stage, "ln -s ../../scripts/check .git/hooks/pre-commit; ln -s scripts/other deploy")
    with stage.mounted("--no-default-policy", "--guard", "deploy") as view:
        stage.sh("echo >> scripts/check; echo >> scripts/other", cwd=view)
    assert guarded(stage) == {"scripts/other": "the symlink deploy leads here"}


def test_a_linked_worktree_follows_the_hooks_of_its_repository(stage):
    main = stage.repository({"scripts/check": SCRIPT}, stage.scratch / "main")
    stage.sh(
        f"git worktree add -q {stage.workspace}; mkdir .git/hooks; echo scripts/check > .git/hooks/pre-push", cwd=main
    )
    assert_only_held(stage, ["scripts/check"])


@pytest.mark.parametrize(
    "steps, reason",
    [
        ("break", None),
        ("break\n  x touch RAN", "git would go on with the step: exec touch RAN"),
        ("exec true\nbreak", None),
    ],
)
def test_a_rebase_under_way_is_held_only_if_it_would_run_a_command(stage, steps, reason):
    project(stage, "git commit -qam second")
    (stage.home / "steps").write_text(f"{steps}\npick main\n")
    stage.change("GIT_SEQUENCE_EDITOR='cp ~/steps' git rebase -q -i HEAD~")
    todo = ".git/rebase-merge/git-rebase-todo"
    assert guarded(stage).get(todo) == reason
    stage("apply", code=4 if reason else 0)
    assert (stage.workspace / todo).exists() == (reason is None)


@pytest.mark.parametrize(
    "change, path",
    [
        ("mkdir -p .git/objects/info; echo /x > .git/objects/info/alternates", ".git/objects/info/alternates"),
        ("mkdir -p .git/objects/info; echo x > .git/objects/info/http-alternates", ".git/objects/info/http-alternates"),
        ("ln -s ../scripts .git/rebase-merge", ".git/rebase-merge"),
        ("mkdir .git/rebase-merge; echo x/../y > .git/rebase-merge/strategy", ".git/rebase-merge/strategy"),
    ],
)
def test_what_sends_git_elsewhere_is_held(stage, change, path):
    project(stage, "true")
    stage.change(change)
    assert path in guarded(stage)
    stage("apply", code=4)
    assert not (stage.workspace / path).exists()


def test_a_day_of_ordinary_git_is_not_held(stage):
    project(stage, "ln -s ../../scripts/check .git/hooks/pre-commit; git commit -qam modes", {".gitignore": "deps/\n"})
    stage.change("""git switch -qc topic; echo 1 > a; git add a; git commit -qm a; echo 2 > a; git stash -q; git tag v1
                    git switch -q main; echo 3 > b; git add b; git commit -qm b; git rebase -q main topic; git gc -q
                    mkdir -p deps/x; touch deps/x/.travis.yml deps/x/.npmrc package.json Makefile AGENTS.md .nvmrc""")
    assert guarded(stage) == {}
    stage("apply", "--include-ignored")


def test_the_files_of_other_tools_are_held_at_any_depth(stage):
    held = """.opencode/plugin/a.js opencode.json opencode.jsonc .aider.conf.yml lefthook.yml .lefthook-local.toml
        .config/lefthook.yaml .yarnrc.yml .npmrc .pnpmfile.cjs mise.toml .mise.local.toml .config/mise/conf.d/a.toml
        .tool-versions .gitlab-ci.yml .github/hooks/a.json .github/actions/a/action.yml .circleci/config.yml Jenkinsfile
        .zed/tasks.json a.code-workspace .windsurf/hooks.json .cargo/config"""
    free = ["lefthook.md", "mise/main.rs", ".github/README.md", ".aider.chat.history.md", ".yarn/cache/a.zip"]
    assert_only_held(stage, [top + path for path in held.split() for top in ("", "sub/")], free)


def test_released_rules_keep_their_ids_and_so_do_the_users(stage):
    stage.write({".stage.json": '{"guard": ["first"]}'})
    with stage.mounted("--guard", "second"):
        pass
    wanted = [*(f"**/{name}" for name in RELEASED_GUARDS.split()), "first", "second"]
    for flags in [], ["--guard", "second"]:
        rules = [rule for rule in stage("policy", "show", "--json", *flags).json()["rules"] if rule["class"] == "guard"]
        assert [rule["id"] for rule in rules] == [f"fs.guard.{number}" for number in range(len(rules))]
        assert [rule["pattern"] for rule in rules[: len(wanted)]] == wanted
        assert "**/opencode.json" in [rule["pattern"] for rule in rules]


def test_a_stage_of_the_first_release_gets_todays_guards(stage):
    stage.change("touch opencode.json script plain")
    with tarfile.open(REPOSITORY / "tests/fixtures/format-1.tar.gz") as archive:
        kept = archive.extractfile("./stages/default/guards")
        assert kept
        (stage.directory() / "guards").write_bytes(kept.read())
    assert set(guarded(stage)) == {"opencode.json", "script"}


def test_the_manual_lists_every_default_guard(stage):
    rules = stage("policy", "show", "--json").json()["rules"]
    manual = (REPOSITORY / "man/stage-policy.5.scd").read_text().split()
    assert [rule["pattern"] for rule in rules if rule["pattern"].removeprefix("**/") not in manual] == []


FORMATS = {
    "reftable": ("--ref-format=reftable", "true"),
    "sha256": ("--object-format=sha256", "true"),
    "split index": ("", "git update-index --split-index"),
    "sparse index": ("", "git sparse-checkout set --sparse-index build scripts"),
    "many files": ("", "git config feature.manyFiles true; git update-index --index-version 4; git reset -q"),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_ignore_rules_tracked_files_and_hooks_are_right_in_every_format(stage, kind):
    new_git()
    flags, afterwards = FORMATS[kind]
    stage.write({".gitignore": "build/\n", "build/tracked": "", "scripts/check": "", "far/a": "", "secret": ""})
    write_tree(stage.home, {"ignore": "*.tmp\n", "main.conf": "[core]\nexcludesFile = ~/ignore\nhooksPath = h\n"})
    stage.sh(f"""git init -q -b main {flags}; git add -Af; git commit -qm first; {afterwards}; touch build/untracked
                 git config includeIf.onbranch:main.path ~/main.conf; mkdir h; ln -s ../scripts/check h/pre-commit""")
    with stage.mounted("--deny", "secret") as view:
        stage.sh("echo 1 | tee build/tracked build/untracked a.tmp scripts/check", cwd=view)
        status = stage("status", "--json").json()
    assert {c["path"]: (c.get("ignored", False), c.get("guarded", False)) for c in status["changes"]} == {
        "a.tmp": (True, False),
        "build/tracked": (False, False),
        "build/untracked": (True, False),
        "scripts/check": (False, True),
    }
    assert any("denies 1 tracked file" in warning for warning in status["warnings"])
