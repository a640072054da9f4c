"""Telling a project's patches to a submodule from a user's edits, which its steps would discard."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cindex.base.files import digest, write_if_changed
from cindex.base.shapes import read_shaped
from cindex.context import Context
from cindex.deps import git

_PARTS = {"patched": {str: str}, "added": {str: [str]}}


class Patches:
    def __init__(self, ledger: Path, context: Context, is_moved: Callable[[Path], bool]) -> None:
        """`is_moved` tells whether the user has put a work tree at another commit."""
        self._ledger = ledger
        self._context = context
        self._is_moved = is_moved

    @contextmanager
    def patching(self, directory: Path, removes_untracked: bool = False) -> Iterator[bool]:
        """Yield whether the project's steps may change a work tree, and note what they did."""
        if not (directory / ".git").exists():
            yield True
            return
        changes, untracked = _changes(directory), _untracked(directory)
        ours = set(self._read("added").get(str(directory), ()))
        if (
            self._is_moved(directory)
            or (changes and changes != self._read("patched").get(str(directory)))
            or (removes_untracked and not untracked <= ours)
        ):
            name = self._context.workspace.relative(str(directory))
            self._context.report.warn(
                f"{name} has changes that cindex did not make, so it is left as it is: the "
                "project's own steps neither fetch nor patch it again."
            )
            yield False
            return
        try:
            yield True
        finally:
            added = sorted(_untracked(directory) - (untracked - ours))
            record = {
                "version": 1,
                "patched": self._read("patched") | {str(directory): _changes(directory)},
                "added": self._read("added") | {str(directory): added},
            }
            write_if_changed(self._ledger, json.dumps(record).encode())

    def _read(self, part: str) -> dict[str, Any]:
        stored = read_shaped(self._ledger, {part: _PARTS[part]})
        # Without it every change counts as the user's, which loses nothing.
        return stored[part] if stored else {}


def _changes(directory: Path) -> str:
    options = ["--no-ext-diff", "--no-textconv", "--binary", "--ignore-submodules"]
    difference = git.ask(directory, "diff", *options, "HEAD")
    return digest(os.fsencode(difference)) if difference else ""


def _untracked(directory: Path) -> set[str]:
    listing = git.ask(directory, "ls-files", "-z", "--others", "--exclude-standard")
    return set(listing.split("\0")) - {""}
