"""Adds the result of a parse to the index.

A variant is what one parse found in one file. Parses that found the same share the stored variant.
"""

import json
import os
from array import array
from collections.abc import Sequence
from functools import cache

from cindex.model.facts import Command, FileVariant, ParseResult, VariantRows
from cindex.model.links import Link
from cindex.model.symbols import SymbolID
from cindex.store.database import FileID, ParseID, Store, VariantID
from cindex.store.links import add_links
from cindex.store.parses import encode_command, replace_content

_OCCURRENCES_PER_STATEMENT = 32
_OCCURRENCE_COLUMNS = 5  # Besides the variant.


class ParseWriter:
    """Caches row ids, so a writer must not be used after `collect_garbage`."""

    def __init__(self, store: Store, language: str, extractor_version: int) -> None:
        self._store, self._extractor = store, (language, extractor_version)
        self._file_id = cache(lambda path: self._row_id("files", "path", store.encode_path(path)))
        self._variants: dict[str, tuple[str, dict[str, VariantID]]] = {}
        """For each path: the digest of its content, and its variants' ids by their digests."""
        self._stored_symbols: set[SymbolID] = set()

    def add_parse(
        self, result: ParseResult, command: Command, parent: ParseID | None, is_exact: bool
    ) -> ParseID:
        store = self._store
        store.mark_changed()
        variant_ids = [self._variant_id(variant) for variant in result.variants]
        variant_ids += filter(None, map(self._implicit_variant_id, result.implicit_variants))
        parse = store.insert(
            """INSERT INTO parses (parent, command, roots, language, extractor_version, is_exact)
               VALUES (?, ?, ?, ?, ?, ?)""",
            parent,
            self._row_id("commands", "arguments", encode_command(store, command)),
            json.dumps([store.workspace.relative(root) for root in result.roots]),
            *self._extractor,
            is_exact,
        )
        rows = [(parse, variant) for variant in dict.fromkeys(variant_ids)]
        store.execute_many("INSERT INTO parse_variants VALUES (?, ?)", rows)
        for path, line, column, message in result.errors:
            store.execute(
                "INSERT INTO errors VALUES (NULL, ?, ?, ?, ?, ?)",
                *(parse, store.encode_path(path), line, column),
                message.encode(errors="replace").decode(),  # SQLite refuses surrogates.
            )
        return parse

    def _implicit_variant_id(self, variant: FileVariant) -> VariantID | None:
        """The variant belongs to the content that this parse, or its PCH, has stored."""
        query = "SELECT digest FROM files WHERE id = ?"
        content = self._store.fetch_value(query, self._file_id(variant.path))
        return self._variant_id(variant._replace(content_digest=content), True) if content else None

    def _variant_id(self, variant: FileVariant, is_implicit: bool = False) -> VariantID:
        content, ids = self._variants.get(variant.path, ("", {}))
        if content != variant.content_digest:
            ids = self._variants_of_content(self._file_id(variant.path), variant.content_digest)
            self._variants[variant.path] = variant.content_digest, ids
        if variant.facts_digest not in ids:
            ids[variant.facts_digest] = self._add_variant(variant, is_implicit)
        return ids[variant.facts_digest]

    def _variants_of_content(self, file: FileID, content_digest: str) -> dict[str, VariantID]:
        """A file's variant ids by digest. If its content has changed, deletes the old variants."""
        store = self._store
        stored_digest = store.fetch_value("SELECT digest FROM files WHERE id = ?", file)
        if stored_digest != content_digest and replace_content(store, file, content_digest):
            self._stored_symbols.clear()  # Symbols may have been deleted with the variants.
        return dict(store.execute("SELECT digest, id FROM variants WHERE file = ?", file))

    def _add_variant(self, variant: FileVariant, is_implicit: bool) -> VariantID:
        rows = VariantRows.unpack(variant.packed_rows)
        id = self._store.insert(
            "INSERT INTO variants (file, digest, macro_lines, is_implicit) VALUES (?, ?, ?, ?)",
            *(self._file_id(variant.path), variant.facts_digest, json.dumps(variant.macro_lines)),
            is_implicit,
        )
        includes = [
            (line, os.fsencode(spelling), self._file_id(target) if target else None)
            for line, spelling, target in variant.includes
        ]
        for table, table_rows in (
            ("relations (variant, source, kind, target)", rows.relations),
            ("details", rows.details),
            ("source_ranges", rows.source_ranges),
            ("name_references", rows.name_references),
            ("locals", [(rows.locals,)] if rows.locals else []),
            ("includes", includes),
        ):
            if table_rows:
                statement = f"INSERT INTO {table} VALUES (?{', ?' * len(table_rows[0])})"
                self._store.execute_many(statement, [(id, *row) for row in table_rows])
        add_links(self._store, map(Link._make, rows.links), variant=id)
        self._add_occurrences(id, array("q", rows.occurrences).tolist())
        self._add_symbols(rows)
        return id

    def _add_symbols(self, rows: VariantRows) -> None:
        """A definition overwrites a symbol's kind, name and scope, and a declaration its scope.

        A reference overwrites nothing, because its unit may have been parsed before an edit.
        """
        insert, into = self._store.execute_many, "INTO symbols VALUES (?, ?, ?, ?, ?, ?, ?)"
        new = [row for row in rows.referenced_symbols if row[0] not in self._stored_symbols]
        insert(f"INSERT OR IGNORE {into}", new)
        insert(
            f"INSERT {into} ON CONFLICT (id) DO UPDATE SET scope = ?3 WHERE scope != ?3",
            rows.declared_symbols,
        )
        insert(
            f"""INSERT {into} ON CONFLICT (id) DO UPDATE SET scope = ?3, name = ?4, kind = ?5
                WHERE (scope, name, kind) != (?3, ?4, ?5)""",
            rows.defined_symbols,
        )
        stored = (*new, *rows.declared_symbols, *rows.defined_symbols)
        self._stored_symbols.update(row[0] for row in stored)

    def _add_occurrences(self, variant: VariantID, values: Sequence[int]) -> None:
        """Inserts the rows that are flattened in `values`: full batches, then the rest one by one.

        Batches halve the time, but only if the statement cannot fail midway, hence `OR IGNORE`.
        """
        done = 0
        for count in (_OCCURRENCES_PER_STATEMENT, 1):
            rows, size = ", ".join(["(?1, ?, ?, ?, ?, ?)"] * count), _OCCURRENCE_COLUMNS * count
            starts = range(done, len(values) - size + 1, size)
            self._store.execute_many(
                f"INSERT OR IGNORE INTO occurrences VALUES {rows}",
                [(variant, *values[start : start + size]) for start in starts],
            )
            done += len(starts) * size

    def _row_id(self, table: str, column: str, value: object) -> int:
        """The id of the row with this value. Inserts the row if it is absent."""
        found: int = self._store.fetch_value(f"SELECT id FROM {table} WHERE {column} = ?", value)
        return found or self._store.insert(f"INSERT INTO {table} ({column}) VALUES (?)", value)
