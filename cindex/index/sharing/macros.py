"""Which segments change which macros, over all commands, and so whose order matters.

A segment that uses a macro must stay on the same side of each change to it, and those changes must
keep their order. A toolchain's headers may come in any order among themselves.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations

from cindex.index.sharing.order import Edge, Graph, Pair, Walk
from cindex.index.sharing.outline import Definition, Outline, Segment, words_in

_Place = tuple[Outline, int]
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_PASTE = re.compile(r"\b(\w+)(?:\s*##\s*(\w+))+")
_JOINT = re.compile(r"(?<=[^_])(?=_)|(?<=_)(?=[^_])|(?<=\D)(?=\d)|(?<=[A-Z]{2})(?=[a-z])")


class Macros:
    def __init__(self) -> None:
        self.sources: set[Outline] = set()
        """Files that units start from. They are never in a prefix."""
        self._defining: dict[str, dict[_Place, Definition]] = {}
        self._undefining: dict[str, list[_Place]] = defaultdict(list)
        self._skipped: dict[_Place, set[str] | None] = {}
        """For an `#undef` that every forecast found inactive, the words of its conditions."""
        self._bodies: dict[str, set[str]] = {}
        self._tails: dict[str, set[str]] = defaultdict(set)
        """For each beginning of a macro's name, how it may go on."""
        self._known: dict[Outline, set[int]] = {}
        self._always: dict[Outline, set[int]] = {}
        """The lines of `#define`s that were active at some time, and those that always were."""
        self._asked: set[str] = set()
        self._pasted_from: set[str] = set()
        self._relied_on: dict[Outline, set[int]] = {}
        """The names, and the lines taken as always active, that the answers below rest on."""
        self._pairs_of_segments: dict[Segment, set[Pair]] = {}
        self._pairs_of_files: dict[tuple[Outline, tuple[Edge, ...]], list[Pair]] = {}

    def learn(self, file: Outline, active_lines: Sequence[int]) -> None:
        """Note the `#define`s of a file that a forecast or a parse has found active."""
        news = []
        if file not in self._known:
            self._known[file], self._always[file] = set(), set(active_lines)
            for line, name in file.undefinitions.items():
                self._undefining[name].append((file, line))
                news += [name] if name in self._defining else []
        self._always[file].intersection_update(active_lines)
        if not self._relied_on.get(file, set()) <= self._always[file]:
            self._forget_answers()
        for line in set(active_lines) - self._known[file]:
            self._known[file].add(line)
            if definition := file.definitions.get(line):
                segment, name, body, is_local = definition
                news.append(name)
                if not is_local:
                    self._defining.setdefault(name, {})[file, line] = definition
                if is_local or file in self.sources:
                    # Nothing can move between it and its uses, so they count as being here.
                    segment.words = tuple({*segment.words, *_words_and_pasting(body)})
                    self._forget_answers_for(segment)
                elif not file.is_toolchain:
                    self._bodies.setdefault(name, set()).update(_words_and_pasting(body))
                if not (is_local or file.is_toolchain):
                    news += self._learn_pieces(name)
        self._forget_answers_about(news)

    def learn_skipped(self, file: Outline, conditions: dict[int, set[str]]) -> None:
        """Note which `#undef`s a forecast has found inactive. clang does not tell."""
        for line, name in file.undefinitions.items():
            before = self._skipped.get((file, line), set())
            if line in conditions and before is not None:
                self._skipped[file, line] = before | conditions[line]
            else:
                self._skipped[file, line] = None
                self._forget_answers_about([name] if before else [])

    def learn_predefined(self, bodies: Mapping[str, str]) -> None:
        news: list[str] = []
        for name, body in bodies.items():
            if name not in self._defining or not _words_and_pasting(body) <= self._bodies.get(
                name, set()
            ):
                self._defining.setdefault(name, {})
                self._bodies.setdefault(name, set()).update(_words_and_pasting(body))
                news += name, *self._learn_pieces(name)
        self._forget_answers_about(news)

    def _learn_pieces(self, name: str) -> list[str]:
        """Gives the words from which, for all that was asked so far, it could be pasted."""
        for head, tail in _splits(name):
            if head.strip("_"):
                self._tails[head].add(tail)
        return [head for head, tail in _splits(name) if _is_made_of(tail, self._pasted_from)]

    def pairs(self, file: Outline, graph: Graph) -> list[Pair]:
        """Those whose order the file's meaning depends on."""
        edges = graph.get(file, ())
        if (pairs := self._pairs_of_files.get((file, edges))) is None:
            found = set().union(*map(self._pairs_for, file.segments))
            for index, target in edges:
                if not target.is_guarded:  # It is read again here, under the macros of here.
                    found |= {(file.segments[index], c) for c in self._felt_by(target, graph)}
            # Where else such a file was read first does not matter once it has been read here.
            again = [e for e in edges if not (e.target.is_guarded or e.target.is_toolchain)]
            own, since = {edge.target for edge in again}, again[0].after if again else 0
            pairs = self._pairs_of_files[file, edges] = [
                (one, other)
                for one, other in filter(_can_swap, found)
                if not (other.file in own and one.file is file and one.index >= since)
            ]
        return pairs

    def _felt_by(self, unguarded: Outline, graph: Graph) -> set[Segment]:
        """The changes that a second reading depends on, without those that it makes sure of."""
        again = [unguarded]
        for file in again:
            targets = dict.fromkeys(edge.target for edge in graph.get(file, ()))
            again += [t for t in targets if not (t.is_guarded or t.is_toolchain or t in again)]
        uses = [
            (user, changer)
            for file in again
            for segment in file.segments
            for user, changer in self._pairs_for(segment)
            if user.file is file and changer.file not in again
        ]
        positions = Walk(graph, [unguarded]).positions() if uses else {}
        return {c for user, c in uses if positions.get(c, math.inf) > positions.get(user, -1)}

    def _pairs_for(self, user: Segment) -> set[Pair]:
        if (pairs := self._pairs_of_segments.get(user)) is None:
            indirect = self._reached_through_bodies(user.words)
            names = indirect.union(user.words, user.tested)
            self._asked |= names
            pairs = self._pairs_of_segments[user] = set()
            for name in names & self._defining.keys():
                changers = set(self._changers(name))
                if not any(_can_swap((user, changer)) for changer in changers):
                    continue
                if name in indirect or not self._supplies_itself(user, name):
                    pairs.update(filter(_can_swap, ((user, changer) for changer in changers)))
                    pairs.update(filter(_can_swap, combinations(changers, 2)))
        return pairs

    def _changers(self, name: str) -> Iterator[Segment]:
        yield from (definition.segment for definition in self._defining[name].values())
        for file, line in self._undefining.get(name, ()):
            if self._may_be_active((file, line)):
                yield file.segment_at(line)

    def _may_be_active(self, undefinition: _Place) -> bool:
        """A forecast is sure only of conditions that depend on the command alone."""
        if (words := self._skipped.get(undefinition)) is None:
            return True
        self._asked |= words
        return any(self._defining.get(word) or word.startswith("__has_") for word in words)

    def _supplies_itself(self, user: Segment, name: str) -> bool:
        """Whether the file defines the macro before it uses it, and no include can change it."""
        file, definitions = user.file, self._defining[name]
        if not any(definer is file for definer, _ in definitions):
            return False
        line = file.first_line_with(name)
        if line not in self._always[file] or not (own := definitions.get((file, line))):
            return False
        self._relied_on.setdefault(file, set()).add(line)
        is_uniform = all(each.body == own.body for each in definitions.values())
        return own.segment is user or (is_uniform and name not in self._undefining)

    def _reached_through_bodies(self, words: Sequence[str]) -> set[str]:
        reached: set[str] = set()
        new = set(words)
        while new:
            new = set().union(*(self._bodies[n] for n in new & self._bodies.keys())) - reached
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

    def _forget_answers_about(self, names: list[str]) -> None:
        if not self._asked.isdisjoint(names):
            self._forget_answers()

    def _forget_answers_for(self, segment: Segment) -> None:
        if self._pairs_of_segments.pop(segment, None) is not None:
            self._pairs_of_files = {}

    def _forget_answers(self) -> None:
        self._asked, self._pasted_from, self._relied_on = set(), set(), {}
        self._pairs_of_segments, self._pairs_of_files = {}, {}


@lru_cache(maxsize=2**16)
def _splits(name: str) -> list[tuple[str, str]]:
    """In two, at the places where people paste names together."""
    joints = (joint.start() for joint in _JOINT.finditer(name))
    return [(name[:joint], name[joint:]) for joint in joints]


def _words_and_pasting(body: str) -> set[str]:
    """Those of a body that are not its parameters, and `FIRST##LAST` for each name that it pastes,
    without an end that is a parameter."""
    parameters, _, rest = body.partition(")") if body.startswith("(") else ("", "", body)
    rest = _STRING.sub(" ", rest)
    given = words_in(parameters) | {"__VA_ARGS__"}
    ends = (["" if end in given else end for end in paste] for paste in _PASTE.findall(rest))
    return words_in(rest) - given | set(map("##".join, ends))


def _is_made_of(text: str, pieces: set[str]) -> bool:
    return text in pieces or any(
        head in pieces and _is_made_of(tail, pieces) for head, tail in _splits(text)
    )


def _can_swap(pair: Pair) -> bool:
    one, other = pair[0].file, pair[1].file
    return one is not other and not (one.is_toolchain and other.is_toolchain)
