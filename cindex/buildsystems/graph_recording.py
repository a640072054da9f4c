"""Records the targets and tests that a build system reports, with the paths that the index uses."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cindex import __version__
from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.base.snapshots import fingerprint
from cindex.compdb.flags.unity_and_pch import is_pch_source, unity_members
from cindex.compdb.paths.resolver import PathResolver
from cindex.compdb.translate import create_path_map
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand, RawCommand
from cindex.model.targets import BuildGraph, BuildTarget, BuildTest
from cindex.workspace.build_graph import recorded_fingerprint, remove_build_graph, write_build_graph


def record_build_graph(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> None:
    """`entries` are the translated commands of `build`."""
    workspace, reader = context.workspace, build.graph_reader
    if not reader:
        remove_build_graph(workspace)
        return
    # The units change with --map, with a symbolic link, and with the members of a unity file.
    current = fingerprint(__version__, reader.inputs, [entry.file for entry in entries])
    if reader.inputs and recorded_fingerprint(workspace) == current:
        return
    graph = None
    with suppress(CindexError, OSError, ValueError):  # Indexing does not need the graph.
        graph = reader.read()
    if graph and graph.targets:
        write_build_graph(workspace, _GraphResolver(context, build).resolve(graph), current)
    else:
        remove_build_graph(workspace)


class _GraphResolver:
    """Makes the paths local, and merges the targets, and the tests, that have the same name."""

    def __init__(self, context: Context, build: BuildCommands) -> None:
        self._workspace = workspace = context.workspace
        self._paths = PathResolver(workspace, create_path_map(context, build))
        self._output_directories = [workspace.state]
        if build.directory and not workspace.root.is_relative_to(build.directory):
            self._output_directories.append(build.directory)

    def resolve(self, graph: BuildGraph) -> BuildGraph:
        targets, tests = defaultdict(list), defaultdict(list)
        for target in graph.targets:
            targets[target.name].append(target)
        for test in graph.tests:
            tests[test.name].append(test)
        return BuildGraph(
            tuple(self._target(name, targets[name]) for name in sorted(targets)),
            tuple(self._test(name, tests[name]) for name in tests),
            graph.test_runner,
            _sorted_set(graph.discovering_targets),
        )

    def _target(self, name: str, variants: list[BuildTarget]) -> BuildTarget:
        sources = {source for variant in variants for source in variant.sources}
        units = (unit for source in sources for unit in self._units(source))
        dependencies = {each for variant in variants for each in variant.dependencies} - {name}
        return BuildTarget(name, _sorted_set(units), _sorted_set(dependencies))

    def _test(self, name: str, variants: list[BuildTest]) -> BuildTest:
        targets = (target for variant in variants for target in variant.targets)
        named = {path for variant in variants for path in variant.scripts}
        scripts = filter(self._is_checkout_file, map(self._local_file, named))
        filters = {variant.gtest_filter for variant in variants}
        gtest_filter = filters.pop() if len(filters) == 1 else ""
        return BuildTest(name, _sorted_set(targets), _sorted_set(scripts), gtest_filter)

    def _units(self, source: str) -> Iterator[str]:
        file = self._local_file(source)
        if not is_pch_source(file):
            yield from unity_members(file, RawCommand("/", source, ()), self._paths) or [file]

    def _local_file(self, path: str) -> str:
        return self._paths.follow_link(self._paths.file("/", path))

    def _is_checkout_file(self, path: str) -> bool:
        is_output = any(is_within(path, directory) for directory in self._output_directories)
        return self._workspace.contains(path) and not is_output and os.path.isfile(path)


def _sorted_set(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(values)))
