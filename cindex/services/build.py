"""Runs the stages of a build in order. A stage is imported when reached, to keep start-up short."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cindex.base.errors import CindexError
from cindex.buildsystems.graph_recording import record_build_graph
from cindex.buildsystems.include_directories import with_missing_directories
from cindex.buildsystems.selection import read_build
from cindex.compdb.flags.fallbacks import with_fallback
from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.io.write import write_database
from cindex.compdb.modules import with_module_flags
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.model.commands import CompileCommand
from cindex.services.configurations import (
    EntriesByConfiguration,
    built_configurations,
    editor_entries,
    forget_entries,
    open_configuration,
    refuse_shared_build_directory,
    save_entries,
    saved_entries,
)
from cindex.store.status import IndexStatus
from cindex.workspace.checkout import DEFAULT_CONFIGURATION


@dataclass(frozen=True)
class BuildInputs:
    fresh: EntriesByConfiguration = field(default_factory=dict)
    """What the build systems have just given. Only these commands are run."""
    saved: EntriesByConfiguration = field(default_factory=dict)
    """The commands of the other configurations, from their last builds."""
    failures: dict[str, CindexError] = field(default_factory=dict)
    """The configurations that could not be read. They keep their last results."""

    @property
    def error(self) -> CindexError | None:
        """The first failure, to be reported once the other configurations are indexed."""
        for name, failure in self.failures.items():
            return CindexError(
                f"The configuration {name} failed: {failure.cause}", failure.next_step
            )
        return None


@dataclass(frozen=True)
class BuildResult:
    entries: int
    """The number of sources in the compilation database."""
    status: IndexStatus | None
    """None with --no-index."""
    generation: str = ""
    """A token that changes whenever the content of the index changes."""


def check_cluster(context: Context) -> None:
    """Report an unusable cluster now, because configuring a large project takes minutes."""
    if context.settings.cluster and not context.settings.no_index:
        from cindex.indexer import cluster

        cluster.check_cluster(context)


def read_configurations(context: Context, names: Sequence[str]) -> BuildInputs:
    """Read the commands of these configurations. The caller must hold the workspace's lock."""
    workspace, inputs = context.workspace, BuildInputs()
    all_names = list(dict.fromkeys([*names, *built_configurations(workspace)]))
    refuse_shared_build_directory(context, all_names)
    for name in all_names:
        saved = saved_entries(workspace, name) if len(all_names) > 1 else None
        try:
            if name in names or saved is None:
                if len(all_names) > 1:
                    context.report.say(f"Configuration {name}:")
                with open_configuration(context, name) as own_context:
                    inputs.fresh[name] = read_entries(own_context)
        except CindexError as error:
            inputs.failures[name] = error
        if name not in inputs.fresh:
            inputs.saved[name] = saved or []
    if inputs.failures.keys() >= set(names):
        raise inputs.failures[names[0]]
    # A source that one configuration lists needs no guessed flags in another.
    every = (entry for entries in (inputs.fresh | inputs.saved).values() for entry in entries)
    listed = {entry.file for entry in every if not entry.inferred}
    for name, entries in inputs.fresh.items():
        inputs.fresh[name] = [
            each for each in entries if not (each.inferred and each.file in listed)
        ]
    return inputs


def read_entries(context: Context) -> list[CompileCommand]:
    """Return the clang commands of each source. Sources that the build omits get inferred flags."""
    commands = read_build(context)
    entries = translate(context, commands)
    record_build_graph(context, commands, entries)
    inferred = with_missing_directories(context, infer_entries(context, commands, entries))
    return with_module_flags(context, commands, entries + list(map(with_fallback, inferred)))


def index_entries(context: Context, inputs: BuildInputs) -> BuildResult:
    """Update cindex's index, compile_commands.json (with header entries) and clangd's index."""
    entries = _save_and_merge(context, inputs.fresh, inputs.saved)
    if context.settings.no_index:
        write_database(context, entries)
        return BuildResult(len(entries), None)
    from cindex.indexer.update import update_index

    if not context.workspace.database.exists():  # The first indexing is slow and may be cut short.
        write_database(context, entries)
    indexed = update_index(context, inputs.fresh)
    entries = _save_and_merge(context, indexed.entries, inputs.saved)
    write_outputs(context, entries, indexed.generation)
    return BuildResult(len(entries), indexed.status, indexed.generation)


def write_outputs(context: Context, entries: list[CompileCommand], generation: str) -> None:
    from cindex.compdb.inference.headers import header_entries
    from cindex.outputs.clangd.update import update_shards
    from cindex.outputs.headers import update_header_contexts

    headers = header_entries(entries, update_header_contexts(context, entries, generation))
    write_database(context, entries + headers)
    update_shards(context, generation)


def _save_and_merge(
    context: Context, fresh: EntriesByConfiguration, saved: EntriesByConfiguration
) -> list[CompileCommand]:
    every, preferred = fresh | saved, context.settings.editor_config
    if preferred and preferred not in every:
        context.report.warn(f"--editor-config {preferred} names no configuration, and is ignored")
    if every.keys() == {DEFAULT_CONFIGURATION}:
        forget_entries(context.workspace, DEFAULT_CONFIGURATION)
    else:
        for name, entries in fresh.items():
            save_entries(context.workspace, name, entries)
    return editor_entries(every, preferred)
