"""Which segments change which macros, and so whose order matters.

A segment that uses a macro must stay on the same side of each change to it, and those changes must
keep their order. A toolchain's headers may come in any order among themselves.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from cindex.index.sharing.bodies import Bodies, words_and_pasting
from cindex.index.sharing.order import Edge, Graph, Pair, Walk
from cindex.index.sharing.outline import Definition, Outline, Segment, words_in

_Place = tuple[Outline, int]


class Macros:
    def __init__(self) -> None:
        self.sources: set[Outline] = set()
        """Files that units start from. They are never in a prefix."""
        self._defining: dict[str, dict[_Place, Definition]] = {}
        self._undefining: dict[str, list[_Place]] = defaultdict(list)
        self._predefined: set[str] = set()
        self._forced: set[Outline] | None = None
        self._skipped: dict[Outline, dict[int, str]] = {}
        """For a test or an `#undef` that every forecast found inactive, the conditions why."""
        self._bodies = Bodies()
        self._known: dict[Outline, set[int]] = {}
        self._always: dict[Outline, set[int]] = {}
        """The lines of `#define`s that were active at some time, and those that always were."""
        self._asked: set[str] = set()
        self._skips_relied_on: set[Outline] = set()
        self._relied_on: dict[Outline, set[int]] = {}
        """The names, and the lines taken as always or never active, that the answers rest on."""
        self._pairs_of_segments: dict[Segment, set[Pair]] = {}
        self._standard: dict[Segment, list[tuple[str, set[Pair]]]] = {}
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
                    segment.words = tuple({*segment.words, *words_and_pasting(body)})
                    self._forget_answers_for(segment)
                elif not file.is_toolchain:
                    self._bodies.learn(name, body)
                if not (is_local or file.is_toolchain):
                    news += self._bodies.learn_name(name)
        self._forget_answers_about(news)

    def learn_skipped(self, file: Outline, conditions: dict[int, str]) -> None:
        """Note the tests and `#undef`s that a forecast has found inactive. clang does not tell."""
        before = self._skipped.get(file, conditions)
        self._skipped[file] = {
            line: text if text == conditions[line] else f"{text} {conditions[line]}"
            for line, text in before.items()
            if line in conditions
        }
        if file in self._skips_relied_on and self._skipped[file] != before:
            self._forget_answers()

    def learn_predefined(self, bodies: Mapping[str, str]) -> None:
        news: list[str] = []
        self._predefined.update(bodies)
        for name, body in bodies.items():
            if name not in self._defining or not self._bodies.has(name, body):
                self._defining.setdefault(name, {})
                self._bodies.learn(name, body)
                news += name, *self._bodies.learn_name(name)
        self._forget_answers_about(news)

    def learn_forced(self, files: Iterable[Outline]) -> None:
        """Note what was read before the source. Only what always is counts."""
        before = self._forced
        self._forced = set(files) if before is None else before.intersection(files)
        if self._forced != before:
            self._forget_answers()

    def may_be_defined(self, name: str, source: Outline) -> bool:
        """In a unit that includes no other source."""
        definers = {file for file, _ in self._defining.get(name, ())}
        return name in self._predefined or source in definers or not definers <= self.sources

    def pairs(self, file: Outline, graph: Graph) -> list[Pair]:
        """Those whose order the file's meaning depends on."""
        edges = graph.get(file, ())
        if (pairs := self._pairs_of_files.get((file, edges))) is None:
            found = set().union(*map(self._pairs_for, file.segments))
            found.update(*(p for each in file.segments for p in self._unsupplied(each, graph)))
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
            indirect = self._bodies.reached_from(user.words)
            expanded = indirect.union(user.words)
            self._asked |= (names := expanded | user.tested)
            pairs = self._pairs_of_segments[user] = set()
            self._standard[user] = []
            for name in names & self._defining.keys():
                changers = set(self._changers(name))
                if not (found := set(filter(_can_swap, ((user, each) for each in changers)))):
                    continue
                if name not in indirect and self._supplies_itself(user, name):
                    continue
                if name not in expanded and not self._may_test(user, name):
                    continue
                if len(changers) > 1 and user.file.is_guarded and self._is_standard(name):
                    self._standard[user].append((name, found))
                    continue
                pairs.update(found, filter(_can_swap, combinations(changers, 2)))
        return pairs

    def _unsupplied(self, user: Segment, graph: Graph) -> Iterator[set[Pair]]:
        """The pairs of each standard macro that the file's includes have not defined by here."""
        if not self._standard[user]:
            return
        earlier = (target for index, target in graph.get(user.file, ()) if index < user.index)
        # Just these are sure to be read whole by then: no cycle leads from them back to here.
        read = Walk(graph, [target for target in earlier if target.is_toolchain]).files
        for name, pairs in self._standard[user]:
            if not any(at[0] in read and self._rely_on(*at) for at in self._defining[name]):
                yield pairs

    def _is_standard(self, name: str) -> bool:
        """Whether just the toolchain defines it, always alike. Any one definition then does."""
        definitions = self._defining[name].values()
        return (
            name not in self._undefining
            and all(each.segment.file.is_toolchain for each in definitions)
            and len({each.body.strip() for each in definitions}) == 1
        )

    def _changers(self, name: str) -> Iterator[Segment]:
        yield from (definition.segment for definition in self._defining[name].values())
        for file, line in self._undefining.get(name, ()):
            if self._may_be_active(file, line):
                yield file.segment_at(line)

    def _may_test(self, user: Segment, name: str) -> bool:
        file = user.file
        return not self._skipped.get(file) or any(
            name in line.rest and self._may_be_active(file, line.number)
            for line in file.lines
            if line.keyword != "define"
        )

    def _may_be_active(self, file: Outline, line: int) -> bool:
        """A forecast is sure only of conditions that depend on the command alone."""
        if (conditions := self._skipped.get(file, {}).get(line)) is None:
            return True
        self._asked |= (words := words_in(conditions))
        self._skips_relied_on.add(file)
        return not all(self._is_settled(word, file) for word in words)

    def _is_settled(self, name: str, file: Outline) -> bool:
        """Whether the command, with what it forces in, decides a macro before a file is read."""
        definitions = self._defining.get(name, {})
        if not definitions and name not in self._predefined:
            return not name.startswith("__has_")
        changers = {changer for changer, _ in (*definitions, *self._undefining.get(name, ()))}
        forced = self._forced or set()
        return not changers or (
            changers <= forced
            and file not in forced
            and all(not each.body and self._rely_on(*at) for at, each in definitions.items())
        )

    def _rely_on(self, file: Outline, line: int) -> bool:
        """Whether a `#define` has always been active. If that changes, the answers do."""
        if is_active := line in self._always[file]:
            self._relied_on.setdefault(file, set()).add(line)
        return is_active

    def _supplies_itself(self, user: Segment, name: str) -> bool:
        """Whether the file defines the macro before it uses it, and no include can change it."""
        file, definitions = user.file, self._defining[name]
        if not any(definer is file for definer, _ in definitions):
            return False
        line = file.first_line_with(name)
        if not (own := definitions.get((file, line))) or not self._rely_on(file, line):
            return False
        is_uniform = all(each.body == own.body for each in definitions.values())
        return own.segment is user or (is_uniform and name not in self._undefining)

    def _forget_answers_about(self, names: list[str]) -> None:
        if not self._asked.isdisjoint(names):
            self._forget_answers()

    def _forget_answers_for(self, segment: Segment) -> None:
        if self._pairs_of_segments.pop(segment, None) is not None:
            self._pairs_of_files = {}

    def _forget_answers(self) -> None:
        self._asked, self._skips_relied_on, self._relied_on = set(), set(), {}
        self._bodies.forget_questions()
        self._pairs_of_segments, self._pairs_of_files = {}, {}


def _can_swap(pair: Pair) -> bool:
    one, other = pair[0].file, pair[1].file
    return one is not other and not (one.is_toolchain and other.is_toolchain)
