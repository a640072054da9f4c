"""Queries about files: finding one by name, what it declares, and what includes it."""

import os
from codecs import BOM_UTF8

from cindex.base.errors import CindexError
from cindex.base.files import is_within, read_regular_file
from cindex.model.symbols import DECLARATION, IMPLICIT, Occurrence, Symbol
from cindex.query import results
from cindex.query.results import FILE_SYMBOL, Match, NothingFound, SymbolLocation
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.database import FileID, Store
from cindex.store.files import StoredFile, all_files, files_ending_with, find_file
from cindex.store.linked_files import LinkedFile, all_linked_files, find_linked_file
from cindex.store.symbols import includers_of, occurrences_in_file


def resolve_file(store: Store, name: str) -> StoredFile:
    """Finds an indexed file by its path from the current directory or checkout, or by a suffix."""
    paths = (name, store.workspace.absolute(name))
    for path in paths:
        if file := find_file(store, os.path.realpath(path)):
            return file
    matches = files_ending_with(store, f"/{name}")
    _refuse_several(store, name, [each.path for each in matches])
    if matches:
        return matches[0]
    if name.endswith((".py", ".yaml", ".yml")) and find_linked(store, name):
        raise NothingFound(f"{name} is not C, C++ or CUDA. `cindex op` takes a position in it.")
    if any(map(os.path.isfile, paths)):
        hint = "`cindex build` may add it."
        raise NothingFound(f"{name} is not indexed: no unit includes it. {hint}")
    fix = "Give a path from the current directory or the checkout's root."
    raise CindexError(f"There is no file {name}.", fix)


def find_linked(store: Store, name: str) -> LinkedFile | None:
    """Like `resolve_file`, for a file that clang does not parse, such as a Python module."""
    for path in (name, store.workspace.absolute(name)):
        if file := find_linked_file(store, os.path.realpath(path)):
            return file
    if name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES):
        return None
    matches = [each for each in all_linked_files(store) if each.path.endswith(f"/{name}")]
    _refuse_several(store, name, [each.path for each in matches])
    return next(iter(matches), None)


def indexed_below(store: Store, directory: str) -> list[str]:
    paths = [each.path for each in all_files(store)] + [f.path for f in all_linked_files(store)]
    return [each for each in paths if is_within(each, directory)]


def _refuse_several(store: Store, name: str, paths: list[str]) -> None:
    if len(paths) > 1:
        some = ", ".join(sorted(map(store.workspace.relative, paths))[:5])
        raise CindexError(f"{name} could be any of {len(paths)} files.", f"Name one: {some}")


def outline(store: Store, file: FileID) -> list[SymbolLocation]:
    declared = occurrences_in_file(store, file, DECLARATION)
    return results.declaration_locations(store, [d for d in declared if not d.role & IMPLICIT])


def includers(store: Store, file: StoredFile) -> list[SymbolLocation]:
    """The `#include` lines that include `file`. Each result's name is the including file."""
    matches, parent = [], file_symbol(store, file.path).id
    for _, path, line, variant in includers_of(store, file.id):
        at = Occurrence(path, line, 1, symbol=0, role=0, container=0, variant=variant, range=None)
        matches.append(Match(at, file_symbol(store, path), parent=parent))
    return results.to_locations(store, matches)


def file_symbol(store: Store, path: str) -> Symbol:
    name = store.workspace.relative(path)
    return FILE_SYMBOL._replace(id=results.id_of_text(name), name=name)


def source_lines(path: str) -> list[bytes]:
    """The lines of a file as bytes, in which the index counts columns. Empty if unreadable."""
    try:
        return read_regular_file(path).removeprefix(BOM_UTF8).splitlines()
    except OSError:
        return []
