"""Explains why a configure script, Meson or a setup.py failed, from the end of its output."""

import re
from collections.abc import Sequence
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.deps import redact

Advice = tuple[str, str]
"""A pattern for the output, and the next step, in which `\\1` stands for the first group."""

_LINES_SHOWN = 12
_THEN_BUILD = "and build again."
_COMMON_ADVICE: list[Advice] = [
    (
        r"No module named '?(\w+)",
        r"Install the Python module \1, or name an interpreter that has it with --python.",
    ),
    (
        r"(?:No package|Package) '([\w.+-]+)'(?:, required by '[^']*',)? (?:not )?found"
        r"|Package ([\w.+-]+) was not found",
        rf"Install the development package that has \1\2.pc, {_THEN_BUILD}",
    ),
    (
        r"([\w./+-]+\.h(?:pp)?): No such file",
        rf"Install the development package that has \1, {_THEN_BUILD}",
    ),
    (
        r"([\w.+-]+): (?:command )?not found|Can't exec \"([\w.+-]+)\"",
        rf"Install the program \1\2, {_THEN_BUILD}",
    ),
    (
        r"(?i)no acceptable C\S* compiler|compiler cannot create exec|Unknown compiler\(s\)",
        "Install a C and C++ compiler (build-essential on Debian), or name one in CC and CXX.",
    ),
]


def failure_of(
    program: str, output: str, log: Path, default_step: str, advice: Sequence[Advice] = ()
) -> CindexError:
    """The error for a failed program. Its own `advice` is tried before the common advice."""
    lines = [line.rstrip()[:300] for line in redact(output).splitlines() if line.strip()]
    # Earlier lines may be about optional features that were not found.
    errors = [n for n, line in enumerate(lines) if re.search(r"(?i)\berror:", line)]
    start = errors[0] if errors and len(lines) - errors[0] < 3 * _LINES_SHOWN else -_LINES_SHOWN
    shown = "\n".join(f"  {line}" for line in lines[start:][:_LINES_SHOWN])
    matches = ((re.search(pattern, shown), step) for pattern, step in (*advice, *_COMMON_ADVICE))
    next_step = next((match.expand(step) for match, step in matches if match), default_step)
    return CindexError(f"{program} failed:\n\n{shown}\n\nThe full log is {log}", next_step)
