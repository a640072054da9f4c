"""Reads the codemodel of CMake's File API, which describes the targets of a configured build."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from cindex.base.state_files import OsString, parse_json
from cindex.buildsystems.cmake.inputs import read_file_api_reply


class _Paths(Struct):
    source: OsString = ""
    build: OsString = ""


class _Artifact(Struct):
    path: OsString


class _CompileGroup(Struct):
    language: str


class _Source(Struct, rename="camel"):
    path: OsString
    compile_group_index: int | None = None
    """None for a file that the target does not compile, such as a header or an object file."""


class _Dependency(Struct):
    id: str
    backtrace: int | None = None


class _CommandFragment(Struct):
    fragment: str


class _Link(Struct, rename="camel"):
    command_fragments: tuple[_CommandFragment, ...] = ()


class _BacktraceNode(Struct):
    command: int | None = None


class _BacktraceGraph(Struct):
    commands: tuple[str, ...] = ()
    nodes: tuple[_BacktraceNode, ...] = ()


class CodemodelTarget(Struct, rename="camel"):
    """A relative source starts at the top source directory, and an artifact at the build's."""

    id: str
    name: str
    type: str
    paths: _Paths
    artifacts: tuple[_Artifact, ...] = ()
    compile_groups: tuple[_CompileGroup, ...] = ()
    sources: tuple[_Source, ...] = ()
    dependencies: tuple[_Dependency, ...] = ()
    """What must be built first. CMake follows links transitively, also through INTERFACE ones."""
    link: _Link | None = None
    """Only executables, shared libraries and modules have a link command."""
    backtrace_graph: _BacktraceGraph = msgspec.field(default_factory=_BacktraceGraph)

    @property
    def has_cuda(self) -> bool:
        return any(group.language == "CUDA" for group in self.compile_groups)

    def command_at(self, backtrace: int | None) -> str | None:
        """The name of the CMake command that a backtrace ends in."""
        graph = self.backtrace_graph
        with suppress(IndexError):
            if backtrace is not None and (command := graph.nodes[backtrace].command) is not None:
                return graph.commands[command].lower()
        return None


class _TargetReference(Struct, rename="camel"):
    json_file: OsString


class CodemodelConfiguration(Struct):
    name: str = ""
    directories: tuple[_Paths, ...] = ()
    targets: tuple[_TargetReference, ...] = ()

    def read_targets(self, build_directory: Path) -> list[CodemodelTarget]:
        replies = build_directory / ".cmake/api/v1/reply"
        contents = ((replies / target.json_file).read_bytes() for target in self.targets)
        return [parse_json(os.fsdecode(content), CodemodelTarget) for content in contents]


class Codemodel(Struct):
    paths: _Paths = msgspec.field(default_factory=_Paths)
    """The top directories, on the machine where CMake ran."""
    configurations: tuple[CodemodelConfiguration, ...] = ()

    @property
    def build_subdirectories(self) -> list[str]:
        """The build directory of each CMakeLists.txt, usually relative to the top one."""
        directories = (each for config in self.configurations for each in config.directories)
        return list(dict.fromkeys(directory.build for directory in directories))


def read_codemodel(build_directory: Path) -> Codemodel:
    """It has no configurations if CMake has not answered, or if the reply is damaged."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(read_file_api_reply(build_directory, "codemodel-v2"), Codemodel)
    return Codemodel()
