"""`--from FILE`: reads the commands from an existing compilation database or make log."""

import os
import re
from functools import partial
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text, file_stamp
from cindex.buildsystems.cmake.object_paths import graph_from_object_paths
from cindex.buildsystems.protocol import BuildSystem
from cindex.compdb.io.quoting import strip_colour_codes
from cindex.compdb.io.read import read_database
from cindex.compdb.translate import create_path_map
from cindex.context import Context
from cindex.model.commands import BuildCommands, BuildGraphReader, RawCommand
from cindex.workspace.published_files import PublishedFiles

_MAX_LOG_BYTES = 2**30
_BYTES_TO_DETECT_FORMAT = 4096
# A log may begin with a bracket too: `[1/20] g++ ...`, `[ 5%] Building ...`.
_STARTS_AS_JSON = re.compile(r'\s*(//|/\*|\{\s*["}]|\[\s*([{\]"\[]|//|/\*|$))')


class FromFile(BuildSystem):
    name = "from"

    def read_commands(self, context: Context) -> BuildCommands:
        assert context.settings.from_file
        return _read_file(context, Path(context.settings.from_file))


def _read_file(context: Context, path: Path) -> BuildCommands:
    published = PublishedFiles(context.workspace)
    # If cindex has replaced the user's file with its own database, read the backup of that file.
    original = published.original_path(path)
    if published.is_published(original):
        raise CindexError(
            f"{path} is what cindex wrote, not the output of a build system.",
            "Name the build's own database or log with --from, or forget --from with --reset.",
        )
    if original.is_dir() and (original / "compile_commands.json").exists():
        return _read_file(context, original / "compile_commands.json")
    if _is_log(original):
        return BuildCommands(_read_log(context, path, original))
    # Relative paths in a backup still start from the directory that the file was in.
    is_backup = original.is_relative_to(context.workspace.state) and original != path
    base_directory = path.parent if is_backup else None
    inputs = f"{original} {file_stamp(original)}"
    commands = read_database(original, context.report, base_directory)
    graph_reader = BuildGraphReader(inputs, partial(graph_from_object_paths, commands))
    return BuildCommands(commands, graph_reader=graph_reader)


def _is_log(path: Path) -> bool:
    """Whether the file is a make log rather than a compilation database, judging by its start."""
    if not path.is_file():
        return False  # `read_database` will explain what is wrong.
    with path.open("rb") as file:
        start = strip_colour_codes(decode_text(file.read(_BYTES_TO_DETECT_FORMAT)))
    has_commands = bool(re.search(r"make|\s-c\s", start))
    return not _STARTS_AS_JSON.match(start) and (path.suffix != ".json" or has_commands)


def _read_log(context: Context, path: Path, original: Path) -> list[RawCommand]:
    """Parse `original` without running its commands. `path` is the name that the user gave."""
    from cindex.buildsystems.make.log import MakeLogParser  # Most builds never need it.

    if original.stat().st_size > _MAX_LOG_BYTES:
        raise CindexError(
            f"{path} is larger than the limit of {_MAX_LOG_BYTES // 2**30} GB for a log.",
            "Save the commands alone, without the compiler's output: make -Bnkw > make.log",
        )
    real_path = os.path.realpath(path)
    # make probably ran in the log's directory, unless the log was saved outside the checkout.
    start_directories = [os.path.dirname(real_path), str(context.workspace.root)]
    if not context.workspace.contains(real_path):
        start_directories.reverse()
    to_local = create_path_map(context, BuildCommands([])).to_local
    parser = MakeLogParser(
        path, context.report, start_directories, lambda file: os.path.exists(to_local(file))
    )
    commands = parser.parse(strip_colour_codes(decode_text(original.read_bytes())))
    if not commands:
        raise CindexError(
            f"{path} is not a compilation database, and holds no command that compiles a source.",
            "Save a log that shows every command in full: make -Bnkw > make.log",
        )
    return commands
