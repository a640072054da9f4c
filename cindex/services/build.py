"""The stages of a build, in order. Most are imported when reached, to keep a short build short."""

from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.bazel.markers import is_bazel_checkout
from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.io.write import write_database
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.deps import Supply
from cindex.model.commands import Build, Entry
from cindex.store.status import Status


@dataclass(frozen=True)
class Outcome:
    entries: int
    """How many sources were written to the database."""
    status: Status | None
    """The index's, or None with --no-index."""
    generation: str = ""
    """Changes whenever the index's facts do."""


def build(context: Context) -> Outcome:
    """The caller holds the workspace's lock."""
    return index_entries(context, read_entries(context))


def read_entries(context: Context) -> list[Entry]:
    """Dependencies, configure, generated files and translation."""
    commands = read_build(context)
    entries = translate(context, commands)
    return entries + infer_entries(context, commands, entries)


def index_entries(context: Context, entries: list[Entry]) -> Outcome:
    """The index, the database with what the index showed of headers, and clangd's shards."""
    if context.settings.no_index:
        write_database(context, entries)
        return Outcome(len(entries), None)
    from cindex.compdb.inference.headers import header_entries
    from cindex.indexer.update import update_index
    from cindex.outputs.clangd.update import update_shards
    from cindex.outputs.headers import header_uses

    if not context.workspace.database.exists():  # A first index is long, and may be interrupted.
        write_database(context, entries)
    indexed = update_index(context, entries)
    headers = header_entries(indexed.entries, header_uses(context, indexed))
    write_database(context, indexed.entries + headers)
    update_shards(context, indexed.generation)
    return Outcome(len(entries), indexed.status, indexed.generation)


def gather_dependencies(context: Context, look_only: bool) -> Supply:
    """The first stages alone. Only a configure shows all that a CMake project depends on."""
    if not (context.workspace.root / "CMakeLists.txt").is_file():
        supply = Supply(context, {}, look_only=look_only)
        supply.fetch()
        return supply
    from cindex.buildsystems.cmake.project import CMakeProject

    project = CMakeProject(context, look_only)
    project.supply.fetch()
    try:
        project.check_requirements()
        project.configure()
    except CindexError as error:
        context.report.warn(f"There may be more dependencies than were found. {error}")
    return project.supply


def read_build(context: Context) -> Build:
    if context.settings.from_file:
        from cindex.buildsystems.existing import read_existing

        return read_existing(context, Path(context.settings.from_file))
    if is_bazel_checkout(context):
        from cindex.buildsystems.bazel.project import read_bazel

        return read_bazel(context)
    if (context.workspace.root / "CMakeLists.txt").is_file():
        return _read_cmake(context)
    return _read_without_cmake(context)


def _read_cmake(context: Context) -> Build:
    from cindex.buildsystems.cmake.project import CMakeProject

    project = CMakeProject(context)
    project.supply.fetch()
    try:
        project.configure()
        project.generate()
    except CindexError:
        project.supply.report_missing()  # The likeliest cause.
        raise
    project.supply.report_missing()
    return project.build()


def _read_without_cmake(context: Context) -> Build:
    from cindex.buildsystems.loose import read_loose
    from cindex.buildsystems.make import has_makefile, read_make

    root = context.workspace.root
    if has_makefile(root):
        gather_dependencies(context, look_only=False).report_missing()
        return read_make(context)
    if loose := read_loose(context):
        return loose
    raise CindexError(
        f"{root} has no CMakeLists.txt, no Makefile, and no C, C++ or CUDA sources.",
        "Name the root of the checkout, or give a database or a make log with --from FILE.",
    )
