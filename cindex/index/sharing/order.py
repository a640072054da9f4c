"""The order in which a unit's segments are read, and the pairs whose order matters."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from cindex.index.sharing.outline import Outline, Segment, words_in


class Edge(NamedTuple):
    """An active include."""

    after: int
    """The index of the segment that it ends."""
    target: Outline


Graph = Mapping[Outline, tuple[Edge, ...]]
Pair = tuple[Segment, Segment]


class Walk:
    """The files under `roots`, each read once, as the preprocessor would."""

    def __init__(
        self,
        graph: Graph,
        roots: Iterable[Outline],
        source: Outline | None = None,
        skipping: Container[Outline] = (),
    ) -> None:
        self.files: dict[Outline, None] = {}
        self.segments: list[Segment] = []
        self.pinned: list[Pair] = []
        """Code, and a header that it encloses or that a source includes below it."""
        self._graph, self._source, self._skipping = graph, source, skipping
        for root in roots:
            if root not in self.files and root not in skipping:
                self._enter(root, None)

    def positions(self) -> dict[Segment, int]:
        return dict(zip(self.segments, range(len(self.segments)), strict=True))

    def _enter(self, file: Outline, pin: Segment | None) -> None:
        files, segments, done = self.files, file.segments, 0
        files[file] = None
        if pin and (pin.file is self._source or (file.is_guarded and not file.is_toolchain)):
            self.pinned.append((pin, segments[0]))
        for index, target in self._graph.get(file, ()):
            if target in files or target in self._skipping:
                continue
            self.segments += segments[done : index + 1]
            done, last = index + 1, segments[index]
            pins = last.follows_code if file is self._source else last.ends_in_braces
            self._enter(target, pin or (last if pins and not file.is_toolchain else None))
        self.segments += segments[done:]


class Macros:
    """Which segments change which macros, over all commands.

    A toolchain's headers may be included in any order, so they conflict only with other files.
    """

    def __init__(self) -> None:
        self._defining: dict[str, list[Segment]] = {}
        self._undefining: dict[str, list[Segment]] = defaultdict(list)
        self._bodies: dict[str, set[str]] = {}
        self._known: dict[Outline, set[int]] = {}
        self._asked: set[str] = set()
        self._changers: dict[Segment, set[Segment]] = {}
        self._pairs: dict[tuple[Outline, tuple[Edge, ...]], list[Pair]] = {}

    def learn(self, file: Outline, active_lines: Sequence[int]) -> None:
        """Note the `#define`s of a file that some parse has found active."""
        news = []
        if file not in self._known:
            self._known[file] = set()
            for segment in file.segments:
                for name in segment.undefined:
                    self._undefining[name].append(segment)
                    news += [name] if name in self._defining else []
        for line in set(active_lines) - self._known[file]:
            self._known[file].add(line)
            if definition := file.definitions.get(line):
                news.append(definition.name)
                if not definition.is_local:
                    self._defining.setdefault(definition.name, []).append(definition.segment)
                if not file.is_toolchain:
                    self._bodies.setdefault(definition.name, set()).update(
                        words_in(definition.body)
                    )
        self._forget_answers_about(news)

    def learn_predefined(self, names: Iterable[str]) -> None:
        news = [name for name in names if name not in self._defining]
        self._defining.update((name, []) for name in news)
        self._forget_answers_about(news)

    def pairs(self, file: Outline, edges: tuple[Edge, ...]) -> list[Pair]:
        """Each segment of the file with each segment elsewhere that changes a macro it uses."""
        if (pairs := self._pairs.get((file, edges))) is None:
            uses = [(segment, segment) for segment in file.segments]
            for index, target in edges:
                if not target.is_guarded:  # It is read again here, under the macros of here.
                    uses += [(file.segments[index], inner) for inner in target.segments]
            found = {
                (place, changer)
                for place, user in uses
                for changer in self._changers_for(user)
                if changer.file is not file
                and not (changer.file.is_toolchain and file.is_toolchain)
            }
            pairs = self._pairs[file, edges] = list(found)
        return pairs

    def _changers_for(self, user: Segment) -> set[Segment]:
        if (changers := self._changers.get(user)) is None:
            names = self._with_expansions(user.words)
            self._asked |= names
            changers = self._changers[user] = {
                changer
                for name in names & self._defining.keys()
                for changer in (*self._defining[name], *self._undefining.get(name, ()))
                if changer.file is not user.file
                and not (changer.file.is_toolchain and user.file.is_toolchain)
            }
        return changers

    def _with_expansions(self, words: Iterable[str]) -> set[str]:
        names = new = set(words)
        while macros := new & self._bodies.keys():
            new = set().union(*(self._bodies[name] for name in macros)) - names
            names = names | new
        return names

    def _forget_answers_about(self, names: list[str]) -> None:
        if not self._asked.isdisjoint(names):
            self._asked, self._changers, self._pairs = set(), {}, {}
