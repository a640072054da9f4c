"""Lists the names that a header declares and uses, so that `pch/declarations.py` can check that a
precompiled header has not changed which declarations the header sees."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING

import msgspec

from cindex.model.facts import SymbolRow
from cindex.model.symbols import DECLARATION, DEFINITION, FUNCTION_KINDS, SymbolID

if TYPE_CHECKING:
    from cindex.indexer.cxx.file_facts import FileFacts

_TAG_KINDS = frozenset({"class", "struct", "union", "enum"})
_MEMBER_KINDS = (FUNCTION_KINDS - {"function"}) | {"field", "static-variable"}
# In a USR: the start of a function's parameters or of a specialization's arguments, and a class
# with its namespaces.
_ARGUMENTS = re.compile(r"@FT?@.*|>#.*")
_TAG_NAME = re.compile(r"((?:@N@\w+)*)(?:@(?:[SEU]A?|[SU][TP]>[^@]*)@(\w+))+")
_OWN_NAMESPACES = re.compile(r"^[^@]*((?:@N@\w+)*)")
_ELABORATED = re.compile(rb"\b(?:class|struct|union)\s+$")


class Need(IntEnum):
    """What has to precede the use of a name."""

    NOTHING = 0  # `class A *a;` declares the name itself.
    DECLARATION = 1
    DEFINITION = 2
    USING = 3  # A `using` declaration or directive, as the name is written without its namespace.


class DeclaredName(msgspec.Struct, array_like=True, frozen=True, gc=False):
    line: int
    scope: str
    name: str
    """Empty for a `using` directive."""
    provides: Need
    overload: SymbolID = 0
    """For a function or a specialization, which one of those with this name it is."""
    is_template: bool = False
    classes: tuple[str, ...] = ()
    """The classes and enums in its parameters or template arguments."""
    is_found_by_arguments: bool = False
    """Whether it is a function in the namespace of one of those classes."""
    within: str = ""
    """For a `using`, the namespace in which it is written."""


class UsedName(msgspec.Struct, array_like=True, frozen=True, gc=False):
    line: int
    scope: str
    name: str
    needs: Need


class HeaderNames(msgspec.Struct, array_like=True):
    declared: list[DeclaredName] = []
    used: list[UsedName] = []
    """Only the first use of each."""
    namespaces: list[str] = []
    """Those that the header opens, as in `a::b::`."""
    classes: list[str] = []
    """The classes and enums that the header names, or that the functions which it calls take."""


def encode_header_names(facts: "FileFacts", symbols: Mapping[SymbolID, SymbolRow]) -> bytes:
    names, used = HeaderNames(), dict[tuple[str, str, Need], int]()
    namespaces = {""}
    named, taken, declared_ahead, defined = (set[str]() for _ in range(4))  # Classes.
    for line, column, symbol, role, _ in sorted(facts.occurrences):
        _, usr, scope, name, kind, _, _ = row = symbols[symbol]
        if kind == "namespace":
            namespaces.update([f"{scope}{name}::"] if role & DECLARATION else [])
        elif role & DECLARATION:
            names.declared += _declared(facts, row, line, role)
            if kind in _TAG_KINDS:
                (defined if role & DEFINITION else declared_ahead).update(_class_keys(usr)[:1])
        elif kind != "macro":
            start = facts.offset(line, column)
            for use in _needs(row, facts.content[max(0, start - 16) : start], namespaces):
                if use not in used:
                    used[use] = line
                    named.update(_class_keys(usr)[:1] if kind in _TAG_KINDS else [])
                    taken.update(_classes_in(usr))
    for line, symbol in facts.complete_types:
        use = (*symbols[symbol][2:4], Need.DEFINITION)
        used[use] = min(line, used.get(use, line))
    for line, scope, name, within in facts.usings:
        names.declared.append(DeclaredName(line, scope, name, Need.USING, within=within))
    names.used = [UsedName(line, *use) for use, line in used.items() if "(" not in use[1][:1]]
    # A class that the header only declares ahead takes no part in its overload resolution.
    named -= declared_ahead - defined
    names.namespaces, names.classes = sorted(namespaces), sorted(named | taken)
    return msgspec.json.encode(names)


def decode_header_names(encoded: bytes) -> HeaderNames:
    return msgspec.json.decode(encoded, type=HeaderNames) if encoded else HeaderNames()


def _declared(facts: "FileFacts", row: SymbolRow, line: int, role: int) -> Iterator[DeclaredName]:
    symbol, usr, scope, name, kind, _, _ = row
    is_specialization = symbol in facts.specializations
    if kind == "function" and (facts.is_project_file or symbol in facts.completions):
        classes, namespaces = _classes_in(usr), _OWN_NAMESPACES.findall(usr)[0]
        is_found = any(each.rpartition("@")[0] == namespaces for each in classes)
        overload = symbol, "@FT@" in usr, classes
        yield DeclaredName(line, scope, name, Need.DECLARATION, *overload, is_found)
    elif kind in _TAG_KINDS and (facts.is_project_file or not name.startswith("_")):
        provides = Need.DEFINITION if role & DEFINITION else Need.DECLARATION
        overload = (symbol, True, _classes_in(usr)) if is_specialization else (0, False, ())
        yield DeclaredName(line, scope, name, provides, *overload)
    elif symbol in facts.completions and kind != "macro":
        yield DeclaredName(line, scope, name, Need.DECLARATION)


def _needs(row: SymbolRow, before: bytes, namespaces: set[str]) -> Iterator[tuple[str, str, Need]]:
    """`before` is the text that precedes the use."""
    _, _, scope, name, kind, _, _ = row
    if kind in _MEMBER_KINDS:
        outer, separator, record = scope.removesuffix("::").rpartition("::")
        yield outer + separator, record, Need.DEFINITION
    elif kind in _TAG_KINDS and _ELABORATED.search(before):
        yield scope, name, Need.NOTHING
    else:
        yield scope, name, Need.DECLARATION
        if scope not in namespaces and not before.endswith(b"::"):
            yield scope, name, Need.USING


def _classes_in(usr: str) -> tuple[str, ...]:
    arguments = _ARGUMENTS.search(usr)
    return tuple(sorted(set(_class_keys(arguments[0])))) if arguments else ()


def _class_keys(usr: str) -> list[str]:
    return [f"{namespaces}@{name}" for namespaces, name in _TAG_NAME.findall(usr)]
