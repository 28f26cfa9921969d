"""The man pages agree with --help, and no released verb or flag goes away."""

import re

import pytest

from support import REPOSITORY, need_program

PAGES = {path.stem: path.read_text() for path in sorted((REPOSITORY / "man").glob("*.scd"))}
GLOBAL_FLAGS = "-C -s --new --color"
POLICY_FLAGS = "--policy --deny --ask --readonly --warn --allow --guard --no-default-policy"
VIEW_FLAGS = f"--mode --allow-other --observe --max-size {POLICY_FLAGS}"
# Add to this; never take from it.
PROMISED = {
    "mount": f"--foreground -b --base --pin {VIEW_FLAGS}",
    "unmount": "--force",
    "run": f"{VIEW_FLAGS} --isolation --ro --rw --hide --profile --env --inherit-env --allow-host --net --timeout"
    " --publish --forward --ssh-agent --limit --put --bundle --rm --quiet --no-checkpoints --join -b --base --pin"
    " --otlp --otlp-wait --also",
    "exec": "--run",
    "port": "--json --run",
    "allow": "--json --run",
    "status": "--all --json --home",
    "diff": "--all --stat --name-status --binary --commits --from --to --since-review --against --name-only"
    " --exit-code -w -U --word-diff",
    "difftool": "-d --tool --since-review --against --from --to --all",
    "edit": "",
    "path": "",
    "rename": "",
    "move": "",
    "show": "--at",
    "export": "-o --at",
    "apply": "-p --dry-run --json --at --include-guarded --include-ignored --all --keep-times --on-conflict --rebase",
    "land": "-m --rebase --sign --include-guarded --force --dry-run --json",
    "discard": "-p --home",
    "undo": "--keep-times",
    "report": "--own --format -o --run --rule --op --events --home --from --all-stages --fail-on",
    "bundle": "--verify",
    "watch": "--all --json",
    "policy show": "--json",
    "policy check": "",
    "policy suggest": "",
    "profile show": "--json",
    "checkpoint": "",
    "log": "--json",
    "restore": "",
    "fork": "--from --base",
    "sync": "--onto --on-conflict --json",
    "race": "--try --check --jobs --keep --json --readonly --base",
    "hook": "",
    "list": "--json",
    "rm": "--clean --older-than --force",
    "gc": "--older-than --undo --home -f --force",
    "verify": "--json --repair --salvage",
    "pack": "-o --task --include-ignored --include-home --include-secrets",
    "unpack": "--allow-outside-links --include-home --max-size --max-count --max-ratio",
    "doctor": "",
    "complete": "",
}
FLAG = r"(?<![\w-])--?[A-Za-z][\w-]*"


def verbs(stage):
    return re.findall(r"^  (\w+(?: \w+)?)  ", stage("--help").out, re.MULTILINE)


def flags(stage, verb):
    options = re.findall(r"^  (-\S+)", stage(*verb.split(), "--help").out, re.MULTILINE)
    return set(re.findall(FLAG, " ".join(options)))


def words_of(page):
    return re.sub(r"[*\\]|(?<!\w)_|_(?!\w)", "", page)


@pytest.mark.parametrize("verb", PROMISED)
def test_each_promised_verb_takes_its_promised_flags(stage, verb):
    assert set(f"{GLOBAL_FLAGS} {PROMISED[verb]}".split()) - flags(stage, verb) == set()


def test_the_overview_names_each_verb(stage):
    assert set(verbs(stage)) >= set(PROMISED)
    assert [verb for verb in verbs(stage) if f"*{verb}*" not in PAGES["stage.1"]] == []


def test_each_flag_is_on_a_page_that_names_its_verb(stage):
    missing = []
    for verb in verbs(stage):
        text = " ".join(words_of(page) for page in PAGES.values() if re.search(rf"\*(stage )?{verb}\b", page))
        missing += [f"{verb} {flag}" for flag in flags(stage, verb) - set(re.findall(FLAG, text))]
    assert missing == []


def test_each_flag_that_a_page_defines_exists(stage):
    existing = {"--version"}.union(*(flags(stage, verb) for verb in verbs(stage)))
    for name, page in PAGES.items():
        definitions = words_of("\n".join(re.findall(r"^\t?\*-.*(?=\n\t)", page, re.MULTILINE)))
        assert set(re.findall(FLAG, definitions)) - existing == set(), name


def test_each_page_that_is_referred_to_exists():
    mentioned = {".".join(found) for page in PAGES.values() for found in re.findall(r"\*(stage[\w-]*)\*\((\d)\)", page)}
    assert mentioned == set(PAGES)


def test_each_variable_that_the_program_reads_is_in_the_manual():
    sources = [path for folder in ("cli", "stager", "fusefs", "src") for path in (REPOSITORY / folder).rglob("*.cpp")]
    read = {name for path in sources for name in re.findall(r'environment_variable\("(\w+)"\)', path.read_text())}
    assert "STAGE_HOME" in read
    assert read - set(re.findall(r"\w+", words_of(" ".join(PAGES.values())))) == set()


def test_each_exit_code_is_in_the_overview():
    codes = re.findall(r"^  \w+ = (\d+),$", (REPOSITORY / "src/base/error.h").read_text(), re.MULTILINE)
    section = PAGES["stage.1"].partition("# EXIT STATUS")[2].partition("\n# ")[0]
    assert re.findall(r"\d+", " ".join(re.findall(r"^[\d, ]+$", section, re.MULTILINE))) == codes


@pytest.mark.parametrize("name", PAGES)
def test_each_page_renders_without_warnings(stage, name):
    need_program("scdoc", "man")
    rendered = stage.execute("man", "--warnings", "-l", "-", input=stage.execute("scdoc", input=PAGES[name]).stdout)
    assert "NAME" in rendered.out
    assert rendered.err == ""


def test_version_prints_that_of_the_build(stage):
    (version,) = re.findall(r"^  version: '(.*)'", (REPOSITORY / "meson.build").read_text(), re.MULTILINE)
    assert stage("--version").out == f"stage {version}\n"
