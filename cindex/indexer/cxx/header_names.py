"""Lists the names that a header declares and uses, so that `pch/declarations.py` can check that a
precompiled header has not changed which declarations the header sees."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum

import msgspec

from cindex.indexer.cxx.file_facts import FileFacts
from cindex.model.facts import SymbolRow, is_reserved
from cindex.model.symbols import CALL, DECLARATION, DEFINITION, FUNCTION_KINDS, SymbolID

_TAG_KINDS = frozenset({"class", "struct", "union", "enum"})
_MEMBER_KINDS = (FUNCTION_KINDS - {"function"}) | {"field", "static-variable"}
_ELABORATED = re.compile(rb"\b(?:class|struct|union)\s+$")
# Parts of a USR.
_OWN_NAMESPACES = re.compile(r"^[^@]*((?:@N@\w+)*)")
_CLASS_IN_NAMESPACES = re.compile(r"((?:@N@\w+)*)(?:@(?:[SEU]A?|[SU][TP]>[^@]*)@(\w+))+")
_PARAMETERS = re.compile(r"@FT?@.*")


class Need(IntEnum):
    """What has to precede the use of a name."""

    NOTHING = 0  # `class A *a;` declares the name itself.
    DECLARATION = 1
    DEFINITION = 2
    USING = 3  # A `using` declaration or directive, as the name is written without its namespace.


class Overload(msgspec.Struct, array_like=True, frozen=True, gc=False):
    is_template: bool
    classes: tuple[str, ...]
    """The classes and enums in the function's parameters."""
    is_found_by_arguments: bool
    """Whether the function is in the namespace of one of those."""


class DeclaredName(msgspec.Struct, array_like=True, frozen=True, gc=False):
    line: int
    scope: str
    name: str
    """Empty for a `using` directive."""
    provides: Need
    symbol: SymbolID = 0
    """Set for functions and for specializations of classes, of which a name can have several."""
    overload: Overload | None = None
    within: str = ""
    """For a `using`, the namespace in which it is written."""


class UsedName(msgspec.Struct, array_like=True, frozen=True, gc=False):
    scope: str
    name: str
    needs: Need
    specialization: SymbolID = 0
    is_qualified: bool = True


class HeaderNames(msgspec.Struct, array_like=True):
    declared: list[DeclaredName] = []
    used: list[tuple[UsedName, int]] = []
    """Each with the line of its first use."""
    namespaces: set[str] = set()
    """Those that the header opens, as in `a::b::`."""
    classes: set[str] = set()
    """The classes and enums that the header's calls may pass."""


def encode_header_names(facts: FileFacts, symbols: Mapping[SymbolID, SymbolRow]) -> bytes:
    names, used = HeaderNames(namespaces={""}), dict[UsedName, int]()
    for line, column, symbol, role, _ in sorted(facts.occurrences):
        _, _, scope, name, kind, _, _ = row = symbols[symbol]
        if kind == "namespace":
            names.namespaces.update([f"{scope}{name}::"] if role & DECLARATION else [])
        elif kind == "macro" or name.startswith("(") or is_reserved(scope + name):
            continue  # Macros have checks of their own, and these other names are private.
        elif role & DECLARATION:
            names.declared += _declared(facts, row, line, role)
        else:
            start = facts.offset(line, column)
            for use in _needs(row, facts.content[max(0, start - 16) : start], names.namespaces):
                used.setdefault(use, line)
    for line, symbol in facts.complete_types:
        use = UsedName(*symbols[symbol][2:4], Need.DEFINITION)
        used[use] = min(line, used.get(use, line))
    for line, scope, name, within in facts.usings:
        names.declared.append(DeclaredName(line, scope, name, Need.USING, within=within))
    names.used = list(used.items())
    names.classes = _passed_classes(facts, symbols) if used else set()
    return msgspec.json.encode(names)


def decode_header_names(encoded: bytes) -> HeaderNames:
    return msgspec.json.decode(encoded, type=HeaderNames) if encoded else HeaderNames()


def _declared(facts: FileFacts, row: SymbolRow, line: int, role: int) -> Iterator[DeclaredName]:
    """Yields nothing for the members of a class, unless they are classes or enums."""
    symbol, usr, scope, name, kind, _, _ = row
    if kind == "function":
        classes, namespaces = _parameter_classes(usr), _OWN_NAMESPACES.findall(usr)[0]
        is_found = any(each.rpartition("@")[0] == namespaces for each in classes)
        overload = Overload("@FT@" in usr, tuple(classes), is_found)
        yield DeclaredName(line, scope, name, Need.DECLARATION, symbol, overload)
    elif kind in _TAG_KINDS:
        provides = Need.DEFINITION if role & DEFINITION else Need.DECLARATION
        yield DeclaredName(line, scope, name, provides, _specialization(row))
    elif symbol in facts.completions:
        yield DeclaredName(line, scope, name, Need.DECLARATION)


def _needs(row: SymbolRow, before: bytes, namespaces: set[str]) -> Iterator[UsedName]:
    """`before` is the text that precedes the use."""
    _, _, scope, name, kind, _, _ = row
    is_qualified = before.endswith(b"::")
    if kind in _MEMBER_KINDS:
        outer, separator, record = scope.removesuffix("::").rpartition("::")
        yield UsedName(outer + separator, record, Need.DEFINITION)
    elif kind in _TAG_KINDS and _ELABORATED.search(before):
        yield UsedName(scope, name, Need.NOTHING, is_qualified=False)
    else:
        yield UsedName(scope, name, Need.DECLARATION, _specialization(row), is_qualified)
        if scope not in namespaces and not is_qualified:
            yield UsedName(scope, name, Need.USING)


def _specialization(row: SymbolRow) -> SymbolID:
    symbol, usr, _, _, kind, _, _ = row
    return symbol if kind in _TAG_KINDS and ">#" in usr else 0


def _passed_classes(facts: FileFacts, symbols: Mapping[SymbolID, SymbolRow]) -> set[str]:
    """Those that the header's callees take, and those that it names and does not only declare."""
    roles: dict[SymbolID, int] = {}
    for _, _, symbol, role, _ in facts.occurrences:
        roles[symbol] = roles.get(symbol, 0) | role
    classes: set[str] = set()
    for symbol, role in roles.items():
        _, usr, _, _, kind, _, _ = symbols[symbol]
        if kind not in _TAG_KINDS:
            classes.update(_parameter_classes(usr) if role & CALL else ())
        elif role & DEFINITION or not role & DECLARATION:
            classes.update(_classes_in(usr)[:1])
    return classes


def _parameter_classes(usr: str) -> list[str]:
    parameters = _PARAMETERS.search(usr)
    return sorted(set(_classes_in(parameters[0]))) if parameters else []


def _classes_in(usr: str) -> list[str]:
    return [f"{namespaces}@{name}" for namespaces, name in _CLASS_IN_NAMESPACES.findall(usr)]
