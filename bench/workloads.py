"""The rows: commands that are timed on each file system, and the trees that they run in."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lab import Lab

LINUX = "tar xf /usr/src/linux-source-6.1.tar.xz --strip-components=1"
COMMIT = (
    "git init -q; git add -A; git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -qm tree"
)
WALK = "find . -path ./.git -prune -o -type f -printf '%s\\n' | awk '{s += $1} END {print NR, s}'"
GREP = "grep -rl --exclude-dir=.git --exclude-dir=vendor spin_lock_irqsave . | wc -l"
RG = "rg -l --no-config spin_lock_irqsave . | wc -l"
STATUS = "git --no-optional-locks status --porcelain"
HEADERS = "gcc -M -MG -w -nostdinc -Ifs -Inet -Ilib -Imm -Iinclude -Iinclude/uapi kernel/[ac]*.c 2>/dev/null | cksum"
NPM = "npm --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error --cache $DIR/npm-cache"
PACKAGES = "jest@29.7.0 eslint@8.57.0 webpack@5.90.0 typescript@5.3.3 rxjs@7.8.1 date-fns@2.30.0 lodash@4.17.21"

# As a test suite starts: the runner, the linter, the bundler, and the libraries under test.
IMPORTS = r"""node -p '
    "jest eslint webpack rxjs date-fns date-fns/fp date-fns/locale".split(" ").forEach(require);
    [...require("eslint/use-at-your-own-risk").builtinRules];
    for (const name of Object.keys(require("lodash"))) fs.existsSync(`node_modules/lodash/${name}.js`) &&
        require(`lodash/${name}`);
    Object.keys(require.cache).length'"""


@dataclass(frozen=True)
class Group:
    """Rows that run one after the other on one fresh mount."""

    tree: Callable[[], Path]
    rows: dict[str, str]
    tidy: str = ""  # takes back what the rows did natively
    is_long: bool = False  # then it runs once
    only_reads: bool = False  # then the floor takes part


def source_tree(lab: Lab) -> Path:
    """20,000 files of Linux in a git repository."""
    return lab.tree(
        "source",
        f"""{LINUX} linux-source-6.1/{{fs,include,kernel,mm,net,lib,Documentation}}
        tar cf ../include.tar include; echo /vendor > .gitignore; mkdir vendor; tar xf ../include.tar -C vendor
        head -c {lab.scaled(512)}M /dev/urandom > vendor/big
        {COMMIT}; git gc -q; sleep 1; git status -s""",
    )


def yardstick(lab: Lab) -> list[Group]:
    """The twelve rows of the headline figure."""

    def group(rows: dict[str, str], tidy: str = "") -> Group:
        return Group(lambda: source_tree(lab), rows, tidy, only_reads=not tidy)

    fresh_vendor = "rm -rf vendor/include; tar xf $DIR/include.tar -C vendor"
    streams = {
        "read-512M": "dd if=vendor/big of=/dev/null bs=1M",
        "write-256M": f"dd if=/dev/zero of=out bs=1M count={lab.scaled(256)}",
        "write-4k": f"dd if=/dev/zero of=out4k bs=4k count={lab.scaled(16384)}",
    }
    return [
        group({"walk": WALK}),
        group({"status": STATUS, "status-again": STATUS}),
        group({"grep": GREP, "grep-again": GREP}),
        group({"headers": HEADERS}),
        group({"untar": "mkdir out; tar xf $DIR/include.tar --no-same-owner -C out"}, "rm -rf out"),
        group({"edit": "for f in vendor/include/linux/*.h; do echo >> $f; done"}, fresh_vendor),
        group({"remove": "rm -rf vendor/include"}, fresh_vendor),
        group(streams, "rm -f out out4k"),
    ]


def parallel(lab: Lab, jobs: int) -> list[Group]:
    """The work is the same for any number of jobs."""
    grep = f"xargs -P {jobs} -n 500 grep -l spin_lock_irqsave"
    write = f"xargs -P {jobs} -I N bash -c 'mkdir -p out/N; cd out/N; $LOADS sources {lab.scaled(1000)}'"
    return [
        Group(lambda: source_tree(lab), {f"readers-{jobs}": f"git ls-files | {grep} | wc -l"}, only_reads=True),
        Group(lambda: source_tree(lab), {f"writers-{jobs}": f"seq 8 | {write}"}, "rm -rf out"),
    ]


def further(lab: Lab) -> list[Group]:
    def data() -> Path:
        return lab.tree("data", f"head -c {lab.scaled(128)}M /dev/urandom > data; cp data ../data.copy")

    def project() -> Path:
        """The only step that uses the network: it fills a cache from npm's registry."""
        return lab.tree("npm", f"echo '{{}}' > package.json; {NPM} install {PACKAGES}; {NPM} ci; rm -r node_modules")

    def installed() -> Path:
        return lab.tree("modules", f'cp "{project()}"/package*.json .; {NPM} ci --offline')

    entries = lab.scaled(100_000)
    return [
        Group(lambda: source_tree(lab), {"rg": RG, "rg-again": RG}, only_reads=True),
        Group(installed, {"imports": IMPORTS, "imports-again": IMPORTS}, only_reads=True),
        Group(
            data,
            {
                "random-read": f"$LOADS random_read {lab.scaled(50_000)}",
                "random-write": f"$LOADS random_write {lab.scaled(20_000)}",
            },
            "cp ../data.copy data",
        ),
        Group(data, {"sqlite": f"$LOADS commits {lab.scaled(1000)}"}, "rm -f out.db*"),
        *parallel(lab, 2),
        *parallel(lab, 8),
        Group(lambda: lab.tree("flat", f"$LOADS flat {entries}"), {"list-100k": "ls -l | wc -l"}, is_long=True),
        Group(data, {"create-100k": f"mkdir out; cd out; $LOADS flat {entries}"}, "rm -rf out", is_long=True),
        Group(
            project,
            {"npm-install": f"{NPM} ci --offline > /dev/null", "npm-remove": "rm -r node_modules"},
            "rm -rf node_modules",
            is_long=True,
        ),
    ]


def build(lab: Lab) -> Group:
    """Linux's smallest configuration; at a reduced scale, only its first steps."""
    goal = "" if lab.scale >= 1 else "prepare"
    command = f"make -s tinyconfig > /dev/null; make -sj {os.cpu_count()} {goal} > /dev/null"
    return Group(lambda: lab.tree("linux", LINUX), {"build": command}, "make -s mrproper", is_long=True)
