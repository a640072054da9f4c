"""Finds the subdirectory that builds a checkout whose root has no usable build file."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from cindex.scan.directives import read_source
from cindex.scan.source_files import project_files

_CONVENTIONAL_NAMES = ("cpp", "c++", "cxx", "c", "src", "source", "csrc", "cmake", "meson", "build")
_SIDE_DIRECTORY = re.compile(
    r"\..*|(tests?|examples?|samples?|demos?|docs?|bench(marks?)?|fuzz(ing)?|contrib|debian)"
    r"|third.?party|3rd.?party|extern(al)?|vendor|deps|subprojects|node_modules",
    re.IGNORECASE,
)
_DECLARES_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)
_MAX_SOURCES_COUNTED = 100_000


def main_subdirectories(root: Path, build_files: Sequence[str]) -> Iterator[Path]:
    """The directories, up to two levels down, that seem to build the checkout as a whole.

    Such a directory is named after the checkout (`llvm` in `llvm-project`), has a conventional name
    (`build/cmake`), or holds most of the sources. Of many equal projects, none is chosen.
    """
    children = _subdirectories(root)
    directories = [*children, *(each for child in children for each in _subdirectories(child))]
    found = [each for each in directories if any(_is_top_file(each / n) for n in build_files)]
    found = [each for each in found if each.parent not in found]
    name_parts = re.split(r"[-_.]", root.name.lower())
    own_names = {root.name.lower(), name_parts[0], name_parts[0].removeprefix("lib")}
    named = [each for each in found if each.name.lower() in own_names]
    for name in _CONVENTIONAL_NAMES:
        conventional = (each for each in found if each.name.lower() == name)
        named += (each for each in conventional if _is_conventional_parent(each.parent, root))
    yield from dict.fromkeys(named)
    if others := [each for each in found if each not in named]:
        sources = list(islice(project_files(root), _MAX_SOURCES_COUNTED))
        for directory in others:
            if 2 * sum(source.startswith(f"{directory}/") for source in sources) > len(sources):
                yield directory


def _is_conventional_parent(parent: Path, root: Path) -> bool:
    return parent == root or parent.name.lower() in _CONVENTIONAL_NAMES


def _subdirectories(directory: Path) -> list[Path]:
    try:
        with os.scandir(directory) as entries:
            names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    paths = (directory / name for name in sorted(names) if not _SIDE_DIRECTORY.fullmatch(name))
    return [path for path in paths if not os.path.exists(path / "CMakeCache.txt")]


def _is_top_file(path: Path) -> bool:
    """CMake and Meson also have files for subdirectories, which do not call `project()`."""
    if path.name in ("CMakeLists.txt", "meson.build"):
        return bool(_DECLARES_PROJECT.search(read_source(path)))
    return os.path.isfile(path)
