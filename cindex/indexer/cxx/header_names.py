"""Lists the names that a header declares and uses, so that `pch/declarations.py` can check that a
precompiled header has not changed which declarations the header sees."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import accumulate

import msgspec
from msgspec.structs import replace

from cindex.indexer.cxx.file_facts import FileFacts
from cindex.model.facts import SymbolRow
from cindex.model.symbols import CALL, DECLARATION, DEFINITION, FUNCTION_KINDS, SymbolID

_TAG_KINDS = frozenset({"class", "struct", "union", "enum"})
_MEMBER_KINDS = (FUNCTION_KINDS - {"function"}) | {"field", "static-variable"}
_ELABORATED = re.compile(rb"\b(?:class|struct|union)\s+$")
_SIZE_OPERATOR = re.compile(rb"\b(?:sizeof|alignof)\s*\(\s*(?:struct\s+|[\w:]+::)?$")
_ALIAS_START = re.compile(rb"\busing\s+\w+\s*=\s*[\w:]*::$")
_DEPENDENT_TYPE = re.compile(rb"\btypename\s+[\w:<>, ]+::$")
# Parts of a USR.
_OWN_NAMESPACES = re.compile(r"^[^@]*((?:@N@\w+)*)")
_CLASS_IN_NAMESPACES = re.compile(r"((?:@N@\w+)*)(?:@(?:[SEU]A?|[SU][TP]>[^@]*)@(\w+))+")
_PARAMETERS = re.compile(r"@FT?@.*")
_FRIEND_OF_TEMPLATE = re.compile(r"@F@[^#]+#[&1]*t\d+\.\d+#")
_PARAMETER_OF_ANY_TYPE = re.compile(r"@FT@.*operator[^#]*(?:#[^#]+)?#[&1]*t\d+\.\d+#")


class Prerequisite(IntEnum):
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
    provides: Prerequisite
    symbol: SymbolID = 0
    """Set for functions and for specializations, of which a name can have several."""
    overload: Overload | None = None
    within: str = ""
    """For a `using`, the namespace in which it is written."""
    bases: tuple[str, ...] = ()
    """For the definition of a class, its direct bases, as in `Overload.classes`."""
    original_scope: str | None = None
    """For an alias such as `using Name = a::Name;`, the scope of the type that it repeats."""


class UsedName(msgspec.Struct, array_like=True, frozen=True, gc=False):
    scope: str
    name: str
    needs: Prerequisite
    specialization: SymbolID = 0
    is_qualified: bool = True
    operand_classes: tuple[str, ...] | None = None
    """For an operator that does not take just any type, the classes in its parameters."""


class HeaderNames(msgspec.Struct, array_like=True):
    declared: list[DeclaredName] = []
    used: list[tuple[UsedName, int]] = []
    """Each with the line of its first use."""
    namespaces: set[str] = set()
    """Those that the header opens, as in `a::b::`."""
    classes: set[str] = set()
    """The classes and enums that the header's calls may pass."""
    searched_scopes: set[str] = set()
    """Where else an unqualified name is looked up: the namespaces that `using` directives name, and
    the scopes around a definition such as `void a::B::f() {}`."""


def encode_header_names(facts: FileFacts, symbols: Mapping[SymbolID, SymbolRow]) -> bytes:
    names, used = HeaderNames(namespaces={""}), dict[UsedName, int]()
    bases: dict[SymbolID, list[str]] = defaultdict(list)
    for derived, relation, base in sorted(facts.relations):
        if relation == "base" and base in symbols:
            bases[derived] += _classes_in(symbols[base][1])[:1]
    for line, column, symbol, role, _ in sorted(facts.occurrences):
        _, _, scope, name, kind, _, _ = row = symbols[symbol]
        if kind == "namespace":
            names.namespaces.update([f"{scope}{name}::"] if role & DECLARATION else [])
        elif kind == "macro" or name.startswith("(") or "::__" in f"::{scope}{name}":
            continue  # Macros have checks of their own, and these other names are private.
        elif role & DECLARATION:
            if scope not in names.namespaces and scope not in names.searched_scopes:
                names.searched_scopes.update(
                    accumulate(f"{part}::" for part in scope.split("::")[:-1])
                )
            names.declared += _declared(facts, row, line, role, tuple(bases.get(symbol, ())))
            if facts.is_project_file and kind in _MEMBER_KINDS:  # It may be outside its class.
                used.setdefault(_class_of_member(scope), line)
        else:
            start = facts.offset(line, column)
            if names.declared and _is_repeated_by(names.declared[-1], name, line, facts, start):
                names.declared[-1] = replace(names.declared[-1], original_scope=scope)
            for use in _needs(row, facts.content[max(0, start - 64) : start], names.namespaces):
                used.setdefault(use, line)
    for line, symbol in facts.complete_types:
        use = UsedName(*symbols[symbol][2:4], Prerequisite.DEFINITION)
        used[use] = min(line, used.get(use, line))
    for line, scope, name, within in facts.usings:
        names.declared.append(DeclaredName(line, scope, name, Prerequisite.USING, within=within))
        names.searched_scopes.update([] if name else [scope])
    names.used = list(used.items())
    names.classes = _passed_classes(facts, symbols) if used else set()
    return msgspec.json.encode(names)


def decode_header_names(encoded: bytes) -> HeaderNames:
    return msgspec.json.decode(encoded, type=HeaderNames) if encoded else HeaderNames()


def _declared(
    facts: FileFacts, row: SymbolRow, line: int, role: int, bases: tuple[str, ...]
) -> Iterator[DeclaredName]:
    """Yields nothing for the members of a class, unless they are classes or enums."""
    symbol, usr, scope, name, kind, _, _ = row
    if kind == "function" and _FRIEND_OF_TEMPLATE.search(usr):
        # Only an argument of the template's class finds it, and that class is then defined.
        yield DeclaredName(line, scope, name, Prerequisite.DECLARATION)
    elif kind == "function":
        classes, namespaces = _parameter_classes(usr), _OWN_NAMESPACES.findall(usr)[0]
        is_found = any(each.rpartition("@")[0] == namespaces for each in classes)
        overload = Overload("@FT@" in usr, tuple(classes), is_found)
        yield DeclaredName(line, scope, name, Prerequisite.DECLARATION, symbol, overload)
    elif kind in _TAG_KINDS:
        provides = Prerequisite.DEFINITION if role & DEFINITION else Prerequisite.DECLARATION
        yield DeclaredName(line, scope, name, provides, _specialization(row), bases=bases)
    elif symbol in facts.completions or kind == "namespace-alias" or _specialization(row):
        yield DeclaredName(line, scope, name, Prerequisite.DECLARATION, _specialization(row))


def _is_repeated_by(last: DeclaredName, name: str, line: int, facts: FileFacts, start: int) -> bool:
    """Whether the name at the offset `start` is the whole target of an alias of the same name."""
    if (last.line, last.name) != (line, name):
        return False
    return bool(
        _ALIAS_START.search(facts.content[facts.offset(line, 1) : start])
        and facts.content.startswith(f"{name};".encode(), start)
    )


def _needs(row: SymbolRow, before: bytes, namespaces: set[str]) -> Iterator[UsedName]:
    """`before` is the text that precedes the use."""
    _, usr, scope, name, kind, _, _ = row
    is_qualified = before.endswith(b"::")
    if is_qualified and _DEPENDENT_TYPE.search(before):
        return  # Only an instantiation looks the name up.
    if kind in _MEMBER_KINDS:
        yield _class_of_member(scope)
    elif kind in _TAG_KINDS and _SIZE_OPERATOR.search(before):
        yield UsedName(scope, name, Prerequisite.DEFINITION)
    elif kind in _TAG_KINDS and _ELABORATED.search(before):
        yield UsedName(scope, name, Prerequisite.NOTHING, is_qualified=False)
    else:
        has_known_operands = name.startswith("operator") and not _PARAMETER_OF_ANY_TYPE.search(usr)
        operands = tuple(_parameter_classes(usr)) if has_known_operands else None
        needs, specialization = Prerequisite.DECLARATION, _specialization(row)
        yield UsedName(scope, name, needs, specialization, is_qualified, operands)
        if scope not in namespaces and not is_qualified:
            yield UsedName(scope, name, Prerequisite.USING)


def _class_of_member(scope: str) -> UsedName:
    outer, separator, record = scope.removesuffix("::").rpartition("::")
    return UsedName(outer + separator, record, Prerequisite.DEFINITION)


def _specialization(row: SymbolRow) -> SymbolID:
    symbol, usr, _, _, kind, _, _ = row
    return symbol if (kind in _TAG_KINDS or kind == "variable") and ">#" in usr else 0


def _passed_classes(facts: FileFacts, symbols: Mapping[SymbolID, SymbolRow]) -> set[str]:
    """Those that the header's callees take, and those that it names and does not only declare."""
    # A call in a template refers to all its candidates, which says nothing of its arguments.
    calls = Counter((*o[:2], symbols[o[2]][3]) for o in facts.occurrences if o[3] & CALL)
    roles: dict[SymbolID, int] = {}
    for line, column, symbol, role, _ in facts.occurrences:
        is_candidate = calls[line, column, symbols[symbol][3]] > 1
        roles[symbol] = roles.get(symbol, 0) | (role & ~CALL if is_candidate else role)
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
