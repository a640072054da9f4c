"""Data types for a dependency and for the outcome of fetching it."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field

from cindex.base.state_files import OsString

DependencyKind = Literal["submodule", "ExternalProject", "FetchContent", "CPM", "download", "wheel"]
DependencyState = Literal["in place", "cached", "differs", "missing", "not needed"]


class Dependency(Struct, frozen=True):
    """A git repository, file or wheel that the project needs. Stored in `discovered.json`."""

    kind: DependencyKind
    name: OsString
    url: OsString
    pin: OsString
    """The version to get: a commit, tag or branch, or a file's `algorithm=hex`. May be empty."""
    is_git: bool = True
    destinations: tuple[OsString, ...] = field(default=(), name="places")
    """Where the project expects the working tree, or copies of the file."""
    other_urls: tuple[OsString, ...] = ()
    submodules: tuple[OsString, ...] | None = None
    """The paths of the repository's submodules that the project needs. None means all."""
    submodule_name: OsString = field(default="", name="section")
    """The name of a submodule's section in `.gitmodules`."""
    is_project_submodule: bool = field(default=False, name="in_checkout")
    """cindex checks out the project's own submodules. CMake clones every other repository."""


@dataclass(frozen=True)
class DependencyResult:
    dependency: Dependency
    state: DependencyState
    origin: str = ""
    """Where the dependency came from, as shown to the user."""
    version: str = ""
    """The commit or the file's SHA-256. Empty if the dependency is missing or not needed."""
    problems: tuple[str, ...] = ()


class FetchError(Exception):
    """One location, such as a mirror, cannot supply a dependency. The caller may try another."""

    def __init__(self, *reasons: str) -> None:
        super().__init__("; ".join(reasons))
        self.reasons = reasons
