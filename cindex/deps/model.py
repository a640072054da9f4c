"""What a dependency is, and what became of it."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["submodule", "ExternalProject", "FetchContent", "CPM", "download", "wheel"]
State = Literal["in place", "cached", "differs", "missing", "not needed"]


@dataclass(frozen=True)
class Dependency:
    kind: Kind
    name: str
    url: str
    pin: str
    """A commit, tag or branch; for a file `algorithm=hex`, or nothing."""
    is_git: bool = True
    places: tuple[str, ...] = ()
    """Where the project wants it: a work tree, or copies of a file."""
    other_urls: tuple[str, ...] = ()
    submodules: tuple[str, ...] | None = None
    """The paths of the submodules that the project wants with it. None means all."""
    section: str = ""
    """A submodule's name in `.gitmodules`."""
    in_checkout: bool = False
    """A submodule that we check out ourselves. Any other repository is cloned by the project."""


@dataclass(frozen=True)
class DependencyResult:
    dependency: Dependency
    state: State
    origin: str = ""
    version: str = ""
    """The commit, or the file's SHA-256, that the project gets."""
    problems: tuple[str, ...] = ()


class Unavailable(Exception):
    """One source cannot give what was asked of it. Another may."""

    def __init__(self, *reasons: str) -> None:
        super().__init__("; ".join(reasons))
        self.reasons = reasons
