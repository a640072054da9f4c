"""The build configurations of a checkout: which exist, and what each one's last build read.

Each configuration has its own remembered flags and build directory. They share one index, and one
compile_commands.json, in which a source that several build has the command of only one of them.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.last_choice import read_choice
from cindex.context import Context
from cindex.hosts.selection import host_for
from cindex.model.commands import CompileCommand
from cindex.store.database import Store
from cindex.store.units import all_configurations
from cindex.workspace.checkout import DEFAULT_CONFIGURATION, Workspace
from cindex.workspace.settings import SETTING_SPECS, Settings
from cindex.workspace.settings_sources import SettingsSources

_ENTRIES_FILE = "entries"

EntriesByConfiguration = dict[str, list[CompileCommand]]


class _SavedEntries(msgspec.Struct):
    commands: list[tuple[str, str, tuple[str, ...], bool]]
    """The distinct values of `directory`, `driver`, `flags` and `inferred`."""
    files: list[tuple[str, int]]
    """Each source, with the position of its command."""


def built_configurations(workspace: Workspace) -> list[str]:
    """The configurations that have been built in this checkout, the default one first."""
    saved = workspace.configurations_directory.glob(f"*/{_ENTRIES_FILE}")
    named = sorted(path.parent.name for path in saved)
    default = workspace.with_configuration(DEFAULT_CONFIGURATION)
    has_default = read_choice(default) or DEFAULT_CONFIGURATION in indexed_configurations(workspace)
    return [DEFAULT_CONFIGURATION, *named] if has_default else named


def indexed_configurations(workspace: Workspace) -> list[str]:
    """An import can bring configurations that have never been built here."""
    with suppress(CindexError), Store.reading(workspace) as store:
        return all_configurations(store)
    return []


def remembered_settings(context: Context, name: str) -> Settings:
    return SettingsSources(context.workspace.with_configuration(name), {}, context.report).settings


def refuse_shared_build_directory(context: Context, names: Iterable[str]) -> None:
    """Two configurations in one build directory would configure it again at every build."""
    own = context.settings.build_dir
    for name in set(names) - {context.workspace.configuration} if own else ():
        if remembered_settings(context, name).build_dir == own:
            raise CindexError(
                f"{own} is the build directory of the configuration {name}.",
                "Name another directory with -B.",
            )


@contextmanager
def open_configuration(context: Context, name: str) -> Iterator[Context]:
    """A context with a configuration's remembered flags. It shares the workers of `context`."""
    if name == context.workspace.configuration:
        yield context
        return
    workspace = context.workspace.with_configuration(name)
    settings = remembered_settings(context, name)
    unremembered = (name for name, spec in SETTING_SPECS.items() if not spec.remembered)
    settings = replace(settings, **{name: getattr(context.settings, name) for name in unremembered})
    host = host_for(workspace, settings, context.report)
    try:
        yield replace(context, workspace=workspace, settings=settings, host=host)
    finally:
        host.stop()


def save_entries(workspace: Workspace, name: str, entries: list[CompileCommand]) -> None:
    """Keeps a configuration's commands, for the builds that refresh only other configurations."""
    positions: dict[tuple[str, str, tuple[str, ...], bool], int] = {}
    files = []
    for entry in entries:
        command = entry.directory, entry.driver, entry.flags, entry.inferred
        files.append((entry.file, positions.setdefault(command, len(positions))))
    path = _entries_file(workspace, name)
    write_cache_file(path, (str(workspace.root), _SavedEntries(list(positions), files)))


def forget_entries(workspace: Workspace, name: str) -> None:
    _entries_file(workspace, name).unlink(missing_ok=True)


def saved_entries(workspace: Workspace, name: str) -> list[CompileCommand] | None:
    """Only for compile_commands.json: the file may have come with the checkout, so never run these.

    None if nothing was saved by this release of cindex, at this path of the checkout.
    """
    path = _entries_file(workspace, name)
    root, saved = read_cache_file(path, tuple[str, _SavedEntries]) or ("", None)
    if not saved or root != str(workspace.root):
        return None
    entries = []
    for file, position in saved.files:
        directory, driver, flags, inferred = saved.commands[position]
        entries.append(CompileCommand(directory, file, driver, flags, inferred))
    return entries


def editor_entries(
    entries: Mapping[str, list[CompileCommand]], editor_configuration: str | None
) -> list[CompileCommand]:
    """One entry for each source. A listed command wins over an inferred one; then the editor's
    configuration wins, then the default one, and then the first by name."""
    names = sorted(
        entries, key=lambda n: (n != editor_configuration, n != DEFAULT_CONFIGURATION, n)
    )
    by_file: dict[str, CompileCommand] = {}
    for entry in sorted((e for name in names for e in entries[name]), key=lambda e: e.inferred):
        by_file.setdefault(entry.file, entry)
    return list(by_file.values())


def _entries_file(workspace: Workspace, name: str) -> Path:
    return workspace.with_configuration(name).configuration_state / _ENTRIES_FILE
