"""Telling a project's patches to a submodule from a user's edits, which its steps would discard."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cindex.context import Context
from cindex.deps import git
from cindex.files import digest, write_if_changed


class Patches:
    def __init__(self, ledger: Path, context: Context) -> None:
        self._ledger = ledger
        self._context = context

    @contextmanager
    def patching(self, folder: Path) -> Iterator[bool]:
        """Yield whether the project's steps may change a work tree, and note what they did."""
        if not (folder / ".git").exists():
            yield True
            return
        changes = _changes(folder)
        if changes and changes != self._read().get(str(folder)):
            name = self._context.workspace.relative(str(folder))
            self._context.report.warn(
                f"{name} has changes that cindex did not make, so the project's patches are not "
                "applied to it again."
            )
            yield False
            return
        try:
            yield True
        finally:
            patched = self._read() | {str(folder): _changes(folder)}
            write_if_changed(self._ledger, json.dumps({"version": 1, "patched": patched}).encode())

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._ledger.read_bytes())["patched"])
        except (OSError, ValueError, LookupError, TypeError):
            return {}  # Every change then counts as the user's, which loses nothing.


def _changes(folder: Path) -> str:
    options = ["--no-ext-diff", "--no-textconv", "--binary", "--ignore-submodules"]
    difference = git.ask(folder, "diff", *options, "HEAD")
    return digest(os.fsencode(difference)) if difference else ""
