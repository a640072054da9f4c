"""The stages of a build, in order. Most are imported when reached, to keep a short build short."""

from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.bazel.markers import is_bazel_checkout
from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.io.write import write_database
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.store.status import IndexStatus


@dataclass(frozen=True)
class BuildResult:
    entries: int
    """How many sources were written to the database."""
    status: IndexStatus | None
    """The index's, or None with --no-index."""
    generation: str = ""
    """Changes whenever the index's facts do."""


def build(context: Context) -> BuildResult:
    """The caller holds the workspace's lock."""
    return index_entries(context, read_entries(context))


def read_entries(context: Context) -> list[CompileCommand]:
    """Dependencies, configure, generated files and translation."""
    commands = read_build(context)
    entries = translate(context, commands)
    return entries + infer_entries(context, commands, entries)


def index_entries(context: Context, entries: list[CompileCommand]) -> BuildResult:
    """The index, the database with what the index showed of headers, and clangd's shards."""
    if context.settings.no_index:
        write_database(context, entries)
        return BuildResult(len(entries), None)
    from cindex.compdb.inference.headers import header_entries
    from cindex.indexer.update import update_index
    from cindex.outputs.clangd.update import update_shards
    from cindex.outputs.headers import header_contexts

    if not context.workspace.database.exists():  # A first index is long, and may be interrupted.
        write_database(context, entries)
    indexed = update_index(context, entries)
    headers = header_entries(indexed.entries, header_contexts(context, indexed))
    write_database(context, indexed.entries + headers)
    update_shards(context, indexed.generation)
    return BuildResult(len(entries), indexed.status, indexed.generation)


def gather_dependencies(context: Context, look_only: bool) -> DependencyManager:
    """The first stages alone. Only a configure shows all that a CMake project depends on."""
    if not (context.workspace.root / "CMakeLists.txt").is_file():
        dependency_manager = DependencyManager(context, {}, look_only=look_only)
        dependency_manager.fetch()
        return dependency_manager
    from cindex.buildsystems.cmake.project import CMakeProject

    project = CMakeProject(context, look_only)
    project.dependency_manager.fetch()
    try:
        project.check_requirements()
        project.configure()
    except CindexError as error:
        context.report.warn(f"There may be more dependencies than were found. {error}")
    return project.dependency_manager


def read_build(context: Context) -> BuildCommands:
    if context.settings.from_file:
        from cindex.buildsystems.existing import read_existing

        return read_existing(context, Path(context.settings.from_file))
    if is_bazel_checkout(context):
        from cindex.buildsystems.bazel.project import read_bazel

        return read_bazel(context)
    if (context.workspace.root / "CMakeLists.txt").is_file():
        return _read_cmake(context)
    return _read_without_cmake(context)


def _read_cmake(context: Context) -> BuildCommands:
    from cindex.buildsystems.cmake.project import CMakeProject

    project = CMakeProject(context)
    project.dependency_manager.fetch()
    try:
        project.configure()
        project.generate()
    except CindexError:
        project.dependency_manager.report_missing()  # The likeliest cause.
        raise
    project.dependency_manager.report_missing()
    return project.build()


def _read_without_cmake(context: Context) -> BuildCommands:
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
