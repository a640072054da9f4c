"""`--from FILE`: commands that something else has already written down."""

import re
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.compdb.io.quoting import without_colours
from cindex.compdb.io.read import read_database
from cindex.context import Context
from cindex.model.commands import BuildCommands
from cindex.workspace.outputs import PublishedFiles

MAX_LOG_BYTES = 2**30

_BYTES_SNIFFED = 4096
# A log may begin with a bracket too: `[1/20] g++ ...`, `[ 5%] Building ...`.
_STARTS_AS_JSON = re.compile(r'\s*(//|/\*|\{\s*["}]|\[\s*([{\]"\[]|//|/\*|$))')


def read_existing(context: Context, path: Path) -> BuildCommands:
    """The commands of a compilation database or a make log, whichever `path` holds."""
    outputs = PublishedFiles(context.workspace)
    stored = outputs.users_version(path)
    if outputs.is_ours(stored):
        raise CindexError(
            f"{path} is what cindex wrote, not what a build system did.",
            "Name the build's own database or log with --from, or forget --from with --reset.",
        )
    if stored.is_dir() and (stored / "compile_commands.json").exists():
        return read_existing(context, stored / "compile_commands.json")
    if not _is_log(stored):
        # A copy that we set aside means what it meant where it stood.
        is_copy = stored.is_relative_to(context.workspace.state) and stored != path
        return BuildCommands(
            read_database(stored, context.report, path.parent if is_copy else None)
        )
    from cindex.buildsystems.make import read_log  # Most builds never need it.

    if stored.stat().st_size > MAX_LOG_BYTES:
        raise CindexError(
            f"{path} is larger than the limit of {MAX_LOG_BYTES // 2**30} GB for a log.",
            "Save the commands alone, without the compiler's output: make -Bnkw > make.log",
        )
    return read_log(context, path, without_colours(decode_text(stored.read_bytes())))


def _is_log(path: Path) -> bool:
    """What is no readable file counts as a database, whose reader says what is wrong with it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = without_colours(decode_text(file.read(_BYTES_SNIFFED)))
    is_broken_json = path.suffix == ".json" and not re.search(r"make|\s-c\s", start)
    return not _STARTS_AS_JSON.match(start) and not is_broken_json
