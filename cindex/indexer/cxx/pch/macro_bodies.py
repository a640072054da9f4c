"""What the bodies of macros mention, and so which macros a use of one can reach."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from cindex.indexer.cxx.pch.scanned_file import words_in

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_PASTE = re.compile(r"\b(\w+)(?:\s*##\s*(\w+))+")
_JOINT = re.compile(r"(?<=[^_])(?=_)|(?<=_)(?=[^_])|(?<=\D)(?=\d)|(?<=[A-Z]{2})(?=[a-z])")


class Bodies:
    def __init__(self) -> None:
        self._words: dict[str, set[str]] = {}
        self._tails: dict[str, set[str]] = defaultdict(set)
        """For each beginning of a macro's name, how it may go on."""
        self._pasted_from: set[str] = set()

    def has(self, name: str, body: str) -> bool:
        return name in self._words and words_and_pasting(body) <= self._words[name]

    def learn(self, name: str, body: str) -> None:
        self._words.setdefault(name, set()).update(words_and_pasting(body))

    def learn_name(self, name: str) -> list[str]:
        """Gives the words from which, for all that was asked so far, it could be pasted."""
        for head, tail in _splits(name):
            if head.strip("_"):
                self._tails[head].add(tail)
        if not self._pasted_from:
            return []
        return [head for head, tail in _splits(name) if _is_made_of(tail, self._pasted_from)]

    def forget_questions(self) -> None:
        self._pasted_from = set()

    def reached_from(self, words: Sequence[str]) -> set[str]:
        reached: set[str] = set()
        new = set(words)
        while new:
            new = set().union(*(self._words[n] for n in new & self._words.keys())) - reached
            if not new:
                new = self._pasted(reached.union(words)) - reached
            reached |= new
        return reached

    def _pasted(self, pieces: set[str]) -> set[str]:
        """The macros whose names `##` could make of these."""
        if not (pastes := [piece.split("##") for piece in pieces if "##" in piece]):
            return set()
        self._pasted_from |= pieces
        return {
            head + tail
            for head in pieces & self._tails.keys()
            for tail in self._tails[head]
            if _is_made_of(tail, pieces)
            and any((head + tail).startswith(a) and (head + tail).endswith(z) for a, z in pastes)
        }


@lru_cache(maxsize=2**12)
def words_and_pasting(body: str) -> frozenset[str]:
    """Those of a body that are not its parameters, and `FIRST##LAST` for each name that it pastes,
    without an end that is a parameter."""
    parameters, _, rest = body.partition(")") if body.startswith("(") else ("", "", body)
    rest = _STRING.sub(" ", rest)
    given = words_in(parameters) | {"__VA_ARGS__"}
    pastes = _PASTE.findall(rest) if "##" in rest else ()
    ends = (["" if end in given else end for end in paste] for paste in pastes)
    return frozenset(words_in(rest) - given).union(map("##".join, ends))


@lru_cache(maxsize=2**16)
def _splits(name: str) -> list[tuple[str, str]]:
    """In two, at the places where people paste names together."""
    joints = (joint.start() for joint in _JOINT.finditer(name))
    return [(name[:joint], name[joint:]) for joint in joints]


def _is_made_of(text: str, pieces: set[str]) -> bool:
    return text in pieces or any(
        head in pieces and _is_made_of(tail, pieces) for head, tail in _splits(text)
    )
