"""Stores and looks up the links between Python names, operators and kernels."""

import json
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cindex.model.links import Link, LinkRole, node_key
from cindex.model.symbols import CXX, SymbolID
from cindex.store.database import Store, VariantID

_IN_FILE = """(links.file = (SELECT id FROM linked_files WHERE path = ?1) OR variant IN (
    SELECT id FROM variants WHERE file = (SELECT id FROM files WHERE path = ?1)))"""


class StoredLink(NamedTuple):
    path: str
    line: int
    column: int
    source: str
    role: LinkRole
    target: str
    backend: str
    data_type: str
    variant: VariantID
    """0 unless clang parsed the link."""
    language: str
    module: str = ""
    """Once a query has filled in the scope, the outermost one, as in `@123`."""

    @property
    def is_from_text(self) -> bool:
        return self.language == CXX and not self.variant


def add_links(
    store: Store, links: Iterable[Link], variant: VariantID | None = None, file: int | None = None
) -> None:
    rows = [(variant, file, *each, node_key(each.source), node_key(each.target)) for each in links]
    if rows:
        store.execute_many(f"INSERT INTO links VALUES (?{', ?' * 10})", rows)


def has_link_to_any(store: Store, nodes: Iterable[str]) -> bool:
    query = "SELECT 1 FROM links WHERE target_key IN (SELECT value FROM json_each(?))"
    return bool(store.fetch_value(query, json.dumps(list(map(node_key, nodes)))))


def links_with_source_key(store: Store, key: str) -> list[StoredLink]:
    return _select(store, "source_key = ?", key)


def links_with_target_key(store: Store, key: str) -> list[StoredLink]:
    return _select(store, "target_key = ?", key)


def links_on_line(store: Store, path: str, line: int) -> list[StoredLink]:
    """Includes the links to lambdas that start above the line."""
    condition = f"{_IN_FILE} AND (line = ?2 OR (line < ?2 AND target GLOB 'lambda:*'))"
    return _select(store, condition, store.encode_path(path), line)


def links_between_lines(store: Store, path: str, first: float, last: float) -> list[StoredLink]:
    return _select(
        store, f"{_IN_FILE} AND line BETWEEN ?2 AND ?3", store.encode_path(path), first, last
    )


def function_targets(store: Store) -> list[str]:
    """The nodes of C++ functions that links lead to."""
    query = """SELECT DISTINCT target FROM links
               WHERE target GLOB 'symbol:*' OR target GLOB 'function:*'"""
    return store.fetch_column(query)


def bound_classes(store: Store) -> list[tuple[str, int, SymbolID]]:
    """The path and the line of each link to a class, with each class that is named there."""
    rows = store.execute(
        """SELECT DISTINCT path, links.line, symbol FROM links
           CROSS JOIN occurrences AS named ON named.variant = links.variant
               AND named.line BETWEEN links.line AND links.line + 1
           CROSS JOIN symbols ON symbols.id = symbol
           CROSS JOIN variants ON variants.id = links.variant
           CROSS JOIN files ON files.id = variants.file
           WHERE links.role = 'class' AND kind IN ('class', 'struct')"""
    )
    return [(store.decode_path(path), line, symbol) for path, line, symbol in rows]


def has_link_from_function(store: Store) -> bool:
    return bool(store.fetch_value("SELECT 1 FROM links WHERE source GLOB 'function:*'"))


def last_line_with_operator(store: Store, path: str, at_most: int) -> int:
    """The last line on which a link starts at an operator, or 0."""
    query = f"""SELECT max(line) FROM links
                WHERE {_IN_FILE} AND line <= ?2 AND source GLOB 'operator:*'"""
    return store.fetch_value(query, store.encode_path(path), at_most) or 0


def links_with_role(store: Store, role: LinkRole) -> list[StoredLink]:
    return _select(store, "role = ?", role)


def _select(store: Store, condition: str, *values: object) -> list[StoredLink]:
    rows = store.execute(
        f"""SELECT coalesce(files.path, linked_files.path), line, col, source, role, target,
                   backend, data_type, coalesce(variant, 0), coalesce(language, '{CXX}')
            FROM links LEFT JOIN variants ON variants.id = variant
            LEFT JOIN files ON files.id = variants.file
            LEFT JOIN linked_files ON linked_files.id = links.file WHERE {condition}""",
        *values,
    )
    decode_path = cache(store.decode_path)
    return sorted(StoredLink(decode_path(path), *rest) for path, *rest in rows)
