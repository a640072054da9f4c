"""Decides which build system a checkout uses, and imports only that implementation."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.buildsystems.protocol import BuildSystem
from cindex.buildsystems.subdirectories import main_subdirectories
from cindex.context import Context
from cindex.scan.directives import read_source
from cindex.workspace.settings import Settings


class Registration(NamedTuple):
    implementation: str
    """`module:Class`. A module name that starts with a dot is relative to this package."""
    root_files: tuple[str, ...] = ()
    """Any of these files in the source directory selects the build system."""
    settings: tuple[str, ...] = ()
    """Giving any of these settings selects the build system, whatever files the checkout has."""


# The first match wins. CMake precedes Bazel, because many libraries offer both and CMake does not
# have to download its rules. Make precedes Autotools, so that the user's own configure is used.
BUILD_SYSTEMS = {
    "from": Registration(".from_file:FromFile", settings=("from_file",)),
    "cmake": Registration(".cmake.project:CMakeBuildSystem", ("CMakeLists.txt",)),
    "bazel": Registration(
        ".bazel.project:BazelBuildSystem",
        ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"),
        settings=("bazel_target", "bazel_flag"),
    ),
    "make": Registration(
        ".make.project:MakeBuildSystem", ("GNUmakefile", "makefile", "Makefile", "configure")
    ),
    "meson": Registration(".meson.project:MesonBuildSystem", ("meson.build",)),
    "autotools": Registration(
        ".autotools.project:AutotoolsBuildSystem", ("configure.ac", "configure.in")
    ),
    "python": Registration(".python.project:PythonBuildSystem", ("setup.py", "pyproject.toml")),
    "none": Registration(".bare_directory:BareDirectory"),
}
_DESCRIBES_BUILD = re.compile(r"build-system|ext-modules")


class Candidate(NamedTuple):
    """A build system that could supply the checkout's commands."""

    name: str
    directory: Path
    build_file: str = ""
    """The name of its file in `directory`. Empty if the build system has none."""

    def apply_to(self, context: Context) -> Context:
        """The context in which the build system runs: its source directory is set."""
        return replace(context, settings=replace(context.settings, source_dir=str(self.directory)))


def detect(root: Path, settings: Settings | None = None) -> BuildSystem:
    """The build system that a build tries first."""
    return load_build_system(first_candidate(root, settings or Settings()).name)


def first_candidate(root: Path, settings: Settings) -> Candidate:
    return next(find_candidates(root, settings), Candidate("none", root))


def cmake_context(context: Context) -> Context | None:
    """The context for running the checkout's CMake project, or None if there is no such project."""
    settings = Settings(source_dir=context.settings.source_dir)  # --from does not hide the project.
    candidate = first_candidate(context.workspace.root, settings)
    return candidate.apply_to(context) if candidate.name == "cmake" else None


def find_candidates(root: Path, settings: Settings) -> Iterator[Candidate]:
    """The build systems that the settings allow and the checkout has, the likeliest first.

    Subdirectories come last, and are searched only if the caller asks for that many candidates.
    """
    top = _checked_source_directory(root, settings)
    name = _name_from_settings(settings)
    if name and not (settings.build_system and BUILD_SYSTEMS[name].root_files):
        return iter([Candidate(name, top)])
    subdirectories = () if settings.source_dir else main_subdirectories(root, _root_file_names())
    candidates = chain.from_iterable(map(candidates_in, chain([top], subdirectories)))
    if not name:
        return candidates
    named = (each for each in candidates if each.name == name and each.directory != top)
    if any(os.path.isfile(top / file) for file in BUILD_SYSTEMS[name].root_files):
        return chain([Candidate(name, top)], named)
    if first := next(named, None):
        return chain([first], named)
    raise CindexError(
        f"--build-system {name} needs a {' or '.join(BUILD_SYSTEMS[name].root_files)}, "
        f"and {top} has none.",
        "Name the directory of that file with -S DIR, or forget both options with --reset.",
    )


def candidates_in(directory: Path) -> list[Candidate]:
    found = {}
    for name, registration in BUILD_SYSTEMS.items():
        if files := [file for file in registration.root_files if os.path.isfile(directory / file)]:
            found[name] = Candidate(name, directory, files[0])
    if "autotools" in found and not _has_usable_makefile(directory):
        found.pop("make", None)
    has_only_pyproject = "python" in found and found["python"].build_file == "pyproject.toml"
    if has_only_pyproject and not _DESCRIBES_BUILD.search(
        read_source(directory / "pyproject.toml")
    ):
        del found["python"]  # The file only configures tools, such as linters.
    return list(found.values())


def load_build_system(name: str) -> BuildSystem:
    module, class_name = BUILD_SYSTEMS[name].implementation.split(":")
    build_system: BuildSystem = getattr(import_module(module, __package__), class_name)()
    return build_system


def build_file_suffixes(root: Path, settings: Settings) -> tuple[str, ...]:
    """The path suffixes of the files that define the build, or that could change `detect`."""
    first = first_candidate(root, settings)
    names = {first.name, *(each.name for each in candidates_in(first.directory))}
    suffixes = [suffix for name in names for suffix in load_build_system(name).build_files]
    return (*suffixes, *(f"/{file}" for file in _root_file_names()))


def _root_file_names() -> list[str]:
    return [file for registration in BUILD_SYSTEMS.values() for file in registration.root_files]


def _has_usable_makefile(directory: Path) -> bool:
    """In an Autotools project, a GNUmakefile alone only says to run configure."""
    return any(os.path.isfile(directory / name) for name in ("Makefile", "makefile"))


def _name_from_settings(settings: Settings) -> str | None:
    names = [name for name in BUILD_SYSTEMS if name != "from"]
    if settings.build_system and settings.build_system not in names:
        raise CindexError(
            f"There is no build system named {settings.build_system}.",
            f"Give --build-system one of {', '.join(names)}.",
        )
    if settings.build_system and not settings.from_file:
        return settings.build_system
    for name, registration in BUILD_SYSTEMS.items():
        if any(getattr(settings, setting) for setting in registration.settings):
            return name
    return None


def _checked_source_directory(root: Path, settings: Settings) -> Path:
    if not settings.source_dir:
        return root
    directory = Path(settings.source_dir).resolve()
    if not directory.is_dir() or not directory.is_relative_to(root):
        raise CindexError(
            f"{settings.source_dir} is not a directory in the checkout {root}.",
            "Give -S the directory of the top build file, or forget the option with --reset.",
        )
    return directory
