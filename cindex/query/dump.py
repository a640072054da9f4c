"""Every occurrence, in an order that does not depend on how the index was built."""

from collections.abc import Iterator

from cindex.model.roles import CALL, DECLARATION, DEFINITION
from cindex.store.database import Store


def occurrences(store: Store) -> Iterator[dict[str, object]]:
    for file, stored in store.rows("SELECT id, path FROM files ORDER BY path").fetchall():
        path = store.absolute(stored)
        for line, column, usr, role, name, kind, is_call in store.rows(
            f"""SELECT line, col, usr,
                       CASE WHEN role & {DEFINITION} THEN 'definition'
                            WHEN role & {DECLARATION} THEN 'declaration' ELSE 'reference' END,
                       scope || name, kind, max(role & {CALL})
                FROM views CROSS JOIN occurrences ON view = views.id
                CROSS JOIN symbols ON symbols.id = symbol
                WHERE file = ? GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4""",
            file,
        ):
            yield {
                "usr": usr,
                "name": name,
                "kind": kind,
                "role": role,
                "call": bool(is_call),
                "file": path,
                "line": line,
                "column": column,
            }
