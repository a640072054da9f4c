"""Asking Linux to map a library's code with huge pages.

clang jumps all over 45 MB of code, and spends some 6% of its time on finding the pages.
"""

import sys
from contextlib import suppress
from ctypes import CDLL, c_size_t, c_void_p, cast
from pathlib import Path
from typing import Any

_HUGE_PAGE = 2**21
_MADV_COLLAPSE = 25  # From Linux 6.1. Any kernel may refuse, which changes nothing.


def use_huge_pages(function: Any) -> None:
    """For the code of the library that has this function."""
    if sys.platform != "linux":
        return
    address = cast(function, c_void_p).value or 0
    with suppress(OSError):
        for mapping in Path("/proc/self/maps").read_bytes().splitlines():
            start, end = (int(each, 16) for each in mapping.split()[0].split(b"-"))
            if start <= address < end:
                start += -start % _HUGE_PAGE
                size = max(0, end - start) // _HUGE_PAGE * _HUGE_PAGE
                CDLL(None).madvise(c_void_p(start), c_size_t(size), _MADV_COLLAPSE)
