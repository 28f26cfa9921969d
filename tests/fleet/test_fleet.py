"""The image, the Job and the workflow of packaging/fleet, and the container recipes of docs/fleets.md."""

import copy
import csv
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from cluster import TOOLS, Cluster
from node import FLEET, IMAGE, Node, podman, stage_profile

GUIDE = (FLEET / "../../docs/fleets.md").read_text()
LEVELS = ["namespace", "landlock"]
CALLS = {"landlock": ["unshare", "mount"], "namespace": ["unshare", "mount", "umount2", "clone", "pivot_root"]}


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(prefix="stage-fleet-", dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="module")
def jobs():
    """For each level, what a real control plane makes of the manifest."""
    (to_landlock,) = re.findall(r"sed '(.*landlock.*)' packaging/fleet/job.yaml", GUIDE)
    manifests = {
        "namespace": (FLEET / "job.yaml").read_text(),
        "landlock": subprocess.check_output(["sed", to_landlock, FLEET / "job.yaml"], text=True),
    }
    with tempfile.TemporaryDirectory() as directory, Cluster(Path(directory)) as cluster:
        cluster.start()
        misspelt = manifests["namespace"].replace("procMount:", "procMounts:")
        refusal = cluster.kubectl(
            "create", "--dry-run=server", "--validate=strict", "-f", "-", input=misspelt, check=False
        )
        assert "unknown field" in refusal.stderr
        return {level: cluster.submit(level, manifest) for level, manifest in manifests.items()}


def make_project(directory):
    """A repository, and a bundle of it beside it."""
    directory.mkdir()
    (directory / "NOTES.md").write_text("Notes\n")
    (directory / ".env").write_text("TOKEN=made-up\n")
    git = "git -c user.name=user -c user.email=user@example.invalid"
    script = f"git init -qb main; git add .; {git} commit -qm start; git bundle create -q ../project.bundle HEAD"
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True, env={"PATH": os.defpath})


def node_for(scratch, jobs, level, without=None):
    pods, config_maps = copy.deepcopy(jobs[level])
    node = Node(scratch, config_maps, stage_profile(level, without))
    make_project(node.claim / "project")
    return node, pods


def at_home(node, script):
    """Runs in a clone that has moved on, in a container with no right at all."""
    clone = "git clone -q /fleet/project.bundle home; cd home; git switch -qC main; echo later > later; git add later"
    subprocess.run(["chmod", "-R", "a+rX", node.claim], check=True)
    flags = ["--cap-drop=ALL", f"--volume={node.claim}:/fleet:ro"]
    done = podman(
        *flags,
        IMAGE,
        "sh",
        "-ec",
        f"exec 2>/tmp/said; trap 'test $? = 0 || cat /tmp/said' EXIT; {clone}; git commit -qm later; {script}",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("level", LEVELS)
def test_each_index_of_the_job_leaves_a_pack_that_can_be_landed_and_added_up(scratch, jobs, level):
    node, pods = node_for(scratch, jobs, level)
    for pod in pods:
        done = node.run(pod)
        assert done.returncode == 0, done.stdout
    assert sorted(os.listdir(node.claim / "packs")) == [f"task-{index}.pack" for index in range(3)]
    landing = "stage -s task-0 unpack /fleet/packs/task-0.pack >&2; stage -s task-0 land >&2; git show task-0:NOTES.md"
    assert at_home(node, landing) == "Notes\nWritten by task 0.\n"
    rows = csv.DictReader(at_home(node, "stage report --from /fleet/packs --format csv").splitlines())
    findings = {(row["task"], row["finding"], row["path"]) for row in rows if row["finding"]}
    # git may read a tracked .env as it commits.
    assert findings - {("task-0", "read_secret", ".env")} == {
        ("task-1", "read_secret", ".env"),
        ("task-2", "changed_guarded", ".git/hooks/pre-commit"),
    }


@pytest.mark.parametrize("level", LEVELS)
def test_a_task_is_an_ordinary_user_and_confined_and_leaves_its_pack_if_it_fails(scratch, jobs, level):
    node, pods = node_for(scratch, jobs, level)
    node.config_maps["stage-tasks"]["0"] = """
        test "$(id -u)" = 1000
        grep -q '^CapEff:.0*$' /proc/self/status
        for forbidden in 'cat /fleet/project.bundle' 'touch /fleet/x' 'touch /work/x'; do
          if $forbidden 2>/dev/null; then exit 1; fi
        done
        exit 7"""
    done = node.run(pods[0])
    assert done.returncode == 7, done.stdout
    assert (node.claim / "packs/task-0.pack").exists()


def assert_not_started(done, complaint):
    assert done.returncode != 0
    assert re.search(f"stage: fatal: .*({complaint})", done.stdout), done.stdout


@pytest.mark.parametrize(("level", "call"), [(level, call) for level in LEVELS for call in CALLS[level]])
def test_each_system_call_that_is_asked_for_is_needed(scratch, jobs, level, call):
    node, pods = node_for(scratch, jobs, level, without=call)
    assert_not_started(node.run(pods[0]), "cannot mount|namespaces")


def test_landlock_needs_umount2_to_end_in_good_order(scratch, jobs):
    node, pods = node_for(scratch, jobs, "landlock", without="umount2")
    arguments = pods[0]["spec"]["containers"][0]["args"]
    arguments[0] = arguments[0].replace('exit "$code"', "cat /work/state/*/stages/*/server.log")
    assert "cannot unmount" in node.run(pods[0]).stdout


@pytest.mark.parametrize("level", LEVELS)
def test_the_device_is_needed(scratch, jobs, level):
    node, pods = node_for(scratch, jobs, level)
    del pods[0]["spec"]["containers"][0]["resources"]["limits"]["squat.ai/fuse"]
    assert_not_started(node.run(pods[0]), "/dev/fuse")


def test_namespace_needs_an_unmasked_proc(scratch, jobs):
    node, pods = node_for(scratch, jobs, "namespace")
    del pods[0]["spec"]["containers"][0]["securityContext"]["procMount"]
    assert_not_started(node.run(pods[0]), "proc")


def recipe_flags(scratch, level):
    """The flags of the guide's `podman run` for that level, with a project of the image's user."""
    recipes = [
        shlex.split(text.replace("\\\n", "")) for text in re.findall(r"^podman run (.*?) stage \\$", GUIDE, re.M | re.S)
    ]
    make_project(scratch / "project")
    subprocess.run(["chown", "-R", "1000:1000", scratch], check=True)
    return [flag.replace("$PWD", f"{scratch}/project") for flag in recipes[LEVELS.index(level)]]


@pytest.mark.parametrize("level", LEVELS)
def test_the_guides_podman_recipe_works(scratch, level):
    script = f"stage run --isolation {level} -- sh -c 'echo more >> NOTES.md'; stage diff"
    done = podman(*recipe_flags(scratch, level), IMAGE, "sh", "-ec", script)
    assert "+more" in done.stdout
    assert (scratch / "project/NOTES.md").read_text() == "Notes\n"


def test_the_recipes_page_has_the_same_one():
    (recipe,) = re.findall(r"^podman run .*?^```", (FLEET / "../../docs/recipes.md").read_text(), re.M | re.S)
    assert recipe in GUIDE


def test_actionlint_accepts_the_workflow():
    subprocess.run([TOOLS / "actionlint", FLEET / "workflow.yml"], check=True)


@pytest.mark.parametrize(("work", "verdict"), [("echo more >> NOTES.md", 0), ("cat .env", 6)])
def test_the_workflows_steps_leave_the_pack_and_the_page(scratch, work, verdict):
    """Those after the installation, with a stand-in for the agent."""
    (job,) = yaml.safe_load((FLEET / "workflow.yml").read_text())["jobs"].values()
    _, *scripts = (step["run"] for step in job["steps"] if "run" in step)
    (scratch / "claude").write_text('#!/bin/sh\nfor prompt; do :; done\neval "$prompt"\n')
    (scratch / "claude").chmod(0o755)
    (scratch / "runner").mkdir()
    flags = [f"--volume={scratch}/claude:/usr/local/bin/claude:ro", f"--volume={scratch}/runner:/runner"]
    flags += ["--env=RUNNER_TEMP=/runner", "--env=TASK=task-1", f"--env=PROMPT={work}"]
    done = podman(*recipe_flags(scratch, "namespace"), *flags, IMAGE, "bash", "-ec", "\n".join(scripts))
    assert done.returncode == verdict, done.stdout
    assert sorted(os.listdir(scratch / "runner/results")) == ["report.html", "task-1.pack"]
