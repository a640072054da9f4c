"""The interface between a build system and the rest of cindex."""

from dataclasses import dataclass
from typing import Protocol

from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands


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
