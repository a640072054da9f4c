"""Rewrites symbolic links and `#include` lines that a build wrote with the checkout's remote path.

Such a path does not exist locally. A relative path names the same file on both machines, so the
build directory still builds. Files in CMakeFiles are not rewritten, because that would make the
user's build recompile every object; cindex translates their paths when it reads them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cindex.base.files import atomic_replacement, is_within
from cindex.scan.directives import INCLUDE_KEYWORDS, parse_include, split_code
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

_CODE_SUFFIXES = SOURCE_SUFFIXES + HEADER_SUFFIXES


def make_paths_relative(build: Path, root: Path, remote_root: str, since: float) -> None:
    """Rewrite the links in `build`, and its sources and headers that changed after `since`."""
    if remote_root == str(root) or root not in build.parents:
        return
    for entry in _walk_files(str(build)):
        with suppress(OSError):
            if entry.is_symlink():
                link = Path(entry)
                if target := _relative_path(os.readlink(link), link, root, remote_root):
                    with atomic_replacement(link) as temporary:
                        temporary.symlink_to(target)
            elif entry.name.endswith(_CODE_SUFFIXES) and entry.stat().st_ctime >= since:
                _rewrite_includes(Path(entry), root, remote_root)


def _rewrite_includes(file: Path, root: Path, remote_root: str) -> None:
    text = os.fsdecode(file.read_bytes())
    if remote_root not in text:
        return
    pieces, start = [], 0
    for _, directive, end in split_code(text):
        piece = text[start:end]
        start = end
        include = None
        if directive and directive.keyword in INCLUDE_KEYWORDS:
            include = parse_include(directive)
        if include and (path := _relative_path(include.name, file, root, remote_root)):
            spelling = f'"{include.name}"' if include.is_quoted else f"<{include.name}>"
            piece = piece.replace(spelling, f'"{path}"', 1)
        pieces.append(piece)
    if (rewritten := "".join(pieces)) != text:
        with atomic_replacement(file) as temporary:
            temporary.write_bytes(os.fsencode(rewritten))


def _relative_path(remote_path: str, referrer: Path, root: Path, remote_root: str) -> str | None:
    """The path relative to the directory of `referrer`, or None if it is outside the checkout."""
    if not is_within(remote_path, remote_root):
        return None
    return os.path.relpath(root / os.path.relpath(remote_path, remote_root), referrer.parent)


def _walk_files(directory: str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in list(entries):
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in ("CMakeFiles", ".git"):
                yield from _walk_files(entry.path)
