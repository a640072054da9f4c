"""Asks git which files differ from a revision, and finds the changed lines of the indexed ones."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import digest, read_regular_file
from cindex.base.report import last_line
from cindex.model.symbols import CXX
from cindex.query.impact.python_changes import removed_names
from cindex.query.impact.touched import FileChange, Hunk
from cindex.scan.lexical import COMMENT, LITERAL
from cindex.store.database import Store
from cindex.store.files import all_files, find_file
from cindex.store.linked_files import find_linked_file

_SUBMODULE_MODE = "160000"
_MAX_COMPARED_LINES = 5000  # difflib can take quadratic time.


def changes_since(store: Store, revision: str) -> Iterator[FileChange]:
    """`revision` is what `git diff` takes: a commit, to compare with the files, or a range."""
    root = store.workspace.root
    options = ("--raw", "-z", "--no-renames", "--no-abbrev", "--relative", "--end-of-options")
    fields = os.fsdecode(_git(root, "diff", *options, revision, "--")).split("\0")
    for header, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = header.lstrip(":").split()
        path = os.path.realpath(root / name)
        if _SUBMODULE_MODE in (old_mode, new_mode):
            inside = (each.path for each in all_files(store) if each.path.startswith(f"{path}/"))
            yield from map(FileChange, inside)
        else:
            yield _change_of(store, path, old, new)
    if ".." not in revision:
        untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
        paths = (str(root / os.fsdecode(each)) for each in untracked if each)
        yield from (
            FileChange(each, is_untracked=True)
            for each in paths
            if each != str(store.workspace.database)
        )


def _change_of(store: Store, path: str, old_blob: str, new_blob: str) -> FileChange:
    """The index may hold the file as it was before the change, or after it."""
    linked = find_linked_file(store, path)
    if not (stored := find_file(store, path) or linked):
        return FileChange(path)
    old, new = (
        _git(store.workspace.root, "cat-file", "blob", each) if each.strip("0") else b""
        for each in (old_blob, new_blob)
    )
    if not new_blob.strip("0"):  # git has not hashed the file in the work tree.
        with suppress(OSError):
            new = read_regular_file(path)
    removed = removed_names(old, new) if path.endswith(".py") else ()
    for indexed, other in ((new, old), (old, new)):
        if digest(indexed) == stored.digest:
            hunks = _hunks(indexed, other, is_cxx=not linked or linked.language == CXX)
            return FileChange(path, hunks, removed)
    return FileChange(path, None, removed)


def _hunks(indexed: bytes, other: bytes, is_cxx: bool) -> list[Hunk]:
    """C++ is compared twice, because a new `/*` changes the code of lines that stay the same."""
    ours, theirs = (b"\n".join(each.splitlines()).decode("latin-1") for each in (indexed, other))
    hunks = _compare(ours, theirs, is_code=False)
    if is_cxx:
        ours, theirs = _without_comments(ours), _without_comments(theirs)
    return hunks + _compare(ours, theirs, is_code=True)


def _without_comments(text: str) -> str:
    def replace(token: re.Match[str]) -> str:
        return "\n" * token[0].count("\n") if token[0].startswith("/") else token[0]

    return re.sub(f"{COMMENT}|{LITERAL}", replace, text, flags=re.DOTALL)


def _compare(indexed: str, other: str, is_code: bool) -> list[Hunk]:
    """The lines of `indexed` that differ. With `is_code`, blank lines do not count."""
    lines = indexed.split("\n")
    numbers = [n for n, line in enumerate(lines, 1) if line.strip() or not is_code]
    ours = [lines[n - 1].rstrip() for n in numbers]
    theirs = [line.rstrip() for line in other.split("\n") if line.strip() or not is_code]
    start = _equal_lines(ours, theirs)
    end = _equal_lines(ours[start:][::-1], theirs[start:][::-1])
    ours, theirs = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    edits: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(ours), 0, 0)]
    if max(len(ours), len(theirs)) <= _MAX_COMPARED_LINES:
        edits = SequenceMatcher(None, ours, theirs).get_opcodes()
    hunks = []
    for tag, first, after, _, _ in edits:
        if tag != "equal" and first < after:
            hunks.append(Hunk(numbers[start + first : start + after], is_code))
        elif tag != "equal":
            hunks.append(
                Hunk([(numbers[start + first - 1] if start + first else 0) + 0.5], is_code)
            )
    return hunks


def _equal_lines(first: list[str], second: list[str]) -> int:
    """How many lines at the start are the same."""
    return sum(takewhile(bool, map(eq, first, second)))


def _git(root: Path, *arguments: str) -> bytes:
    # A repository's own configuration could name any program as its file system monitor.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        ran = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True)
    except (OSError, ValueError) as error:
        raise CindexError(f"Cannot run git: {error}.", "Install git, or name the files.") from error
    if ran.returncode:
        first_line = last_line(os.fsdecode(ran.stderr).partition("\n")[0])
        next_step = "In a git repository, name a commit or a range, such as HEAD or main...HEAD."
        raise CindexError(f"git cannot list the changes: {first_line}.", next_step)
    return ran.stdout
