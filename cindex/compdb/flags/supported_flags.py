"""Selects the flags of a command that clang supports, and relaxes clang's stricter errors."""

import re
from collections.abc import Sequence

import msgspec

from cindex.base.files import file_stamp
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.compdb.flags.gcc_options import ALWAYS_SUPPORTED
from cindex.context import Context

# Support for a flag can depend on other flags: -mabi on -march, and -march on -m32. The flags
# that match these patterns are therefore tested first, in this order.
_TESTED_FIRST = (re.compile(r"-m(?:16|32|64|x32)$"), re.compile(r"-m(?:arch|cpu|mcu)=|-std="))

# Diagnostics that are errors in clang by default, for code that GCC compiles.
_GCC_TOLERATES_IN_C = """
    implicit-function-declaration implicit-int int-conversion incompatible-pointer-types return-type
"""
_GCC_TOLERATES_IN_CXX = """
    c++11-narrowing register reserved-user-defined-literal invalid-constexpr non-pod-varargs
    missing-template-arg-list-after-template-kw enum-constexpr-conversion enum-enum-conversion
    elaborated-enum-base
"""
_GCC_TOLERATES_WITH_FPERMISSIVE = "address-of-temporary return-type"

# GCC's -fconcepts enables concepts in these standards. clang has no such flag, and needs C++20.
_STANDARD_WITHOUT_CONCEPTS = re.compile(r"-std=(?:c|gnu)\+\+(?:1.|0.|98)")


class _FlagTestResults(msgspec.Struct):
    libclang_stamp: str | None
    is_supported: dict[str, dict[str, bool]] = {}
    """Keyed by the flags that preceded the tested flag, joined with spaces, then by that flag."""


class FlagSupportCache:
    """Tests each flag once against libclang, and keeps the results in `.cindex/flags.json`."""

    def __init__(self, context: Context) -> None:
        self._pool = context.pool
        self._file = context.workspace.state / "flags.json"
        self._results = _FlagTestResults(file_stamp(context.pool.libclang.library))
        stored = read_cache_file(self._file, _FlagTestResults)
        if stored and stored.libclang_stamp == self._results.libclang_stamp:
            self._results = stored
        self._has_new_results = False

    def supported(self, base: Sequence[str], flags: Sequence[str]) -> list[str]:
        """The `flags` that clang accepts after `base`, which sets the language and the target."""
        is_supported = self._results.is_supported.setdefault(" ".join(base), {})
        if untested := sorted(set(flags) - is_supported.keys()):
            from cindex.libclang.probes import rejected_flags  # Most builds have nothing to test.

            rejected = rejected_flags(self._pool, base, untested)
            is_supported.update({flag: flag not in rejected for flag in untested})
            self._has_new_results = True
        return [flag for flag in flags if is_supported[flag]]

    def save(self) -> None:
        if self._has_new_results:
            write_cache_file(self._file, self._results)


def select_flags(flags: Sequence[str], base: Sequence[str], support: FlagSupportCache) -> list[str]:
    """The supported `flags` in their original order, without repeated and overridden flags."""
    flags = _without_overridden(flags)
    if "-fconcepts" in flags:
        others = (flag for flag in flags if not _STANDARD_WITHOUT_CONCEPTS.match(flag))
        flags = ["-std=gnu++20", *others]
    pending = [flag for flag in flags if flag not in ALWAYS_SUPPORTED]
    accepted = [*base]
    for pattern in _TESTED_FIRST:
        accepted += support.supported(accepted, [flag for flag in pending if pattern.match(flag)])
        pending = [flag for flag in pending if not pattern.match(flag)]
    kept = {*ALWAYS_SUPPORTED, *accepted, *support.supported(accepted, pending)}
    return [flag for flag in flags if flag in kept]


def no_error_flags(is_cxx: bool, flags: Sequence[str]) -> list[str]:
    """`-Wno-error=` flags for the errors that GCC, nvcc or an older clang would not report."""
    names = (_GCC_TOLERATES_IN_CXX if is_cxx else _GCC_TOLERATES_IN_C).split()
    if is_cxx and "-fpermissive" in flags:
        names += _GCC_TOLERATES_WITH_FPERMISSIVE.split()
    return [f"-Wno-error={name}" for name in names]


def _without_overridden(flags: Sequence[str]) -> list[str]:
    last_of_group: dict[str, str] = {}
    for flag in flags:
        group = _override_group(flag)
        last_of_group.pop(group, None)  # The flag moves to the end of the order.
        last_of_group[group] = flag
    return [flag for flag in last_of_group.values() if flag != "-O0"]  # -O0 is the default.


def _override_group(flag: str) -> str:
    """Flags with equal keys override each other. GCC ignores a -std of the other language."""
    if flag.startswith("-std="):
        return "C++ standard" if "++" in flag else "C standard"
    return "optimization" if flag.startswith("-O") else flag
