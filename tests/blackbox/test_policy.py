"""Where rules come from, how they read, and the `policy` verbs."""

import json
import os
import random
import resource
from pathlib import PurePath

import pytest

CLEAN = '{\n  "deny": ["secrets", "schlüssel/*"],\n  "readonly": ["a/b#c"]\n}\n'


def shown(stage, *flags, **options):
    return stage("policy", "show", "--json", *flags, **options).json()["rules"]


def patterns(stage, *flags):
    return {rule["id"]: rule["pattern"] for rule in shown(stage, "--no-default-policy", *flags)}


def checked(stage, *arguments, **options):
    return {found["path"]: found for found in stage("policy", "check", "--json", *arguments, **options).json()["paths"]}


def saved(stage, content, name="policy.json"):
    path = stage.scratch / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_the_defaults_have_fixed_ids(stage):
    found = {rule["id"]: rule["pattern"] for rule in shown(stage)}
    deny = ".ssh .gnupg id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk"
    warn = ".env .env.* *.pem *.key *.pub *.p12 *.pfx .aws/credentials .netrc .npmrc"
    for kind, names in ("deny", deny), ("warn", warn):
        wanted = {f"fs.{kind}.{number}": f"**/{name}" for number, name in enumerate(names.split())}
        assert {key: value for key, value in found.items() if kind in key} == wanted


def test_sources_add_up_in_order_and_each_rule_says_where_it_is_from(stage):
    own = saved(stage, '{"deny": ["own"]}', "config/stage/policy.json")
    stage.write({".stage.json": '{\n"deny": [\n"repository"]}'})
    named = saved(stage, '{"deny": ["named"]}')
    flags = ["--deny", "[a,b]", "--policy", named]
    options = {"env": {"XDG_CONFIG_HOME": stage.scratch / "config"}}
    rules = [rule for rule in shown(stage, *flags, **options) if rule["source"] != "default"]
    assert [(rule["id"], rule["pattern"], rule["source"], rule["line"]) for rule in rules] == [
        ("fs.deny.8", "own", str(own), 1),
        ("fs.deny.9", "repository", str(stage.workspace / ".stage.json"), 3),
        ("fs.deny.10", "named", str(named), 1),
        ("fs.deny.11", "[a,b]", "--deny", None),
    ]
    assert ".stage.json:3" in stage("policy", "show", *flags, **options).out


def test_each_class_has_a_flag(stage):
    classes = ["deny", "ask", "readonly", "warn", "allow", "guard"]
    flags = [word for name in classes for word in (f"--{name}", f"{name}-pattern")]
    assert patterns(stage, *flags) == {f"fs.{name}.0": f"{name}-pattern" for name in classes}


def test_a_repository_cannot_loosen_and_the_stage_cannot_change_its_policy(stage):
    stage.write({".stage.json": '{"deny": ["secret"],\n"allow": ["id_rsa"]}', "id_rsa": "key", "secret": "x"})
    assert ".stage.json:2" in stage("policy", "show").err
    stage.change("echo {} > .stage.json")
    with stage.mounted() as view:
        assert os.listdir(view) == [".stage.json"]


SAVED_FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "utf-16-be-bom": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": "// note\r" + CLEAN.replace("\n", "\r"),
    "comments": "/* a\n b */" + CLEAN.replace("],", '], // "deny": ["x"],') + "# end",
    "trailing-commas": CLEAN.replace('"]', '",]').replace("\n}", ", /* */\n}"),
    "key-case": CLEAN.replace("deny", "DENY").replace("readonly", "readOnly"),
    "escapes": json.dumps(json.loads(CLEAN)).replace("/", "\\/"),
    "no-break-spaces": CLEAN.replace("  ", "\u00a0"),
    "from-a-bundle": json.dumps({"context": {"view": "workspace", "audit_socket": None}, **json.loads(CLEAN)}),
    "repeated-key": CLEAN.replace('"secrets",', '"secrets"], "deny": ['),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(stage, form):
    wanted = {"fs.deny.0": "secrets", "fs.deny.1": "schlüssel/*", "fs.readonly.0": "a/b#c"}
    assert patterns(stage, "--policy", saved(stage, SAVED_FORMS[form])) == wanted


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"denny": []}', "unknown key 'denny'"),
        ('{"deny": [\n"[abc"]}', "never closed"),
        ('{"deny": [\n""]}', "empty"),
        ('{"deny": [\n"!a"]}', "allow"),
        ('{"deny": [\n5]}', "must be a string"),
        ('{\n"deny": "a"}', "must be a list"),
        ('{"deny": ["a"\n"b"]}', "not valid JSON"),
        ("\n[]", "object"),
        (b'{"deny": [\n"\xfc"]}', "UTF-8"),
        ('{"deny": [],\r\n"x": []}'.encode("utf-16"), "unknown key"),
    ],
)
def test_a_bad_policy_names_file_line_and_cause_and_nothing_mounts(stage, content, cause):
    path = saved(stage, content)
    complaint = stage("mount", "--policy", path, code=2).err
    assert f"{path}:2: " in complaint
    assert cause in complaint
    assert not list(stage.state.glob("*/stages/*"))


def test_a_policy_that_cannot_be_read_is_refused(stage):
    assert "absent.json" in stage("mount", "--policy", "absent.json", code=2).err
    assert "--deny" in stage("mount", "--deny", "[a", code=2).err
    os.mkfifo(stage.workspace / ".stage.json")
    assert "not a regular file" in stage("mount", code=2).err


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def capped(stage):
    """Sanitizers reserve far more than the cap."""
    return {"preexec_fn": limit_memory} if b"__sanitizer" not in (stage.scratch / "bin/stage").read_bytes() else {}


LIMITS = {
    "1 MiB": lambda over: "{}".ljust((1 << 20) + over),
    "10,000": lambda over: json.dumps({"deny": [f"d{number}/*.x" for number in range(10_000 + over)]}),
    "4,096": lambda over: json.dumps({"deny": ["*a" * 2048 + "b" * over]}),
    "16": lambda over: '{"context": ' + "[" * (15 + over) + "]" * (15 + over) + "}",
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_can_be_reached_but_not_passed(stage, limit):
    stage("policy", "check", "a" * 255, "--policy", saved(stage, LIMITS[limit](0)), **capped(stage))
    assert limit in stage("mount", "--policy", saved(stage, LIMITS[limit](1)), code=2, **capped(stage)).err


def test_input_far_past_the_limits_is_refused_at_once(stage):
    for content in "[" * 1_000_000, '{"deny": [' + "0," * 500_000 + "0]}":
        stage("mount", "--policy", saved(stage, content), code=2, **capped(stage))
    stage("mount", "--policy", "/dev/zero", code=2, **capped(stage))


def random_pattern(chance):
    # Git does not fold a capital letter that stands alone in brackets or after a backslash, so there is none here.
    pieces = ["a", "B", "ab", ".", "*", "*", "?", "[a-b]", "[A-B]", "[!a]", "[^b]", "[[:upper:]]", "[]a]", "\\a", "\\*"]

    def segment():
        while True:
            text = "".join(chance.choices(pieces, k=chance.randint(1, 3)))
            if text not in (".", "..") and "**" not in text:
                return text

    segments = ["**" if chance.random() < 0.2 else segment() for _ in range(chance.randint(1, 3))]
    return chance.choice(["", "", "/"]) + "/".join(segments) + chance.choice(["", "", "/", "  "])


def test_patterns_agree_with_git_check_ignore(stage):
    chance = random.Random(7)
    names = ["a", "b", "A", "ab", "Ba", "a.b", ".a", "*", "]", "c"]
    files = {"/".join(chance.choices(names, k=chance.randint(0, 3)) + [chance.choice(names) + "b"]) for _ in range(150)}
    files = {path for path in files if not any(other.startswith(f"{path}/") for other in files)}
    stage.write(dict.fromkeys(files, ""))
    paths = sorted(files | {str(parent) for path in files for parent in PurePath(path).parents} - {"."})
    stage.git("init", "-q", "--template=")
    tried = [random_pattern(chance) for _ in range(300)]
    found = checked(stage, "--no-default-policy", *[f"--deny={pattern}" for pattern in tried], "--", *paths)
    telling = 0
    for number, pattern in enumerate(tried):
        (stage.workspace / ".gitignore").write_text(pattern + "\n")
        question = "".join(f"./{path}\0" for path in paths)
        answer = stage.git("-c", "core.ignorecase=true", "check-ignore", "-z", "--stdin", input=question, code=None)
        ignored = {path.removeprefix("./") for path in answer.split("\0")[:-1]}
        assert ignored == {
            path for path in paths if any(rule["id"] == f"fs.deny.{number}" for rule in found[path]["rules"])
        }, pattern
        telling += 0 < len(ignored) < len(paths)
    assert telling > 100


def test_check_names_the_winning_rule_and_its_line(stage):
    stage.repository({".stage.json": '{"readonly": ["src"],\n"deny": ["src/*.key", "build/"]}', "src/a.py": ""})
    stage.git("config", "core.hooksPath", "tools/hooks")
    line = stage("policy", "check", "b.key", cwd=stage.workspace / "src").out
    assert line.split() == ["src/b.key", "deny", "fs.deny.8", "src/*.key", f"{stage.workspace}/.stage.json:2"]
    found = checked(stage, "src/a.py", "src/c.key", "build/", "x/build", ".envrc", "tools/hooks/x", "--allow", "c.key")
    assert {path: (each["verdict"], each["guarded"]) for path, each in found.items()} == {
        "src/a.py": ("readonly", False),
        "src/c.key": ("allow", False),
        "build": ("deny", False),
        "x/build": ("none", False),
        ".envrc": ("none", True),
        "tools/hooks/x": ("none", True),
    }
    stage("policy", "check", code=2)


def test_check_follows_the_rules_of_the_mounted_view(stage):
    with stage.mounted("--deny", "secret"):
        assert checked(stage, "secret")["secret"]["verdict"] == "deny"
    assert checked(stage, "secret")["secret"]["verdict"] == "none"


def test_a_guard_given_to_a_mount_holds_at_a_later_apply_and_in_a_fork(stage):
    with stage.mounted("--guard", "deploy") as view:
        stage.sh("echo 1 > deploy; echo 2 > other", cwd=view)
    stage.change("true")
    stage("fork", "copy")
    for name in "default", "copy":
        stage("-s", name, "apply", code=4)
    assert os.listdir(stage.workspace) == ["other"]


def test_the_default_guards_go_only_if_no_mount_had_them(stage):
    for name in "never", "once":
        with stage.mounted("--no-default-policy", name=name) as view:
            (view / ".envrc").write_text("text")
    stage.change("true", name="once")
    stage("-s", "once", "apply", code=4)
    stage("-s", "never", "apply")
    assert os.listdir(stage.workspace) == [".envrc"]


def test_the_same_work_passes_under_the_suggested_policy(stage):
    stage.repository(
        {
            **dict.fromkeys(["docs/a", "docs/deep/b", "src/edited", "src/lib/c", "we[i]rd/d", "old/sub/e"], "text\n"),
            **dict.fromkeys(["data/db", "unseen/f", "Mixed/g", "mixed/h"], "text\n"),
        }
    )
    stage.write({".env": "used", "used.key": "", "keys/unused.key": "", "cert.pem": ""})
    work = """cat docs/a docs/deep/b src/lib/c we?i?rd/d old/sub/e .env used.key Mixed/g; true <> data/db
              echo more >> src/edited; echo more >> mixed/h; mv old new; echo $RANDOM > new/sub/e
              git add src/edited; git commit -qm second"""
    with stage.mounted("--guard", "src") as view:
        stage.sh(work, cwd=view)
    suggestion = stage("policy", "suggest")
    assert suggestion.out == stage("policy", "suggest", "--run", "last", "--json").out
    policy = suggestion.json()
    assert {"/docs", "/src/lib", "/we\\[i]rd"} <= set(policy["readonly"])
    assert policy["guard"] == ["src"]
    with stage.mounted("--policy", saved(stage, suggestion.stdout), name="again") as view:
        stage.sh(work, cwd=view)
        assert stage("-s", "again", "report", "--json", "--events").out.count('"verdict": "denied"') == 0
        stage.sh("! cat cert.pem && ! cat keys/unused.key && ! touch docs/new", cwd=view)


@pytest.mark.parametrize("afterwards", ["status", "apply", "discard"])
def test_a_directory_that_the_work_links_from_stays_writable(stage, afterwards):
    stage.write(dict.fromkeys(["kept/a", "passing/b", "shared/c", "read/d", "earlier/e", "out/f"], "text\n"))
    os.link(stage.workspace / "shared/c", stage.workspace / "out/old")
    stage.change("echo more >> earlier/e")
    work = "ln -f kept/a shared/c out; ln passing/b out/b; rm out/b; cat read/d earlier/e"
    stage.change(work)
    stage(afterwards)
    suggestion = stage("policy", "suggest", "--run", "last")
    assert suggestion.json()["readonly"] == ["/earlier", "/read"]


def test_suggest_needs_observations(stage):
    assert "nothing has been observed" in stage("policy", "suggest", code=1).err
