"""Finds the clangd that the user's editor will start, and the index format that it reads."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError


class ShardFormat(NamedTuple):
    version: int
    has_include_kind: bool
    """clangd 22 inserted an include kind after the symbol kind `macro`, without a new `version`."""


_FORMAT_OF_RELEASE = {
    19: ShardFormat(19, has_include_kind=False),
    20: ShardFormat(20, has_include_kind=False),
    21: ShardFormat(20, has_include_kind=False),
    22: ShardFormat(20, has_include_kind=True),
}
SUPPORTED_RELEASES = f"{min(_FORMAT_OF_RELEASE)} to {max(_FORMAT_OF_RELEASE)}"

_VSCODE_DIRECTORIES = (".config/*", ".*-server*/data", "Library/Application Support/*")
_DOWNLOAD = "User/globalStorage/llvm-vs-code-extensions.vscode-clangd/install/*/*/bin/clangd"


def find_clangd(setting: str | None) -> str | None:
    """Try the setting, `clangd` on PATH, VS Code's download, and the highest `clangd-N`."""
    if found := shutil.which(setting or "clangd"):
        return found
    if setting:
        raise CindexError(f"There is no clangd at {setting}.", "Correct --clangd, or give `none`.")
    patterns = (f"{directory}/{_DOWNLOAD}" for directory in _VSCODE_DIRECTORIES)
    if downloads := [path for pattern in patterns for path in Path.home().glob(pattern)]:
        return str(max(downloads, key=_version_of_download))
    names = (f"clangd-{release}" for release in range(40, 9, -1))
    return next(filter(None, map(shutil.which, names)), None)


def read_version(clangd: str) -> str:
    """Return the first line of `clangd --version`, or an empty string if clangd does not run."""
    try:
        result = subprocess.run(
            [clangd, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(result.stdout).partition("\n")[0]


def shard_format_of(version: str) -> ShardFormat | None:
    """None for an unknown release, a snapshot (N.0.0), or Apple's clangd with its own numbering."""
    match = re.search(r"clangd version (\d+)\.[1-9]", version)
    return _FORMAT_OF_RELEASE.get(int(match[1])) if match and "Apple" not in version else None


def _version_of_download(clangd: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", clangd.parents[2].name)]
