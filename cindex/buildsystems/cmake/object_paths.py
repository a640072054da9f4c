"""Recovers the targets of a compilation database that CMake wrote, from its object files' paths."""

import re
from collections.abc import Iterable
from itertools import pairwise

from cindex.compdb.paths.path_map import join_path
from cindex.model.commands import RawCommand
from cindex.model.targets import BuildGraph, BuildTarget

_TARGET_DIRECTORY = re.compile(r"CMakeFiles[/\\]([^/\\]+)\.dir[/\\]")


def graph_from_object_paths(commands: Iterable[RawCommand]) -> BuildGraph:
    """A database says nothing of links or tests, so the targets have only their sources."""
    return BuildGraph(
        tuple(
            BuildTarget(match[1], (join_path(command.directory, command.file),), ())
            for command in commands
            for option, argument in pairwise(command.arguments)
            if option == "-o" or argument.startswith(("/Fo", "-Fo"))
            if (match := _TARGET_DIRECTORY.search(argument))
        )
    )
