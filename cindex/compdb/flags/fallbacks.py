"""Derives a further command to try for a source whose own command gives errors under clang."""

from dataclasses import replace
from functools import lru_cache

from cindex.compdb.flags.msvc import PLATFORM_MACROS
from cindex.model.commands import DEVICE_PASS, HOST_PASS, CompileCommand


def with_fallback(entry: CompileCommand) -> CompileCommand:
    if not (flags := _fallback_flags(entry.flags)):
        return entry
    fallback = replace(entry, flags=flags, alternatives=())
    return replace(entry, alternatives=(*entry.alternatives, fallback))


@lru_cache(maxsize=4096)
def _fallback_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    if HOST_PASS in flags and "-D__NVCC__" in flags:
        # nvcc's host pass skips the bodies of device functions, where clang finds a `throw` or a
        # call that __CUDA_ARCH__ would have changed. Only the device pass parses those correctly.
        # Likewise, the second flag ignores calls in host functions that would cross sides.
        return (*(DEVICE_PASS if flag == HOST_PASS else flag for flag in flags), "-fgpu-defer-diag")
    if PLATFORM_MACROS[0] in flags:  # Without Windows' headers, portable code parses as for Linux.
        return tuple(flag for flag in flags if flag not in PLATFORM_MACROS)
    return ()
