"""Decides which build system a checkout uses, and imports only that implementation."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from cindex.buildsystems.protocol import BuildSystem
from cindex.workspace.settings import Settings


class Registration(NamedTuple):
    implementation: str
    """`module:Class`. A module name that starts with a dot is relative to this package."""
    root_files: tuple[str, ...] = ()
    """Any of these files at the root of the checkout selects the build system."""
    settings: tuple[str, ...] = ()
    """Giving any of these settings selects the build system, whatever files the checkout has."""


# The first match wins. CMake precedes Bazel, because many libraries offer both and CMake does not
# have to download its rules.
BUILD_SYSTEMS = {
    "from": Registration(".from_file:FromFile", settings=("from_file",)),
    "cmake": Registration(".cmake.project:CMakeBuildSystem", ("CMakeLists.txt",)),
    "bazel": Registration(
        ".bazel.project:BazelBuildSystem",
        ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"),
        settings=("bazel_target", "bazel_flag"),
    ),
    "make": Registration(".make.project:MakeBuildSystem", ("GNUmakefile", "makefile", "Makefile")),
    "meson": Registration(".meson.project:MesonBuildSystem", ("meson.build",)),
    "autotools": Registration(
        ".autotools.project:AutotoolsBuildSystem", ("configure.ac", "configure.in")
    ),
    "python": Registration(".python.project:PythonBuildSystem", ("setup.py", "pyproject.toml")),
    "none": Registration(".bare_directory:BareDirectory"),
}


def detect(root: Path, settings: Settings | None = None) -> BuildSystem:
    """Choose the build system by the settings or, if they select none, by the files at the root."""
    if settings and settings.build_system:
        return load_build_system(settings.build_system)
    for name, registration in BUILD_SYSTEMS.items():
        if settings and any(getattr(settings, setting) for setting in registration.settings):
            return load_build_system(name)
    for name, registration in BUILD_SYSTEMS.items():
        if any((root / file).is_file() for file in registration.root_files):
            return load_build_system(name)
    return load_build_system("none")


def load_build_system(name: str) -> BuildSystem:
    module, class_name = BUILD_SYSTEMS[name].implementation.split(":")
    build_system: BuildSystem = getattr(import_module(module, __package__), class_name)()
    return build_system


def source_directory(root: Path, settings: Settings, name: str) -> Path:
    """The directory that has the top build file of the build system `name`."""
    return Path(settings.source_dir or root)


def build_file_suffixes(root: Path, settings: Settings) -> tuple[str, ...]:
    """The path suffixes of the files that define the build, or that could change `detect`."""
    root_files = (f"/{file}" for each in BUILD_SYSTEMS.values() for file in each.root_files)
    return (*detect(root, settings).build_files, *root_files)
