"""Links and `#include` lines that a build wrote with the checkout's far-side path.

They lead nowhere here. Made relative, they lead to the same file on both sides, so the directory still
builds. What CMake keeps in CMakeFiles is left alone: a change there would cost a user's build every
object, and translation reads those files through the path map.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cindex.base.files import atomic_replacement, is_within
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

_CODE = SOURCE_SUFFIXES + HEADER_SUFFIXES
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<](/[^">\n]*)[">]', re.MULTILINE)


def make_relative(build: Path, root: Path, root_there: str, since: float) -> None:
    """Mend what was written in the build directory after a moment."""
    if root_there == str(root) or root not in build.parents:
        return

    def relative(path: str, user: Path) -> str | None:
        if not is_within(path, root_there):
            return None
        return os.path.relpath(root / os.path.relpath(path, root_there), user.parent)

    def mend_includes(file: Path) -> None:
        def mended(line: re.Match[str]) -> str:
            return f'{line[1]}"{path}"' if (path := relative(line[2], file)) else line[0]

        text = os.fsdecode(file.read_bytes())
        if root_there in text and (changed := _INCLUDE.sub(mended, text)) != text:
            with atomic_replacement(file) as temporary:
                temporary.write_bytes(os.fsencode(changed))

    for entry in _files_in(str(build)):
        with suppress(OSError):
            if entry.is_symlink():
                if target := relative(os.readlink(entry), Path(entry)):
                    with atomic_replacement(Path(entry)) as temporary:
                        temporary.symlink_to(target)
            elif entry.name.endswith(_CODE) and entry.stat().st_ctime >= since:
                mend_includes(Path(entry))


def _files_in(directory: str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in list(entries):
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in ("CMakeFiles", ".git"):
                yield from _files_in(entry.path)
