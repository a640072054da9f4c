"""Runs the stages of a build in order. A stage is imported when reached, to keep start-up short."""

from dataclasses import dataclass

from cindex.buildsystems.include_directories import with_missing_directories
from cindex.buildsystems.selection import read_build
from cindex.compdb.flags.fallbacks import with_fallback
from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.io.write import write_database
from cindex.compdb.modules import with_module_flags
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.model.commands import CompileCommand
from cindex.store.status import IndexStatus


@dataclass(frozen=True)
class BuildResult:
    entries: int
    """The number of sources in the compilation database."""
    status: IndexStatus | None
    """None with --no-index."""
    generation: str = ""
    """A token that changes whenever the content of the index changes."""


def build(context: Context) -> BuildResult:
    """Read the build's commands and index them. The caller must hold the workspace's lock."""
    return index_entries(context, read_entries(context))


def read_entries(context: Context) -> list[CompileCommand]:
    """Return a clang command for each source. Sources that the build omits get inferred flags."""
    commands = read_build(context)
    entries = translate(context, commands)
    inferred = with_missing_directories(context, infer_entries(context, commands, entries))
    return with_module_flags(context, commands, entries + list(map(with_fallback, inferred)))


def index_entries(context: Context, entries: list[CompileCommand]) -> BuildResult:
    """Update cindex's index, compile_commands.json (with header entries) and clangd's index."""
    if context.settings.no_index:
        write_database(context, entries)
        return BuildResult(len(entries), None)
    from cindex.compdb.inference.headers import header_entries
    from cindex.indexer.update import update_index
    from cindex.outputs.clangd.update import update_shards
    from cindex.outputs.headers import update_header_contexts

    if not context.workspace.database.exists():  # The first indexing is slow and may be cut short.
        write_database(context, entries)
    indexed = update_index(context, entries)
    headers = header_entries(indexed.entries, update_header_contexts(context, indexed))
    write_database(context, indexed.entries + headers)
    update_shards(context, indexed.generation)
    return BuildResult(len(entries), indexed.status, indexed.generation)
