"""Headers that cindex supplies, where clang lacks one or can't read the compiler's own."""

import os
from collections.abc import Mapping
from pathlib import Path

from cindex.base.files import digest, write_if_changed

_SYSTEM_HEADER = "#pragma clang system_header\n"

# GCC brings these with its runtime libraries. Its other headers would displace clang's.
_LENT_BY_GCC = (
    "omp.h",
    "openacc.h",
    "acc_prof.h",
    "quadmath*.h",
    "backtrace*.h",
    "gcov.h",
    "ISO_Fortran_binding.h",
    "sanitizer/*.h",
)

# Before release 21, clang rejects the deallocator that GCC's omp.h names in this attribute.
_LENDING = """\
#pragma push_macro("__malloc__")
#undef __malloc__
#define __malloc__(...) __malloc__
#include "{header}"
#pragma pop_macro("__malloc__")
"""


class StandIns:
    """A directory is named for what it holds, so equal headers make equal flags."""

    def __init__(self, state: Path) -> None:
        self._root = state / "include"

    def directory(self, label: str, headers: Mapping[str, str]) -> str:
        contents = {name: os.fsencode(text) for name, text in sorted(headers.items())}
        directory = self._root / f"{label}-{digest(repr(contents).encode())[:8]}"
        for name, content in contents.items():
            write_if_changed(directory / name, content)
        return str(directory)

    def header(self, label: str, name: str, text: str) -> str:
        return f"{self.directory(label, {name: text})}/{name}"

    def borrowed_from_gcc(self, builtin_directory: str) -> str | None:
        """A directory that shows just those of GCC's own headers that clang has no version of."""
        found = [path for glob in _LENT_BY_GCC for path in Path(builtin_directory).glob(glob)]
        headers = {
            str(path.relative_to(builtin_directory)): _SYSTEM_HEADER + _LENDING.format(header=path)
            for path in found
            if '"' not in str(path) and "\n" not in str(path)
        }
        return self.directory("gcc", headers) if headers else None
