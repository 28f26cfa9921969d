"""The layout of the sources: includes point down the list of folders, and go round in no circle."""

import graphlib
import re
from pathlib import PurePosixPath

import pytest

from support import REPOSITORY

SOURCE_ROOTS = ("src", "fusefs", "stager", "cli")


def libraries():
    """The folders of meson.build, the lowest first."""
    listed = re.findall(r"^subdir\('(.*)'\)", (REPOSITORY / "meson.build").read_text(), re.MULTILINE)
    return [folder for folder in listed if folder.startswith(SOURCE_ROOTS)]


def includes():
    """Each source file, with the files that it includes in quotes; all as paths from the top."""
    found = {}
    for root in SOURCE_ROOTS:
        for path in (REPOSITORY / root).rglob("*"):
            if path.suffix in (".h", ".cpp", ".in"):
                names = re.findall(r'^\s*#\s*include "(.*)"', path.read_text(), re.MULTILINE)
                found[str(path.relative_to(REPOSITORY))] = [
                    name if name.startswith(SOURCE_ROOTS) else f"src/{name}" for name in names
                ]
    return found


def faults_of_direction(graph, folders):
    def rank(path):
        holders = [str(parent) for parent in PurePosixPath(path).parents if str(parent) in folders]
        assert holders, f"{path} is in no folder that meson.build lists"
        return folders.index(holders[0])

    return [(path, name) for path, names in graph.items() for name in names if rank(name) > rank(path)]


def require_no_cycle(graph):
    graphlib.TopologicalSorter(graph).prepare()


def test_includes_point_down_the_list_of_folders():
    assert faults_of_direction(includes(), libraries()) == []


def test_the_stager_has_no_include_cycle():
    graph = {path: names for path, names in includes().items() if path.startswith("stager/")}
    assert any(graph.values())
    require_no_cycle(graph)


def test_the_checks_notice_an_include_that_points_up_and_a_cycle():
    graph = {"stager/git/a.h": ["stager/apply/b.h"], "stager/apply/b.h": ["stager/git/a.h"]}
    assert faults_of_direction(graph, libraries()) == [("stager/git/a.h", "stager/apply/b.h")]
    with pytest.raises(graphlib.CycleError):
        require_no_cycle(graph)
