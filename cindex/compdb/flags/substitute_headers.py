"""Writes headers that replace missing headers, or compiler headers that clang cannot parse."""

import os
from collections.abc import Mapping
from pathlib import Path

from cindex.base.files import digest, write_if_changed

# The headers of GCC's runtime libraries. For GCC's other builtin headers, clang must use its own.
_GCC_ONLY_HEADERS = """
    omp.h openacc.h acc_prof.h quadmath*.h backtrace*.h gcov.h ISO_Fortran_binding.h sanitizer/*.h
"""

# GCC's omp.h names a deallocator in the attribute `__malloc__(...)`. clang before 21 rejects that.
_WRAPPER_TEMPLATE = """\
#pragma clang system_header
#pragma push_macro("__malloc__")
#undef __malloc__
#define __malloc__(...) __malloc__
#include "{header}"
#pragma pop_macro("__malloc__")
"""


class SubstituteHeaders:
    """The headers under `.cindex/include/`.

    Each directory is named by a hash of its content, so equal headers give equal flags.
    """

    def __init__(self, state: Path) -> None:
        self._root = state / "include"

    def write_directory(self, label: str, headers: Mapping[str, str]) -> str:
        contents = {name: os.fsencode(text) for name, text in sorted(headers.items())}
        directory = self._root / f"{label}-{digest(repr(contents).encode())[:8]}"
        for name, content in contents.items():
            write_if_changed(directory / name, content)
        return str(directory)

    def write_header(self, label: str, name: str, text: str) -> str:
        return f"{self.write_directory(label, {name: text})}/{name}"

    def wrap_gcc_headers(self, builtin_directory: str) -> str | None:
        """Write a wrapper for each header that only GCC has, and return their directory, if any."""
        directory = Path(builtin_directory)
        found = [path for glob in _GCC_ONLY_HEADERS.split() for path in directory.glob(glob)]
        headers = {
            str(path.relative_to(directory)): _WRAPPER_TEMPLATE.format(header=path)
            for path in found
            if '"' not in str(path) and "\n" not in str(path)
        }
        return self.write_directory("gcc", headers) if headers else None
