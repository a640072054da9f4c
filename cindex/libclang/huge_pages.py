"""Asks Linux to map a shared library's code with huge pages.

libclang has 45 MB of code. With small pages, a parse loses about 6% of its time to TLB misses.
"""

import sys
from contextlib import suppress
from ctypes import CDLL, c_size_t, c_void_p, cast
from pathlib import Path
from typing import Any

_HUGE_PAGE_SIZE = 2**21
_MADV_COLLAPSE = 25  # Needs Linux 6.1. A kernel that refuses the request does no harm.


def use_huge_pages(function: Any) -> None:
    """Remap the code segment that contains the ctypes `function`."""
    if sys.platform != "linux":
        return
    address = cast(function, c_void_p).value or 0
    with suppress(OSError):
        for mapping in Path("/proc/self/maps").read_bytes().splitlines():
            start, end = (int(each, 16) for each in mapping.split()[0].split(b"-"))
            if start <= address < end:
                start += -start % _HUGE_PAGE_SIZE  # Rounds up to the next huge page.
                size = max(0, end - start) // _HUGE_PAGE_SIZE * _HUGE_PAGE_SIZE
                CDLL(None).madvise(c_void_p(start), c_size_t(size), _MADV_COLLAPSE)
