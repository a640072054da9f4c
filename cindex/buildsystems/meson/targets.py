"""Gets the targets and tests of a configured Meson build from its introspection files.

The links come from build.ninja, because older releases of Meson leave them out of those files.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from cindex.base.state_files import OsString, parse_json
from cindex.buildsystems.cmake.generated.build_graph import StepKind, UnreadableBuildFile
from cindex.buildsystems.cmake.generated.ninja_files import read_ninja
from cindex.buildsystems.declared_tests import describe_test
from cindex.hosts import Host
from cindex.model.targets import BuildGraph, BuildTarget, BuildTest
from cindex.scan.suffixes import HEADER_SUFFIXES

_TYPES_WITHOUT_UNITS = ("custom", "run", "alias")


class _SourceGroup(Struct):
    sources: list[OsString] = []
    generated_sources: list[OsString] = []
    """They include the unity files."""


class _Target(Struct):
    id: str
    name: str
    type: str
    filename: list[OsString]
    target_sources: list[_SourceGroup] = []


class _Test(Struct):
    name: str
    cmd: list[OsString]
    workdir: OsString | None = None
    depends: list[str] = []


def read_meson_graph(directory: Path, host: Host) -> BuildGraph | None:
    listed = parse_json((directory / "meson-info/intro-targets.json").read_bytes(), list[_Target])
    listed = [each for each in listed if each.filename and each.type not in _TYPES_WITHOUT_UNITS]
    remote_directory = host.to_remote(str(directory))
    names = _command_line_names(listed, remote_directory)
    by_file = {os.path.normpath(file): names[each.id] for each in listed for file in each.filename}
    try:
        links = _read_links(directory, host, {host.to_local(f): n for f, n in by_file.items()})
    except UnreadableBuildFile:
        return None
    targets = (
        BuildTarget(names[each.id], _sources(each), tuple(links[names[each.id]])) for each in listed
    )

    def build_test(test: _Test) -> BuildTest:
        described = describe_test(test.name, test.cmd, test.workdir or remote_directory, by_file)
        needed = (names[each] for each in test.depends if each in names)
        return described._replace(targets=(*described.targets, *needed))

    tests = parse_json((directory / "meson-info/intro-tests.json").read_bytes(), list[_Test])
    return BuildGraph(tuple(targets), tuple(map(build_test, tests)), "meson")


def _command_line_names(targets: list[_Target], directory: str) -> dict[str, str]:
    """The name of each ID. `meson compile` needs `PATH/NAME:TYPE` for a name that is ambiguous."""
    counts = Counter(target.name for target in targets)
    names = {}
    for target in targets:
        subdirectory = os.path.relpath(os.path.dirname(target.filename[0]), directory)
        qualified = f"{subdirectory}/{target.name}:{target.type.replace(' ', '_')}"
        names[target.id] = target.name if counts[target.name] == 1 else qualified
    return names


def _sources(target: _Target) -> tuple[str, ...]:
    files = (f for group in target.target_sources for f in group.sources + group.generated_sources)
    return tuple(file for file in files if not file.endswith(HEADER_SUFFIXES))


def _read_links(directory: Path, host: Host, by_file: Mapping[str, str]) -> dict[str, list[str]]:
    """Meson keeps the objects and the symbol list of a target in the directory `OUTPUT.p`."""
    links = defaultdict(list)
    for step in read_ninja(directory, host).steps:
        if step.kind is StepKind.LINK and (name := by_file.get(step.outputs[0])):
            outputs = {each for path in step.inputs for each in (path, path.rpartition(".p/")[0])}
            links[name] = [by_file[output] for output in outputs if output in by_file]
    return links
