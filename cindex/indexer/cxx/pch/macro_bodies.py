"""Finds the macros that a piece of code may expand indirectly, through other macros or `##`.

A macro's "body" is all the text after its name. It starts with `(` only if it has parameters.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from cindex.scan.lexical import LITERAL, identifiers_in

_LITERAL = re.compile(LITERAL, re.DOTALL)
_PASTE = re.compile(r"\b(\w+)(?:\s*##\s*(\w+))+")  # Captures the first and the last operand.
# Where people paste names together: at `_`, before a digit, and between capitals and lower case.
_PASTE_POINT = re.compile(r"(?<=[^_])(?=_)|(?<=_)(?=[^_])|(?<=\D)(?=\d)|(?<=[A-Z]{2})(?=[a-z])")


class MacroBodies:
    def __init__(self) -> None:
        self._tokens: dict[str, set[str]] = {}
        """For each macro, the `body_tokens` of all its definitions."""
        self._suffixes: dict[str, set[str]] = defaultdict(set)
        """Maps a prefix to its suffixes, for the macro names split at each `_PASTE_POINT`."""
        self.queried_operands: set[str] = set()
        """Every token that `reachable_from` has tried as an operand of `##`."""

    def has_all_tokens(self, name: str, body: str) -> bool:
        return name in self._tokens and body_tokens(body) <= self._tokens[name]

    def add_body(self, name: str, body: str) -> None:
        self._tokens.setdefault(name, set()).update(body_tokens(body))

    def add_name(self, name: str) -> list[str]:
        """Registers a macro name that `##` may produce.

        Returns each prefix for which the rest of the name can be pasted from `queried_operands`.
        An earlier result of `reachable_from` that involved such a prefix may lack this name.
        """
        for prefix, suffix in _splits(name):
            if prefix.strip("_"):  # A prefix of underscores alone would match too many names.
                self._suffixes[prefix].add(suffix)
        if not (operands := self.queried_operands):
            return []
        return [prefix for prefix, suffix in _splits(name) if _can_paste(suffix, operands)]

    def reachable_from(self, identifiers: Sequence[str]) -> set[str]:
        """The tokens that can appear when the macros among these identifiers are expanded."""
        reached: set[str] = set()
        new = set(identifiers)
        while new:
            new = set().union(*(self._tokens[name] for name in new & self._tokens.keys())) - reached
            if not new:  # Plain expansion is exhausted. A pasted name may be a further macro.
                new = self._pasted_names(reached.union(identifiers)) - reached
            reached |= new
        return reached

    def _pasted_names(self, tokens: set[str]) -> set[str]:
        """Macro names that the tokens can form, and that start and end as a `FIRST##LAST` token."""
        if not (pastes := [token.split("##") for token in tokens if "##" in token]):
            return set()
        self.queried_operands |= tokens
        names = (
            prefix + suffix
            for prefix in tokens & self._suffixes.keys()
            for suffix in self._suffixes[prefix]
            if _can_paste(suffix, tokens)
        )
        return {
            name
            for name in names
            if any(name.startswith(first) and name.endswith(last) for first, last in pastes)
        }


@lru_cache(maxsize=2**12)
def body_tokens(body: str) -> frozenset[str]:
    """The identifiers of a macro's body, and `FIRST##LAST` for each name that the body pastes.

    Parameters are left out, so `(x) OPT_##x` gives `OPT_` and `OPT_##`.
    """
    head, _, replacement = body.partition(")") if body.startswith("(") else ("", "", body)
    replacement = _LITERAL.sub(" ", replacement)
    parameters = identifiers_in(head) | {"__VA_ARGS__"}
    tokens = identifiers_in(replacement) - parameters
    for operands in _PASTE.findall(replacement) if "##" in replacement else ():
        tokens.add("##".join("" if each in parameters else each for each in operands))
    return frozenset(tokens)


@lru_cache(maxsize=2**16)
def _splits(name: str) -> list[tuple[str, str]]:
    return [(name[: point.start()], name[point.start() :]) for point in _PASTE_POINT.finditer(name)]


def _can_paste(name: str, operands: set[str]) -> bool:
    return name in operands or any(
        prefix in operands and _can_paste(suffix, operands) for prefix, suffix in _splits(name)
    )
