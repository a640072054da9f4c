"""Hashes all that the analysis of headers reads, so that an edit which cannot affect it skips it.

Most edits are to a source, below its last `#include`. That text matters to a header only if it
declares a symbol that the header uses but does not include.
"""

import os
from collections.abc import Mapping

import msgspec

from cindex.base.files import content_digest, digest
from cindex.model.commands import CompileCommand
from cindex.model.symbols import SymbolID
from cindex.scan.directives import read_source
from cindex.store import files, parses
from cindex.store.database import FileID, ParseID, Store
from cindex.store.includes import includes_in_variant
from cindex.store.units import all_units


class AnalysisInputs(msgspec.Struct):
    digest: str
    missing_symbols: list[SymbolID]
    """The symbols that a header uses but does not include. They depend on headers alone."""
    by_parse: dict[str, str]
    """Each unit's part of `digest`, by the id of its parse and the digest of its source."""


def read_inputs(
    store: Store,
    entries: list[CompileCommand],
    missing_symbols: list[SymbolID],
    known_by_parse: Mapping[str, str],
) -> AnalysisInputs | None:
    """None if the index is out of date, because its ids then do not identify its content."""
    stored = {file.path: file for file in files.all_files(store)}
    listed, included = {entry.file for entry in entries}, files.included_files(store)
    units, by_parse = [], {}
    main_files: set[FileID] = set()  # The sources that no file includes.
    for unit in all_units(store):
        if unit.is_pending:
            return None
        if unit.parse is None:
            continue
        path = unit.key.path
        source = stored.get(path) or stored.get(os.path.realpath(path))
        if not source or source.id in included or path not in listed:
            source = None
        else:
            main_files.add(source.id)
        key = f"{unit.parse} {source and source.digest}"
        if not (part := known_by_parse.get(key) or _parse_digest(store, unit.parse, source)):
            return None
        by_parse[key] = part
        units.append((unit.key, unit.state, unit.choice, unit.has_errors, part))
    variants = files.all_variants(store, with_implicit=False)
    inputs = (
        [(entry.file, entry.language) for entry in entries],
        units,
        [
            (id, path, None if id in main_files else content)
            for id, path, content, _ in stored.values()
        ],
        [each for each in variants if each[1] not in main_files],
        files.declaring_files(store, missing_symbols),
    )
    return AnalysisInputs(digest(ascii(inputs).encode()), missing_symbols, by_parse)


def _parse_digest(store: Store, parse: ParseID, source: files.StoredFile | None) -> str | None:
    """Of `source`, only the text up to its last `#include` counts. None if it has been edited."""
    variants = parses.variants_of_parse(store, parse)
    includes, start = [], []
    if source and (own_variant := variants.pop(source.id, None)):
        includes = includes_in_variant(store, own_variant)
        last_line = includes[-1].line if includes else 0
        start = read_source(source.path).split("\n", last_line)[:last_line]
        if content_digest(source.path) != source.digest:
            return None
    inputs = parses.parent_and_roots(store, parse), sorted(variants.values()), includes, start
    return digest(ascii(inputs).encode())
