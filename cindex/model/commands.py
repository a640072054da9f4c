"""The compile commands that stages hand to one another."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class RawCommand:
    """A command as a build system would run it, with the paths of the machine that it runs on."""

    directory: str
    file: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class BuildCommands:
    """What a build system says of a checkout."""

    commands: list[RawCommand]
    directory: Path | None = None
    """Where it keeps generated files, if that is known."""
    trusted_drivers: frozenset[str] = frozenset()
    """Compilers that our own configure chose, which may therefore be run."""


@dataclass(frozen=True, slots=True)
class CompileCommand:
    """A plain clang command for one file. Its paths are absolute, and of this machine."""

    directory: str
    file: str
    driver: str
    """`clang` or `clang++`."""
    flags: tuple[str, ...]
    """No input, no output and no `-c`, so that units compiled alike have equal flags.

    They always hold `-x LANGUAGE`, and for CUDA `--cuda-host-only`. `-D`, `-U` and `-I` are
    joined to their values; `-isystem`, `-iquote`, `-idirafter`, `-include` and `-imacros` are not.
    """
    inferred: bool = False
    """The build doesn't list this source."""
    alternatives: tuple["CompileCommand", ...] = ()
    """The build's other commands for the file, to try in order if this one gives errors."""

    @property
    def language(self) -> str:
        return self.flags[self.flags.index("-x") + 1]


class HeaderContext(NamedTuple):
    """A header, and a unit that really includes it."""

    header: str
    unit: str
    before: list[str]
    """What to include first. Empty for a header that stands alone."""
    not_forced: list[str]
    """The unit's forced includes that would bring in the header itself."""
