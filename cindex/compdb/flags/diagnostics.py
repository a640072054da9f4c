"""The switches that clang is given: those that it takes, and those that make it lenient."""

import re
from collections.abc import Callable, Sequence

from cindex.compdb.flags.gcc_options import PLAIN_SWITCHES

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

# GCC's -fconcepts brings concepts to these standards, and clang has no such flag.
_BEFORE_CONCEPTS = re.compile(r"-std=(?:c|gnu)\+\+(?:1.|0.|98)")


def taken_by_clang(switches: Sequence[str], base: Sequence[str], accepted: Accepted) -> list[str]:
    """In their order, but for the repeated and the overridden."""
    switches = _last_of_each(switches)
    if "-fconcepts" in switches:
        switches = [
            "-std=gnu++20",
            *(each for each in switches if not _BEFORE_CONCEPTS.match(each)),
        ]
    pending = [switch for switch in switches if switch not in PLAIN_SWITCHES]
    taken = [*base]
    for pattern in _ROUNDS:
        taken += accepted(taken, [switch for switch in pending if pattern.match(switch)])
        pending = [switch for switch in pending if not pattern.match(switch)]
    kept = {*PLAIN_SWITCHES, *taken, *accepted(taken, pending)}
    return [switch for switch in switches if switch in kept]


def leniency(is_cxx: bool, switches: Sequence[str]) -> list[str]:
    """Flags that turn into warnings the errors that GCC, nvcc or an older clang would not give."""
    names: tuple[str, ...] = _GCC_TOLERATES_IN_CXX if is_cxx else _GCC_TOLERATES_IN_C
    if is_cxx and "-fpermissive" in switches:
        names += _WITH_FPERMISSIVE
    return [f"-Wno-error={name}" for name in names]


def _last_of_each(switches: Sequence[str]) -> list[str]:
    last: dict[str, str] = {}
    for switch in switches:
        kind = _kind(switch)
        last.pop(kind, None)
        last[kind] = switch
    return [switch for switch in last.values() if switch != "-O0"]


def _kind(switch: str) -> str:
    """Switches of one kind override each other. GCC ignores a standard of the other language."""
    if switch.startswith("-std="):
        return "C++ standard" if "++" in switch else "C standard"
    return "optimization" if switch.startswith("-O") else switch
