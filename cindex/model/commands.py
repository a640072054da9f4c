"""The forms of a compile command that the stages of a build pass to one another."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cindex.model.targets import BuildGraph

HOST_PASS, DEVICE_PASS = "--cuda-host-only", "--cuda-device-only"


@dataclass(frozen=True, slots=True)
class RawCommand:
    """A command as a build system would run it, with the paths of the machine that it runs on."""

    directory: str
    file: str
    arguments: tuple[str, ...]


class BuildGraphReader(NamedTuple):
    """Reads the targets and tests on demand, so that a build with no change need not."""

    inputs: str | None
    """A text that changes whenever the graph may have. With None, every build reads the graph."""
    read: Callable[[], BuildGraph | None]
    """Its paths are absolute, and otherwise as in a `RawCommand`. A name may occur repeatedly."""


@dataclass(frozen=True)
class BuildCommands:
    """The compile commands that a build system reports for a checkout."""

    commands: list[RawCommand]
    directory: Path | None = None
    """The build directory, which holds the generated files, if it is known."""
    trusted_drivers: frozenset[str] = frozenset()
    """The compilers that cindex's own configure step chose, and that cindex may therefore run."""
    graph_reader: BuildGraphReader | None = None


@dataclass(frozen=True, slots=True)
class CompileCommand:
    """A plain clang command for one file. Its paths are absolute and local."""

    directory: str
    file: str
    driver: str
    """`clang` or `clang++`."""
    flags: tuple[str, ...]
    """There is no input, no output and no `-c`, so sources compiled alike have equal flags.

    They always have `-x LANGUAGE`, and for CUDA one of the passes. `-D`, `-U` and `-I` are
    joined to their values; `-isystem`, `-iquote`, `-idirafter`, `-include` and `-imacros` are not.
    """
    inferred: bool = False
    """True if the build does not list this source, and its flags come from a similar source."""
    alternatives: tuple["CompileCommand", ...] = ()
    """Variations of this command, to try in order if this command gives errors."""

    @property
    def language(self) -> str:
        return self.flags[self.flags.index("-x") + 1]


class HeaderContext(NamedTuple):
    """How to parse a header on its own, with the flags of a translation unit that includes it."""

    header: str
    unit: str
    include_first: list[str]
    """The files to include before the header. Empty for a self-contained header."""
    circular_includes: list[str]
    """The unit's `-include` files that must be left out, because they include the header."""
