"""The `stage` fixture, and the rules that hold for every test."""

import ctypes
import os
import signal
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from support import BINARY, Stage, leftovers, require
from support.processes import abort_views_under
from support.watchdog import Watchdog

IN_CI = os.environ.get("CI") == "true"
IS_ROOT = os.geteuid() == 0
# /tmp is often a tmpfs, which older kernels give no user xattrs, and the sandbox replaces it.
SCRATCH_PARENT = os.environ.get("STAGE_TEST_DIR", "/var/tmp")
PR_SET_CHILD_SUBREAPER = 36
HAS_FAILED = pytest.StashKey[bool]()

# A shell starts a background job with these ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, help="run the model and kill tests with just this seed")
    parser.addoption("--seeds", type=int, default=1, help="with --seed, run the model test with this many from there")
    parser.addoption("--operations", type=int, help="the length of each model test")
    parser.addoption("--shrink", action="store_true", help="shorten a failing story of the two actors")
    parser.addoption("--kills", type=int, help="how often the kill test kills the server")
    parser.addoption("--observe", help="mount each view in this mode, unless the test names one")
    parser.addoption("--keep", action="store_true", help="keep the scratch directories of failed tests")


def pytest_collection_modifyitems(config, items):
    """Each test runs in the pass of the user that it is for. Outside CI there may be no pass as root."""
    foreign = "unprivileged" if IS_ROOT else "root"
    others = [item for item in items if item.get_closest_marker(foreign)]
    if IS_ROOT or IN_CI:
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if item not in others]
    else:
        for item in others:
            item.add_marker(pytest.mark.skip(reason="needs root"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and IN_CI:
        report.outcome = "failed"
        report.longrepr = f"CI skips nothing: {report.longrepr}"
    if report.failed:
        item.stash[HAS_FAILED] = True


@pytest.fixture(scope="session")
def watchdog():
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        pytest.exit("cannot adopt the servers that the tests start")
    return Watchdog()


def time_limit(request):
    marker = request.node.get_closest_marker("timeout")
    return marker.args[0] if marker else request.config.getoption("timeout") or float(request.config.getini("timeout"))


def clear_away(stage, watchdog, descriptors, has_failed):
    faults = stage.close()
    if faults:
        abort_views_under(stage.scratch)
    faults += leftovers.clear_processes(but={watchdog.pid}, patience=0 if has_failed or faults else 10)
    faults += leftovers.clear_mounts(stage.scratch, expected=stage.own_mounts)
    faults += leftovers.leaked_descriptors(descriptors)
    return faults + [report.read_text(errors="replace") for report in stage.scratch.glob("fault.*")]


@pytest.fixture
def stage(request, watchdog):
    """A scratch workspace, state directory and home, with os.environ holding nothing but what points to them."""
    assert BINARY.is_file(), f"{BINARY} is missing: run ./dev build"
    require(os.access("/dev/fuse", os.R_OK | os.W_OK), "read and write access to /dev/fuse")
    place = request.node.get_closest_marker("scratch_in")
    scratch = Path(tempfile.mkdtemp(prefix="stage-test-", dir=place.args[0] if place else SCRATCH_PARENT)).resolve()
    stage = Stage(scratch)
    stage.observe = request.config.getoption("observe")
    descriptors = leftovers.open_descriptors()
    os.umask(0o022)
    # Just after pytest-timeout's alarm, so that the failure shows where the test stood.
    watchdog.arm(time_limit(request) + 1 if time_limit(request) else None, scratch)
    with mock.patch.dict(os.environ, stage.environment(), clear=True):
        os.environ["PYTEST_CURRENT_TEST"] = request.node.nodeid  # pytest removes it when the test ends
        yield stage
        has_failed = request.node.stash.get(HAS_FAILED, False)
        watchdog.arm(30, scratch)
        os.chdir(request.config.invocation_params.dir)
        faults = clear_away(stage, watchdog, descriptors, has_failed)
        watchdog.disarm()
    if has_failed or faults:
        print(*faults, sep="\n")
        for log in stage.state.glob("*/stages/*/*log"):
            print(f"{log.relative_to(stage.state)}:\n{log.read_text(errors='replace')[-2000:]}")
    if (has_failed or faults) and request.config.getoption("keep"):
        print(f"kept {scratch}")
    else:
        leftovers.remove_tree(scratch)
    if faults and not has_failed:
        pytest.fail("\n".join(faults), pytrace=False)
