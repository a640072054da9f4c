"""Stores the files that clang does not parse, such as Python modules."""

from typing import NamedTuple

from cindex.store.database import Store


class LinkedFile(NamedTuple):
    """The columns of `linked_files` after the ID."""

    path: str
    language: str
    context: str
    digest: str | None = None
    stamp: str | None = None
    error: str = ""


def all_linked_files(store: Store) -> list[LinkedFile]:
    return _select(store, "ORDER BY path")


def find_linked_file(store: Store, path: str) -> LinkedFile | None:
    return next(iter(_select(store, "WHERE path = ?", store.encode_path(path))), None)


def has_python_files(store: Store) -> bool:
    return bool(store.fetch_value("SELECT 1 FROM python_names LIMIT 1"))


def python_files_with(store: Store, text: str) -> list[str]:
    """The paths of the Python files that have this text in their path."""
    query = "SELECT path FROM linked_files WHERE language = 'python' AND instr(path, ?)"
    return list(map(store.decode_path, store.fetch_column(query, text.encode())))


def linked_files_with_errors(store: Store) -> list[LinkedFile]:
    return _select(store, "WHERE error != '' ORDER BY path")


def remove_linked_file(store: Store, path: str) -> None:
    store.execute("DELETE FROM linked_files WHERE path = ?", store.encode_path(path))


def set_linked_stamp(store: Store, path: str, stamp: str | None) -> None:
    store.execute(
        "UPDATE linked_files SET stamp = ? WHERE path = ?", stamp, store.encode_path(path)
    )


def _select(store: Store, clause: str, *values: object) -> list[LinkedFile]:
    query = f"SELECT path, language, context, digest, stamp, error FROM linked_files {clause}"
    return [
        LinkedFile(store.decode_path(path), *rest) for path, *rest in store.execute(query, *values)
    ]
