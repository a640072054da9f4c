"""How an editor, whose PATH is seldom the terminal's, starts cindex and clangd."""

import sys
from pathlib import Path

from cindex.context import Context
from cindex.outputs.clangd.locate import find_clangd

# The first makes clangd read the shards that cindex writes.
CLANGD_OPTIONS = ("--background-index", "--header-insertion=never")


def cindex_command() -> list[str]:
    """The script if there is one, as `-m` would let the checkout's files pass for modules."""
    script = Path(sys.executable).with_name("cindex")
    return [str(script)] if script.is_file() else [sys.executable, "-m", "cindex"]


def clangd_path(context: Context) -> str | None:
    """The one that the shards are written for."""
    chosen = context.settings.clangd
    return find_clangd(None if chosen == "none" else chosen)
