"""Stores and looks up the links between Python names, operators and kernels."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from cindex.model.links import Link, LinkRole, node_key
from cindex.model.symbols import CXX
from cindex.store.database import Store, VariantID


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


def links_in_file(store: Store, path: str) -> list[StoredLink]:
    return _select(
        store,
        """links.file = (SELECT id FROM linked_files WHERE path = ?1) OR variant IN (
               SELECT id FROM variants WHERE file = (SELECT id FROM files WHERE path = ?1))""",
        store.encode_path(path),
    )


def links_with_role(store: Store, role: LinkRole) -> list[StoredLink]:
    return _select(store, "role = ?", role)


def _select(store: Store, condition: str, value: object) -> list[StoredLink]:
    rows = store.execute(
        f"""SELECT coalesce(files.path, linked_files.path), line, col, source, role, target,
                   backend, data_type, coalesce(variant, 0), coalesce(language, '{CXX}')
            FROM links LEFT JOIN variants ON variants.id = variant
            LEFT JOIN files ON files.id = variants.file
            LEFT JOIN linked_files ON linked_files.id = links.file WHERE {condition}""",
        value,
    )
    return sorted(StoredLink(store.decode_path(path), *rest) for path, *rest in rows)
