"""Which clangd the user's editor will start, and the dialect of shards that it reads."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError


class Dialect(NamedTuple):
    version: int
    has_include_kind: bool
    """Release 22 put a new kind after `macro`, and kept the version."""


_DIALECTS = {
    19: Dialect(19, has_include_kind=False),
    20: Dialect(20, has_include_kind=False),
    21: Dialect(20, has_include_kind=False),
    22: Dialect(20, has_include_kind=True),
}
KNOWN_RELEASES = f"{min(_DIALECTS)} to {max(_DIALECTS)}"

_EDITOR_DIRECTORIES = (".config/*", ".*-server*/data", "Library/Application Support/*")
_DOWNLOADED = "User/globalStorage/llvm-vs-code-extensions.vscode-clangd/install/*/*/bin/clangd"


def find_clangd(chosen: str | None) -> str | None:
    """The setting, `clangd` on PATH, VS Code's download, or the highest `clangd-N`."""
    if chosen:
        if found := shutil.which(chosen):
            return found
        raise CindexError(f"There is no clangd at {chosen}.", "Correct --clangd, or give `none`.")
    if found := shutil.which("clangd"):
        return found
    downloads = [
        p for base in _EDITOR_DIRECTORIES for p in Path.home().glob(f"{base}/{_DOWNLOADED}")
    ]
    if downloads:
        return str(max(downloads, key=lambda path: _numbers(path.parents[2].name)))
    names = (f"clangd-{release}" for release in range(40, 9, -1))
    return next(filter(None, map(shutil.which, names)), None)


def version_of(clangd: str) -> str:
    try:
        answer = subprocess.run(
            [clangd, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(answer.stdout).partition("\n")[0]


def dialect_of(version: str) -> Dialect | None:
    """None for all but releases: a snapshot's N.0.0, or a vendor's number, may be either kind."""
    match = re.search(r"clangd version (\d+)\.[1-9]", version)
    return _DIALECTS.get(int(match[1])) if match and "Apple" not in version else None


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]
