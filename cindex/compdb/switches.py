"""The switches that clang is given: those that it takes, and those that make it lenient."""

import re
from collections.abc import Callable, Sequence

from cindex.compdb.gcc_options import PLAIN_SWITCHES

Accepted = Callable[[Sequence[str], Sequence[str]], list[str]]

# Whether clang takes a switch depends on those of the rounds before: -mabi on -march on -m32.
_ROUNDS = (re.compile(r"-m(?:16|32|64|x32)$"), re.compile(r"-m(?:arch|cpu|mcu)=|-std="))

# Code that GCC compiles, and for which clang by default gives an error.
_GCC_TOLERATES_IN_C = (
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "return-type",
)
_GCC_TOLERATES_IN_CXX = (
    "c++11-narrowing",
    "register",
    "reserved-user-defined-literal",
    "invalid-constexpr",
    "non-pod-varargs",
    "missing-template-arg-list-after-template-kw",
    "enum-constexpr-conversion",
    "enum-enum-conversion",
    "elaborated-enum-base",
)
_WITH_FPERMISSIVE = ("address-of-temporary", "return-type")

# Our libclang takes these, and clangd 19 does not.
_TOO_NEW = re.compile(r"(?!)")


def taken_by_clang(switches: Sequence[str], base: Sequence[str], accepted: Accepted) -> list[str]:
    """In their order, but for the repeated and the overridden."""
    switches = [switch for switch in _last_of_each(switches) if not _TOO_NEW.match(switch)]
    pending = [switch for switch in switches if switch not in PLAIN_SWITCHES]
    taken = [*base]
    for pattern in _ROUNDS:
        taken += accepted(taken, [switch for switch in pending if pattern.match(switch)])
        pending = [switch for switch in pending if not pattern.match(switch)]
    kept = {*PLAIN_SWITCHES, *taken, *accepted(taken, pending)}
    return [switch for switch in switches if switch in kept]


def leniency(is_cxx: bool, switches: Sequence[str]) -> list[str]:
    """Flags that turn into warnings the errors that GCC and nvcc would not give."""
    names: tuple[str, ...] = _GCC_TOLERATES_IN_CXX if is_cxx else _GCC_TOLERATES_IN_C
    if is_cxx and "-fpermissive" in switches:
        names += _WITH_FPERMISSIVE
    return [f"-Wno-error={name}" for name in names]


def _last_of_each(switches: Sequence[str]) -> list[str]:
    last: dict[str, str] = {}
    for switch in switches:
        kind = "-O" if switch.startswith("-O") else "-std" if switch.startswith("-std=") else switch
        last.pop(kind, None)
        last[kind] = switch
    return [switch for switch in last.values() if switch != "-O0"]
