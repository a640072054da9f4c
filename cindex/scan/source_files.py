"""The C, C++ and CUDA files of a checkout, found without asking its build system."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from cindex.scan.directives import find_includes, read_source
from cindex.scan.suffixes import SOURCE_SUFFIXES

# A directory that holds one of these is a build tree, an environment or another repository.
_FOREIGN_MARKS = frozenset({"CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta", ".git"})
_FOREIGN_NAMES = frozenset({"CMakeFiles", "node_modules", "site-packages", "__pycache__"})


def shared_depth(one: str, other: str) -> int:
    """How many leading directories two absolute paths have in common."""
    return os.path.commonpath([one, other]).rstrip("/").count("/")


def project_files(root: Path, suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> Iterator[str]:
    """The checkout's own files with these suffixes: none that is hidden, ignored or a build's."""
    ignored = ask_git(root, "ls-files", "-z", "-oi", "--exclude-standard", "--directory") or []
    skipped = {os.path.join(root, name.rstrip("/")) for name in ignored}
    pending = [str(root)]
    while pending:
        directory = pending.pop()
        try:
            children = sorted(os.scandir(directory), key=lambda child: child.name)
        except OSError:
            continue
        if directory != str(root) and any(child.name in _FOREIGN_MARKS for child in children):
            continue
        for child in children:
            if child.name.startswith(".") or child.name in _FOREIGN_NAMES or child.path in skipped:
                continue
            if child.is_dir(follow_symlinks=False):
                pending.append(child.path)
            elif child.name.endswith(suffixes) and os.path.isfile(child):
                yield child.path


def written_includes(path: str) -> list[tuple[str, bool]]:
    """The names in a file's `#include` lines, whatever the conditions, and whether quoted."""
    return [include[1:] for include in find_includes(read_source(path))]


def ask_git(root: Path, *arguments: str) -> list[str] | None:
    """The NUL-separated answer of a git command that only reads. None without a repository."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        answer = subprocess.run(
            command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return [os.fsdecode(word) for word in answer.stdout.split(b"\0") if word]
