"""Finds the full paths of cindex and clangd, because an editor's PATH is seldom the shell's."""

import sys
from pathlib import Path

from cindex.context import Context
from cindex.outputs.clangd.locate import find_clangd

# --background-index makes clangd read the index shards that cindex writes.
CLANGD_OPTIONS = ("--background-index", "--header-insertion=never")


def cindex_command() -> list[str]:
    """Without -P, `python -m` would import modules from the checkout."""
    script = Path(sys.executable).with_name("cindex")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "cindex"]


def clangd_path(context: Context) -> str | None:
    """The clangd for which cindex writes index shards."""
    chosen = context.settings.clangd
    return find_clangd(None if chosen == "none" else chosen)
