"""Bringing clangd's shards up to date with the index."""

from collections import defaultdict
from pathlib import Path

from cindex.base.files import digest, file_stamp, write_if_changed
from cindex.context import Context
from cindex.outputs.clangd.encoding import Encoded, encode_shards
from cindex.outputs.clangd.locate import (
    KNOWN_RELEASES,
    Dialect,
    dialect_of,
    find_clangd,
    version_of,
)
from cindex.outputs.clangd.manifest import Ledger, remove_shards, shard_directory, sound_shards
from cindex.outputs.clangd.plan import Layout
from cindex.outputs.clangd.shard import shard_name
from cindex.store.database import Store
from cindex.store.file_facts import files_defining_what_is_declared_in
from cindex.store.files import all_files, all_variants


def update_shards(context: Context, generation: str) -> bool:
    """Tell whether any shard changed."""
    workspace, report = context.workspace, context.report
    directory, ledger = shard_directory(workspace), Ledger.read(workspace)
    if context.settings.clangd == "none":
        remove_shards(workspace)
        return False
    if not (clangd := find_clangd(context.settings.clangd)):
        report.warn("no clangd was found. Install it and build again, and it will open warm.")
        return False
    if ledger.clangd != (identity := f"{clangd} {file_stamp(clangd)} {workspace.root}"):
        ledger.clangd, ledger.clangd_version, ledger.generation = identity, version_of(clangd), ""
    if not (dialect := dialect_of(ledger.clangd_version)):
        remove_shards(workspace)
        report.warn(
            f"{clangd} ({ledger.clangd_version or 'no version'}) will index by itself: cindex"
            f" writes its index for releases {KNOWN_RELEASES}. --clangd names another."
        )
        return False
    if directory.resolve() != directory:
        report.warn(f"{directory} is reached through a link, so clangd will index by itself")
        return False
    present = sound_shards(workspace)
    if ledger.generation == generation and present >= ledger.shards.keys():
        return False
    for unfinished in directory.glob(".*.tmp"):
        unfinished.unlink()
    write_if_changed(directory / ".gitignore", b"*\n")
    with Store.reading(workspace) as store:
        changed = _Update(context, store, ledger, dialect).run(directory, present)
    ledger.generation = generation
    ledger.write(workspace)
    return changed


class _Update:
    def __init__(self, context: Context, store: Store, ledger: Ledger, dialect: Dialect) -> None:
        self._context, self._store = context, store
        self._ledger, self._dialect = ledger, dialect
        self._layout = Layout(store, shard_directory(store.workspace))

    def run(self, directory: Path, present: set[str]) -> bool:
        ledger, layout = self._ledger, self._layout
        for carrier in layout.carriers:
            write_if_changed(Path(carrier), b"")
        files = self._digests_of_files()
        edited = {path for path, _ in files.items() ^ ledger.files.items()}
        affected = edited | self._definers_of_what_is_in(edited)
        names = {path: shard_name(path) for path in layout.shards}
        recipes = {names[path]: self._recipe(path) for path in layout.shards}
        outdated = [
            path
            for path, name in names.items()
            if name not in present
            or recipes[name] != ledger.shards.get(name)
            or not affected.isdisjoint(layout.paths[file] for file in layout.shards[path].files)
            or not edited.isdisjoint(ledger.borrowed.get(name, ()))
        ]
        gone = ledger.shards.keys() - recipes.keys()
        for name in gone:
            (directory / name).unlink(missing_ok=True)
            ledger.borrowed.pop(name, None)
        # Noted first, so that the shards of a killed run are known as ours, and as unfinished.
        ledger.shards = recipes | {names[path]: "" for path in outdated}
        ledger.generation, ledger.files = "", files
        ledger.write(self._store.workspace)
        changed = self._write(directory, outdated)
        ledger.shards = recipes
        return changed or bool(gone)

    def _write(self, directory: Path, paths: list[str]) -> bool:
        changes = []

        def write(shard: Encoded) -> None:
            name = shard_name(shard.path)
            self._ledger.borrowed[name] = sorted(self._layout.paths[f] for f in shard.borrowed)
            changes.append(write_if_changed(directory / name, shard.content))
            advance()

        report = self._context.report
        with report.progress("Writing clangd's index", len(paths), "files") as advance:
            encode_shards(self._context, self._layout, self._dialect, paths, write)
        return any(changes)

    def _recipe(self, path: str) -> str:
        planned = self._layout.shards[path]
        paths = [self._layout.paths[file] for file in planned.files]
        parts = self._dialect, planned.digest, planned.flags, sorted(planned.includes), paths
        return digest(ascii(parts).encode())

    def _digests_of_files(self) -> dict[str, str]:
        views: dict[str, list[str]] = defaultdict(list)
        contents = {file.id: file.digest or "" for file in all_files(self._store)}
        for _, file, facts in all_variants(self._store):
            views[self._layout.paths[file]] += contents[file], facts
        return {path: digest("".join(each).encode()) for path, each in views.items()}

    def _definers_of_what_is_in(self, edited: set[str]) -> set[str]:
        """Their shards may now have to point to a declaration in an edited file."""
        if not self._ledger.files:
            return set()
        paths = self._layout.paths
        files = (file for file, path in paths.items() if path in edited)
        return {
            paths[definer]
            for file in files
            for definer in files_defining_what_is_declared_in(self._store, file)
        }
