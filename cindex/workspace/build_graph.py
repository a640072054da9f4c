"""Stores the targets and tests of a configuration, for queries to read.

A query is a whole process, so this module avoids msgspec, which is slow to import.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from cindex.base.files import write_if_changed
from cindex.model.targets import BuildGraph, BuildTarget, BuildTest, TestRunner
from cindex.workspace.checkout import Workspace

_FORMAT_VERSION = 1


def read_build_graph(workspace: Workspace) -> BuildGraph | None:
    """None if no graph is recorded, or if the file is damaged or has an unknown format."""
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
        header, _, body = _graph_file(workspace).read_bytes().partition(b"\n")
        if header.startswith(_header("")):
            return _decode(workspace, json.loads(body))
    return None


def recorded_fingerprint(workspace: Workspace) -> str | None:
    """The fingerprint that the graph was written with. None if there is no readable graph."""
    with suppress(OSError, ValueError), _graph_file(workspace).open("rb") as file:
        header = file.readline().rstrip()
        return header.removeprefix(_header("")).decode() if read_build_graph(workspace) else None
    return None


def write_build_graph(workspace: Workspace, graph: BuildGraph, fingerprint: str = "") -> None:
    """`fingerprint` identifies what the graph was computed from."""
    body = json.dumps(_encode(workspace, graph), separators=(",", ":")).encode()
    write_if_changed(_graph_file(workspace), _header(fingerprint) + b"\n" + body)


def remove_build_graph(workspace: Workspace) -> None:
    _graph_file(workspace).unlink(missing_ok=True)


def _graph_file(workspace: Workspace) -> Path:
    return workspace.configuration_state / "build-graph"


def _header(fingerprint: str) -> bytes:
    return f"{_FORMAT_VERSION} {fingerprint}".encode()


def _encode(workspace: Workspace, graph: BuildGraph) -> dict[str, object]:
    """A target is referred to by its position, because a large project has many dependencies."""
    positions = {target.name: position for position, target in enumerate(graph.targets)}

    def positions_of(names: Iterable[str]) -> list[int]:
        return [positions[name] for name in names if name in positions]

    def relative(paths: Iterable[str]) -> list[str]:
        return list(map(workspace.relative, paths))

    return {
        "targets": [
            (name, relative(sources), positions_of(dependencies))
            for name, sources, dependencies in graph.targets
        ],
        "tests": [
            (name, positions_of(targets), relative(scripts), gtest_filter)
            for name, targets, scripts, gtest_filter in graph.tests
        ],
        "test_runner": graph.test_runner,
        "discovering_targets": positions_of(graph.discovering_targets),
    }


def _decode(workspace: Workspace, stored: dict[str, Any]) -> BuildGraph:
    names = [_string(target[0]) for target in stored["targets"]]

    def names_at(positions: list[int]) -> tuple[str, ...]:
        return tuple(map(names.__getitem__, positions))

    def absolute(paths: list[object]) -> tuple[str, ...]:
        return tuple(workspace.absolute(_string(path)) for path in paths)

    targets = tuple(
        BuildTarget(name, absolute(sources), names_at(dependencies))
        for name, sources, dependencies in stored["targets"]
    )
    tests = tuple(
        BuildTest(_string(name), names_at(positions), absolute(scripts), _string(gtest_filter))
        for name, positions, scripts, gtest_filter in stored["tests"]
    )
    runner = stored["test_runner"]
    if runner not in (None, *get_args(TestRunner)):
        raise ValueError("the test runner is unknown")
    return BuildGraph(targets, tests, runner, names_at(stored["discovering_targets"]))


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("a string is expected")
    return value
