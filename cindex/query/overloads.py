"""Chooses among the overloads of a function by the parameters that the user has written.

The parameters are compared with the text of each declaration. Qualifiers such as `std::`, the names
of parameters, default arguments and the place of `const` may be left out or differ.
"""

import re

from cindex.model.symbols import FUNCTION_KINDS, Symbol
from cindex.query.results import declaration_locations
from cindex.query.source_text import SourceText
from cindex.store.database import Store
from cindex.store.symbols import declarations_of

_TOKEN = re.compile(r"""\w+|::|&&|\.\.\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S""")
_IGNORED = frozenset({"struct", "class", "enum", "typename", "__restrict", "__restrict__"})
_TYPE_KEYWORDS = frozenset({"char", "short", "int", "long", "double", "const", "volatile"})
_OPENING, _CLOSING = frozenset("(<[{"), frozenset(")>]}")

_Parameter = list[str]


def with_parameters(
    store: Store, sources: SourceText, symbols: list[Symbol], wanted: str
) -> list[Symbol]:
    """The functions among `symbols` that match `wanted`, which is like `(int, char*) const`."""
    parameters, qualifiers = _parse(wanted)
    matching: dict[Symbol, set[str]] = {}
    for symbol in (each for each in symbols if each.kind in FUNCTION_KINDS):
        for declaration in declaration_locations(store, declarations_of(store, symbol.id)):
            if not (text := sources.parameters(declaration)) or "implicit" in declaration.roles:
                continue
            declared, own_qualifiers = _parse(text)
            is_same = len(declared) == len(parameters) and all(map(_matches, parameters, declared))
            if is_same and qualifiers <= own_qualifiers:
                matching[symbol] = own_qualifiers
    # Without `const`, a const method is meant only if its class has no other such overload.
    exact = {each.qualified_name for each, own in matching.items() if own == qualifiers}
    return [s for s, own in matching.items() if own == qualifiers or s.qualified_name not in exact]


def _parse(text: str) -> tuple[list[_Parameter], set[str]]:
    """The tokens of each parameter without its default, and the qualifiers of the method."""
    parameters: list[_Parameter] = [[]]
    depth, is_default, tokens = 0, False, iter(_TOKEN.findall(text)[1:])
    for token in tokens:
        if not depth and token == ")":
            break
        if not depth and token in (",", "="):
            is_default = token == "="
            parameters += [] if is_default else [[]]
            continue
        if not (is_default and token in "<>" and not depth):  # A default may compare or shift.
            depth += (token in _OPENING) - (token in _CLOSING)
        if token == "::" and parameters[-1] and not is_default:
            del parameters[-1][-1 if _is_name(parameters[-1][-1]) else len(parameters[-1]) :]
        elif not is_default and token not in (*_IGNORED, "::"):
            parameters[-1].append(token)
    qualifiers = set()
    for token in tokens:
        if token not in ("const", "&", "&&"):
            break
        qualifiers.add(token)
    return [each for each in parameters if each not in ([], ["void"])], qualifiers


def _matches(wanted: _Parameter, declared: _Parameter) -> bool:
    return not _spellings(wanted).isdisjoint(_spellings(declared))


def _spellings(parameter: _Parameter) -> set[tuple[str, ...]]:
    """The parameter as it is, and without what may be its name. `const` goes to the front."""
    names = (
        position
        for position, token in enumerate(parameter)
        if _is_name(token)
        and parameter[position + 1 : position + 2] in ([], ["["], [")"])
        and set(parameter[:position]) - {"const", "volatile"}
    )
    forms = [parameter, *(parameter[:each] + parameter[each + 1 :] for each in names)]
    return {_normalized(each) for each in forms}


def _normalized(tokens: _Parameter) -> tuple[str, ...]:
    """Drops a `const` that applies to the parameter itself, as it is no part of the signature."""
    end = max((n for n, token in enumerate(tokens) if token in ("*", "&", "&&", "[")), default=0)
    kept = [token for n, token in enumerate(tokens) if token != "const" or n < end]
    return tuple(sorted(kept, key=lambda token: token != "const"))


def _is_name(token: str) -> bool:
    return token.isidentifier() and token not in _TYPE_KEYWORDS
