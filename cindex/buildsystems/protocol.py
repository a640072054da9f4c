"""The interface between a build system and the rest of cindex."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands

CONFIGURE_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "PKG_CONFIG_PATH")
"""The environment variables that both Meson and a configure script read."""

MAX_COMPILE_STEPS = 400
"""A code generator is not built if that takes more compile steps than this.

protoc takes about 200 and llvm-tblgen 300. One that links a whole framework takes thousands.
"""


@dataclass(frozen=True)
class ExternalProgram:
    """A program that `cindex doctor` looks for."""

    names: tuple[str, ...]
    """The names to look for on PATH. `doctor` shows the first."""
    purpose: str
    install_hint: str
    is_bundled: bool = False
    """cindex installs a copy for users who have none; see `toolchain/programs.py`."""
    check_version: bool = True


class BuildSystemUnusable(CindexError):
    """The build system is not installed or compiles nothing, so the next one may be tried."""


class NothingToCompile(BuildSystemUnusable):
    """The build files work, but only for other tasks, such as linting or packaging."""


class BuildSystem(Protocol):
    """Implementations subclass this protocol to inherit its defaults, and hold no state."""

    name: str
    """Its key in `detection.BUILD_SYSTEMS`."""
    programs: tuple[ExternalProgram, ...] = ()
    build_files: tuple[str, ...] = ()
    """The path suffixes of the files that define the build, such as "/Makefile" and ".mk"."""

    def read_commands(self, context: Context) -> BuildCommands:
        """Return the compile commands, after fetching and generating the files that they read."""

    def discover_dependencies(self, context: Context, list_only: bool) -> DependencyManager:
        """Find the dependencies (by default, git submodules). Fetch them unless `list_only`."""
        dependency_manager = DependencyManager(context, {}, list_only=list_only)
        dependency_manager.fetch()
        return dependency_manager


def source_directory(context: Context) -> Path:
    """The directory of the top build file."""
    return Path(context.settings.source_dir or context.workspace.root).resolve()
