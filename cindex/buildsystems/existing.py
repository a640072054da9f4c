"""`--from FILE`: commands that something else has already written down."""

from pathlib import Path

from cindex.commands import Build
from cindex.compdb.read import read_database
from cindex.context import Context
from cindex.errors import CindexError
from cindex.workspace.outputs import Outputs


def read_existing(context: Context, path: Path) -> Build:
    """The commands of a compilation database or a make log, whichever `path` holds."""
    outputs = Outputs(context.workspace)
    stored = outputs.users_version(path)
    if outputs.is_ours(stored):
        raise CindexError(
            f"{path} is what cindex wrote, not what a build system did.",
            "Name the build's own database or log with --from, or forget --from with --reset.",
        )
    return Build(read_database(stored, context.report))
