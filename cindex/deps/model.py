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
    """For a repository, a commit, tag or branch. For a file, `algorithm=hex` or empty."""
    is_git: bool = True
    destinations: tuple[OsString, ...] = field(default=(), name="places")
    """Where the project expects the working tree, or copies of the file."""
    other_urls: tuple[OsString, ...] = ()
    submodules: tuple[OsString, ...] | None = None
    """The paths of the repository's submodules that the project needs. None means all."""
    submodule_name: OsString = field(default="", name="section")
    """The name of a submodule's section in `.gitmodules`."""
    in_checkout: bool = False
    """True for the checkout's submodules, which cindex checks out. CMake clones the others."""


@dataclass(frozen=True)
class DependencyResult:
    dependency: Dependency
    state: DependencyState
    origin: str = ""
    """Where the dependency came from, as shown to the user."""
    version: str = ""
    """The commit, or the file's SHA-256, that the project gets."""
    problems: tuple[str, ...] = ()


class FetchError(Exception):
    """A source cannot supply a dependency. The caller may try another source."""

    def __init__(self, *reasons: str) -> None:
        super().__init__("; ".join(reasons))
        self.reasons = reasons
