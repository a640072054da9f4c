"""Finds the C, C++ and CUDA files of a checkout without asking its build system."""

import os
from collections.abc import Iterator
from pathlib import Path

from cindex.scan.suffixes import SOURCE_SUFFIXES

# A directory that contains one of these is a build tree, a Python environment or a nested checkout.
_SKIP_MARKERS = frozenset({"CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta", ".git"})
_SKIPPED_NAMES = frozenset({"CMakeFiles", "node_modules", "site-packages", "__pycache__"})


def common_path_depth(first: str, second: str) -> int:
    """The number of leading components that two absolute paths share: 2 for /a/b/c and /a/b/d."""
    return os.path.commonpath([first, second]).rstrip("/").count("/")


def project_files(root: Path, suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> Iterator[str]:
    """Yields the files with these suffixes, except hidden, git-ignored and built files."""
    ignored = query_git(root, "ls-files", "-z", "-oi", "--exclude-standard", "--directory") or []
    skipped = {os.path.join(root, name.rstrip("/")) for name in ignored}
    pending = [str(root)]
    while pending:
        for child in source_directory_entries(pending.pop(), str(root)):
            if child.path in skipped:
                continue
            if child.is_dir(follow_symlinks=False):
                pending.append(child.path)
            elif child.name.endswith(suffixes) and _is_file(child):
                yield child.path


def _is_file(entry: os.DirEntry[str]) -> bool:
    """Only a symbolic link needs a system call."""
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()


def source_directory_entries(directory: str, root: str) -> list[os.DirEntry[str]]:
    """A directory's entries that may be or hold sources. Empty if a build or a tool has made it."""
    try:
        children = sorted(os.scandir(directory), key=lambda child: child.name)
    except OSError:
        return []
    if directory != root and any(child.name in _SKIP_MARKERS for child in children):
        return []
    return [c for c in children if not c.name.startswith(".") and c.name not in _SKIPPED_NAMES]


def query_git(root: Path, *arguments: str) -> list[str] | None:
    """Runs a read-only git command and splits its `-z` output. Returns None if git fails."""
    import subprocess  # Slow to import, and every query imports this module.

    # A repository's own configuration could name any program as its file system monitor.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        output = subprocess.check_output(
            command, cwd=root, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return [os.fsdecode(item) for item in output.split(b"\0") if item]
