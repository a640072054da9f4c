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
    has_include_kind: bool = False
    """clangd 22 inserted an include kind after the symbol kind `macro`, without a new `version`."""

    @property
    def uses_xxh64(self) -> bool:
        """Whether paths and contents are hashed with XXH64, which format 19 replaced with XXH3."""
        return self.version < 19


_FORMAT_OF_RELEASE = {
    14: ShardFormat(17),
    15: ShardFormat(17),
    16: ShardFormat(18),
    17: ShardFormat(18),
    18: ShardFormat(19),
    19: ShardFormat(19),
    20: ShardFormat(20),
    21: ShardFormat(20),
    22: ShardFormat(20, has_include_kind=True),
    23: ShardFormat(20, has_include_kind=True),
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
    """None for an unknown release, a snapshot, or Apple's clangd with its own numbering."""
    release = release_of(version)
    return _FORMAT_OF_RELEASE.get(release) if release else None


def release_of(version: str) -> int | None:
    match = re.search(r"clangd version (\d+)\.(\d+)\.\d+(git)?", version)
    if not match or match[3] or "Apple" in version:
        return None
    # From release 18 on, the first version is N.1.0, and N.0.0 is a development snapshot.
    return int(match[1]) if int(match[2]) or int(match[1]) < 18 else None


def _version_of_download(clangd: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", clangd.parents[2].name)]
