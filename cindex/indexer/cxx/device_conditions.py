"""Finds the files whose preprocessor conditions differ between CUDA's host and device passes."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import content_digest
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.scan.directives import IF_KEYWORDS, read_source, split_code
from cindex.scan.lexical import identifiers_in
from cindex.store.files import StoredFile

_DEVICE_MACROS = frozenset(
    {"__CUDA_ARCH__", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET", "CUB_PTX_ARCH"}
)


class _MacroUse(NamedTuple):
    """What one file does with macros. It is cached, as scanning every file again takes seconds."""

    uses_device_macro: bool
    tested: list[str]
    """The identifiers in its conditions."""
    definitions: list[tuple[str, list[str]]]
    """Each macro that it defines, with the identifiers in the #define and in enclosing #ifs."""


def files_with_device_code(files: list[StoredFile], cache_file: Path) -> set[int]:
    """The IDs of the files that use one of `_DEVICE_MACROS`, or test a macro derived from one."""
    uses = _macro_uses(files, cache_file)
    dependents = defaultdict(list)
    for use in uses.values():
        for name, identifiers in use.definitions:
            for identifier in identifiers:
                dependents[identifier].append(name)
    macros, added = set(_DEVICE_MACROS), set(_DEVICE_MACROS)  # Grows by dependents, at any depth.
    while added := {dependent for name in added for dependent in dependents[name]} - macros:
        macros |= added
    return {id for id, use in uses.items() if use.uses_device_macro or macros & set(use.tested)}


def _macro_uses(files: list[StoredFile], cache_file: Path) -> dict[int, _MacroUse]:
    """Each file's macro use, by file ID. It is cached under the digest that the index has."""
    cached = read_cache_file(cache_file, dict[str, _MacroUse]) or {}
    uses, to_cache = {}, {}
    for id, path, digest, _ in files:
        uses[id] = cached[digest] if digest in cached else _scan(path)
        if digest in cached or content_digest(path) == digest:  # Not if edited since indexing.
            to_cache[digest] = uses[id]
    if to_cache.keys() != cached.keys():
        write_cache_file(cache_file, to_cache)
    return uses


def _scan(path: str) -> _MacroUse:
    code, definitions = [], []
    tested: set[str] = set()
    open_conditions: list[set[str]] = []
    for text, directive, _ in split_code(read_source(path)):
        code.append(text)
        if not directive:
            continue
        identifiers = identifiers_in(directive.argument)
        if directive.keyword in IF_KEYWORDS:
            open_conditions.append(set())
        if directive.keyword.startswith(("if", "elif")) and open_conditions:
            open_conditions[-1] |= identifiers
            tested |= identifiers
        elif directive.keyword == "endif":
            del open_conditions[-1:]
        elif directive.keyword == "define" and directive.argument:
            name = directive.argument.split()[0].partition("(")[0]
            definitions.append((name, list(identifiers.union(*open_conditions))))
    uses_device_macro = not _DEVICE_MACROS.isdisjoint(identifiers_in(" ".join(code)))
    return _MacroUse(uses_device_macro, list(tested), definitions)
