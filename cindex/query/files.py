"""What queries take and give."""

import os
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.store.database import Store

SYMBOL_COLUMNS = "symbols.id, scope, name, kind"
PLACES = "occurrences JOIN views ON views.id = view JOIN files ON files.id = file"


class Symbol(NamedTuple):
    id: int
    scope: str
    name: str
    kind: str

    @property
    def qualified(self) -> str:
        return self.scope + self.name


class SymbolLocation(NamedTuple):
    file: str
    line: int
    column: int
    name: str
    kind: str
    container: str = ""
    """For a reference, the symbol in which it stands."""


def source_lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.read().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError:
        return []


def indexed_file(store: Store, path: str) -> tuple[int, str]:
    """The id and path of a file named from here, from the root, or by how its path ends."""
    for place in (path, store.workspace.absolute(path)):
        real = os.path.realpath(place)
        if found := store.row("SELECT id FROM files WHERE path = ?", store.stored(real)):
            return found[0], real
    ending = b"/" + os.fsencode(path)
    like = store.rows("SELECT id, path FROM files WHERE substr(path, ?) = ?", -len(ending), ending)
    matches = [(file, store.absolute(stored)) for file, stored in like]
    if len(matches) == 1:
        return matches[0]
    if matches:
        some = ", ".join(sorted(store.workspace.relative(found) for _, found in matches)[:5])
        raise CindexError(f"{path} could be any of {len(matches)} files.", f"Name one: {some}")
    if os.path.isfile(path) or os.path.isfile(store.workspace.absolute(path)):
        raise NothingFound(
            f"{path} is not indexed: no unit includes it. `cindex build` may add it."
        )
    raise CindexError(
        f"There is no file {path}.", "Name it from here, or from the checkout's root."
    )


class NothingFound(Exception):
    """The question makes sense, but the index has no answer. The text says more."""
