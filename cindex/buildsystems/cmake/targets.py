"""Gets the targets of a configured CMake build from its codemodel, and its tests from CTest."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cindex.base.files import normalized_join
from cindex.buildsystems.cmake.codemodel import Codemodel, CodemodelTarget, read_codemodel
from cindex.buildsystems.cmake.ctest_files import CTestTest, read_ctest_directory
from cindex.buildsystems.declared_tests import describe_test, without_version
from cindex.model.targets import BuildGraph, BuildTarget, BuildTest

_LINK_COMMANDS = ("target_link_libraries", "link_libraries")
_LIBRARY_TYPES = ("STATIC_LIBRARY", "SHARED_LIBRARY")
_PROPERTIES_WITH_FILES = ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES")
_FRAGMENT_SEPARATORS = re.compile(r'[,="]|\s+(?=-)')


def read_cmake_graph(build_directory: Path, to_local: Callable[[str], str]) -> BuildGraph:
    """A multi-config generator gives each target and test once for each configuration."""
    codemodel = read_codemodel(build_directory)
    targets: list[BuildTarget] = []
    targets_by_file: dict[str, str] = {}
    for configuration in codemodel.configurations:
        described = [t for t in configuration.read_targets(build_directory) if t.artifacts]
        targets_by_file |= {
            normalized_join(codemodel.paths.build, artifact.path): target.name
            for target in described
            for artifact in target.artifacts
        }
        targets += _build_targets(codemodel, described, targets_by_file)
    tests: list[BuildTest] = []
    discovering: list[str] = []
    configurations = [configuration.name for configuration in codemodel.configurations]
    for subdirectory in codemodel.build_subdirectories:
        directory = normalized_join(codemodel.paths.build, subdirectory)
        local = Path(to_local(directory))
        declared = read_ctest_directory(local, configurations, to_local)
        tests += (_build_test(test, directory, targets_by_file) for test in declared.tests)
        discovering += declared.discovering_targets
    return BuildGraph(tuple(targets), tuple(tests), "ctest", tuple(discovering))


def _build_targets(
    codemodel: Codemodel, targets: list[CodemodelTarget], targets_by_file: Mapping[str, str]
) -> Iterator[BuildTarget]:
    links = _LinkDependencies(targets)
    for target in targets:
        compiled, dependencies = [], links.of(target)
        for source in target.sources:
            path = normalized_join(codemodel.paths.source, source.path)
            if source.compile_group_index is not None:
                compiled.append(path)
            elif object_library := targets_by_file.get(path):
                dependencies.append(object_library)
        yield BuildTarget(target.name, tuple(compiled), tuple(dependencies))


class _LinkDependencies:
    """Tells the dependencies that a target links from those that only order the build.

    A backtrace is not enough: for a library that is both linked and given to add_dependencies(),
    CMake reports the latter. The link commands then decide.
    """

    def __init__(self, targets: list[CodemodelTarget]) -> None:
        self._by_id = {target.id: target for target in targets}
        self._linked = {each.id: self._in_link_command(each) for each in targets if each.link}

    def of(self, target: CodemodelTarget) -> list[str]:
        linked = self._linked[target.id] if target.link else self._possibly_linked(target)
        return [
            self._by_id[each.id].name
            for each in target.dependencies
            if each.id in self._by_id
            if each.id in linked or target.command_at(each.backtrace) in _LINK_COMMANDS
        ]

    def _in_link_command(self, target: CodemodelTarget) -> set[str]:
        assert target.link
        parts = (
            part
            for each in target.link.command_fragments
            for part in _FRAGMENT_SEPARATORS.split(each.fragment)
        )
        names = {without_version(os.path.basename(part.strip())) for part in parts}
        for option in [name for name in names if name.startswith("-l")]:
            names |= {f"lib{option[2:]}.a", f"lib{option[2:]}.so"}
        return {
            dependency.id
            for dependency in self._dependencies(target)
            if any(os.path.basename(artifact.path) in names for artifact in dependency.artifacts)
        }

    def _possibly_linked(self, target: CodemodelTarget) -> set[str]:
        """A static library has no link command, but passes what it links on to its users'."""
        libraries = {each.id for each in self._dependencies(target) if each.type in _LIBRARY_TYPES}
        if target.type != "STATIC_LIBRARY":
            return libraries
        return libraries.intersection(*(ids for ids in self._linked.values() if target.id in ids))

    def _dependencies(self, target: CodemodelTarget) -> Iterator[CodemodelTarget]:
        return (self._by_id[each.id] for each in target.dependencies if each.id in self._by_id)


def _build_test(test: CTestTest, directory: str, targets_by_file: Mapping[str, str]) -> BuildTest:
    values = [test.properties[name] for name in _PROPERTIES_WITH_FILES if name in test.properties]
    working_directory = normalized_join(directory, test.properties.get("WORKING_DIRECTORY", ""))
    return describe_test(test.name, [*test.command, *values], working_directory, targets_by_file)
