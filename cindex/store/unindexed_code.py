"""Stores, for each source and header of the checkout, the names in code that the index lacks."""

from typing import Literal

from cindex.store.database import FileID, Store

UnindexedReason = Literal["errors", "file", "branch"]
"""The file has errors; no unit reads the file; or no unit takes some of its `#if` branches."""


def unindexed_states(store: Store) -> dict[str, str]:
    """The `state` of each file that has a row."""
    rows = store.execute("SELECT path, state FROM unindexed_code")
    return {store.decode_path(path): state for path, state in rows}


def set_unindexed_names(
    store: Store, path: str, state: str, reason: UnindexedReason, names: str
) -> None:
    """`names` are joined by spaces."""
    store.execute(
        "INSERT OR REPLACE INTO unindexed_code VALUES (?, ?, ?, ?)",
        *(store.encode_path(path), state, reason, f" {names} "),
    )


def remove_unindexed_names(store: Store, path: str) -> None:
    store.execute("DELETE FROM unindexed_code WHERE path = ?", store.encode_path(path))


def files_with_unindexed_name(store: Store, name: str) -> list[tuple[str, UnindexedReason]]:
    # GLOB skips ahead to the name's first letter, which is faster than `instr` from each space.
    query = "SELECT path, reason FROM unindexed_code WHERE names GLOB ? AND instr(names, ?)"
    rows = sorted(store.execute(query, f"*{name[:100]}*", f" {name} "))
    return [(store.decode_path(path), reason) for path, reason in rows]


def files_with_unindexed_prefix(store: Store, prefix: str) -> list[str]:
    """The files whose unindexed code has a name that starts like this."""
    # GLOB is the quicker search, but only `instr` takes the prefix as plain text.
    query = "SELECT path FROM unindexed_code WHERE names GLOB ? AND instr(names, ?)"
    paths = store.fetch_column(query, f"*{prefix[:100]}*", f" {prefix}")
    return list(map(store.decode_path, sorted(paths)))


def is_scanned(store: Store, path: str) -> bool:
    query = "SELECT 1 FROM unindexed_code WHERE path = ?"
    return bool(store.fetch_value(query, store.encode_path(path)))


def lines_with_facts(store: Store, file: FileID) -> list[int]:
    """The lines on which any parse found an occurrence or an `#include`, in order."""
    return store.fetch_column(
        """SELECT line FROM variants CROSS JOIN occurrences ON variant = id WHERE file = ?1
           UNION SELECT line FROM variants CROSS JOIN includes ON variant = id WHERE file = ?1
           ORDER BY line""",
        file,
    )
