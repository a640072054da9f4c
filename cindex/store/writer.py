"""Putting parses into the store, and taking out what none needs any more."""

import json
import os
import time
from array import array
from collections.abc import Iterable, Sequence

from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.units import Command, Unit
from cindex.model.facts import FileVariant, ParseResult, VariantRows
from cindex.store.database import Store
from cindex.store.status import count_facts

_ROOT = "${root}"
_SHORTEST_PAUSE, _LONGEST_PAUSE = 3, 30  # Seconds between commits.
_PAUSE_PER_COST = 300
_OCCURRENCES_AT_ONCE = 32


class Writer:
    def __init__(self, store: Store, searches: SearchPaths) -> None:
        self._store, self._searches = store, searches
        self._files: dict[str, int] = {}
        self._views: dict[str, tuple[str, dict[str, int]]] = {}
        """For each path, the digest of its content and its views of that content."""
        self._symbols: set[object] = set()
        """The ids of some that are stored."""
        self._traced: set[tuple[int, int]] = set()
        self._next_commit = 0.0

    def commit_if_due(self) -> None:
        """Often enough for an interrupted build to resume. Each commit rewrites many pages."""
        if self._store.connection.in_transaction and time.monotonic() >= self._next_commit:
            self.commit()

    def commit(self) -> None:
        started = time.process_time()
        self._store.connection.commit()
        pause = _PAUSE_PER_COST * (time.process_time() - started)
        self._next_commit = time.monotonic() + min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def add_prefix(
        self,
        parsed: ParseResult,
        command: Command,
        parent: int | None,
        name: str,
        stamp: str | None,
    ) -> int:
        parse = self._add_parse(parsed, command, parent, is_exact=False)
        self._store.rows(
            "UPDATE parses SET is_prefix = 1, precompiled = ?, precompiled_stamp = ? WHERE id = ?",
            *(name, stamp, parse),
        )
        return parse

    def add_unit(
        self, unit: Unit, choice: int, parsed: ParseResult, parent: int | None, is_exact: bool
    ) -> None:
        self._searches.disk.real(unit.path)  # Notes the links on the way to it.
        parse = self._add_parse(parsed, unit.commands[choice], parent, is_exact)
        self._store.rows(
            """UPDATE units SET parse = ?, choice = ?, is_pending = 0
               WHERE path = ? AND is_device = ?""",
            *(parse, choice, self._store.stored(unit.path), unit.is_device),
        )

    def add_provisional(
        self, path: str, parsed: ParseResult, command: Command, parent: int | None
    ) -> None:
        """Facts that answer until a build has parsed the file, or its includers, properly."""
        parse = self._add_parse(parsed, command, parent, is_exact=False)
        self._store.rows("UPDATE parses SET is_stale = 1 WHERE id = ?", parse)
        self._store.rows(
            "UPDATE units SET parse = ?, is_pending = 1 WHERE path = ? AND NOT is_device",
            *(parse, self._store.stored(path)),
        )
        self.commit()

    def _add_parse(
        self, parsed: ParseResult, command: Command, parent: int | None, is_exact: bool
    ) -> int:
        store, insert = self._store, self._store.connection.executemany
        store.unsettle()
        views = [self._view_id(view) for view in parsed.views]
        command_id = self._id_of("commands", "words", command_text(store, command))
        roots = json.dumps([store.workspace.relative(root) for root in parsed.roots])
        parse = store.insert(
            """INSERT INTO parses (parent, command, roots, is_prefix, is_exact)
               VALUES (?, ?, ?, 0, ?)""",
            *(parent, command_id, roots, is_exact),
        )
        insert("INSERT INTO parse_views VALUES (?, ?)", [(parse, view) for view in views])
        insert(
            "INSERT INTO errors VALUES (?, ?, ?, ?, ?)",
            [
                (parse, store.stored(path), line, column, text.encode(errors="replace").decode())
                for path, line, column, text in parsed.errors
            ],
        )
        search = self._searches.of(command)
        for spelling in search.forced:
            search.find(spelling)  # Notes where it is absent.
        for view_id, view in zip(views, parsed.views, strict=True):
            if (command_id, view_id) not in self._traced:
                self._traced.add((command_id, view_id))
                for directive in view.directives:
                    search.passed_over(directive, view.path)
        save_lookups(store, self._searches)
        return parse

    def _view_id(self, view: FileVariant) -> int:
        content, views = self._views.get(view.path, ("", {}))
        if content != view.content_digest:
            views = self._views_of_content(self._file_id(view.path), view.content_digest)
            self._views[view.path] = view.content_digest, views
        if view.digest not in views:
            views[view.digest] = self._add_view(view)
        return views[view.digest]

    def _views_of_content(self, file: int, content: str) -> dict[str, int]:
        """Views of other content go now, so that no query sees two versions of a file."""
        if self._store.row("SELECT digest FROM files WHERE id = ?", file) != (content,):
            if drop_views_of(self._store, file):
                self._symbols.clear()
            self._store.rows(
                "UPDATE files SET digest = ?, stamp = NULL WHERE id = ?", content, file
            )
        return dict(self._store.rows("SELECT digest, id FROM views WHERE file = ?", file))

    def _add_view(self, view: FileVariant) -> int:
        insert = self._store.connection.executemany
        rows = VariantRows.unpack(view.packed)
        new = self._store.insert(
            "INSERT INTO views (file, digest, macro_lines) VALUES (?, ?, ?)",
            *(self._file_id(view.path), view.digest, json.dumps(view.macro_lines)),
        )
        self._add_occurrences(new, array("q", rows.occurrences).tolist())
        insert("INSERT INTO relations VALUES (?, ?, ?)", [(new, *row) for row in rows.relations])
        insert(
            "INSERT INTO details VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(new, *row) for row in rows.details],
        )
        insert(
            "INSERT INTO includes VALUES (?, ?, ?, ?)",
            [
                (new, line, os.fsencode(spelling), target and self._file_id(target))
                for line, spelling, target in view.directives
            ],
        )
        self._add_symbols(rows)
        return new

    def _add_symbols(self, rows: VariantRows) -> None:
        """In whatever order units are parsed, a definition has the last word on a symbol's kind,
        and a declaration on its scope: a view that only refers to it may be from before an edit."""
        insert, into = self._store.connection.executemany, "INTO symbols VALUES (?, ?, ?, ?, ?)"
        new = [row for row in rows.referred_symbols if row[0] not in self._symbols]
        insert(f"INSERT OR IGNORE {into}", new)
        self._symbols.update(
            row[0] for row in (*new, *rows.declared_symbols, *rows.defined_symbols)
        )
        insert(
            f"INSERT {into} ON CONFLICT (id) DO UPDATE SET scope = ?3 WHERE scope != ?3",
            rows.declared_symbols,
        )
        insert(
            f"""INSERT {into} ON CONFLICT (id) DO UPDATE SET scope = ?3, name = ?4, kind = ?5
                WHERE (scope, name, kind) != (?3, ?4, ?5)""",
            rows.defined_symbols,
        )

    def _add_occurrences(self, view: int, values: Sequence[int]) -> None:
        """Many rows a statement take half the time, unless it may fail midway: so `OR IGNORE`."""
        start = 0
        for count in (_OCCURRENCES_AT_ONCE, 1):
            rows, size = ", ".join(["(?1, ?, ?, ?, ?, ?)"] * count), 5 * count
            starts = range(start, len(values) - size + 1, size)
            self._store.connection.executemany(
                f"INSERT OR IGNORE INTO occurrences VALUES {rows}",
                [(view, *values[at : at + size]) for at in starts],
            )
            start += len(starts) * size

    def _file_id(self, path: str) -> int:
        if path not in self._files:
            self._files[path] = self._id_of("files", "path", self._store.stored(path))
        return self._files[path]

    def _id_of(self, table: str, column: str, value: object) -> int:
        found = self._store.row(f"SELECT id FROM {table} WHERE {column} = ?", value)
        add = f"INSERT INTO {table} ({column}) VALUES (?)"
        return int(found[0]) if found else self._store.insert(add, value)


def command_text(store: Store, command: Command) -> str:
    return json.dumps([word.replace(str(store.workspace.root), _ROOT) for word in command])


def command_of_text(store: Store, text: str) -> Command:
    return tuple(word.replace(_ROOT, str(store.workspace.root)) for word in json.loads(text))


def save_lookups(store: Store, searches: SearchPaths) -> None:
    store.connection.executemany(
        "INSERT OR IGNORE INTO lookups VALUES (?, ?)",
        [(store.stored(path), real and store.stored(real)) for path, real in searches.disk.lookups],
    )
    searches.disk.lookups.clear()


def mark_readers_stale(store: Store, file: int) -> None:
    store.rows(
        """UPDATE parses SET is_stale = 1 WHERE id IN
           (SELECT parse FROM views JOIN parse_views ON view = views.id WHERE file = ?)""",
        file,
    )


def drop_views_of(store: Store, file: int) -> bool:
    """Tell whether it had any."""
    mark_readers_stale(store, file)
    _drop_views(store, views := store.column("SELECT id FROM views WHERE file = ?", file))
    return bool(views)


def settle(store: Store) -> None:
    """Remove what no unit rests on, and count what is left."""
    store.rows(
        """DELETE FROM parses WHERE id NOT IN (
               WITH RECURSIVE used (id) AS (
                   SELECT parse FROM units WHERE parse IS NOT NULL
                   UNION SELECT parent FROM parses JOIN used USING (id) WHERE parent IS NOT NULL
               ) SELECT id FROM used)"""
    )
    unused = "SELECT id FROM views WHERE NOT EXISTS (SELECT 1 FROM parse_views WHERE view = id)"
    _drop_views(store, store.column(unused))
    store.rows("DELETE FROM commands WHERE id NOT IN (SELECT command FROM parses)")
    store.rows(
        """DELETE FROM files WHERE id NOT IN (SELECT file FROM views)
           AND NOT EXISTS (SELECT 1 FROM includes WHERE target = files.id)"""
    )
    symbols, references = count_facts(store)
    store.put("symbols", symbols)
    store.put("references", references)
    store.put("generation", os.urandom(8).hex())


def _drop_views(store: Store, views: Iterable[int]) -> None:
    symbols: set[tuple[int]] = set()
    for view in views:
        symbols.update(store.rows("SELECT symbol FROM occurrences WHERE view = ?", view))
        store.rows("DELETE FROM occurrences WHERE view = ?", view)
        store.rows("DELETE FROM views WHERE id = ?", view)
    store.connection.executemany(
        """DELETE FROM symbols WHERE id = ?
           AND NOT EXISTS (SELECT 1 FROM occurrences WHERE symbol = symbols.id)""",
        symbols,
    )
