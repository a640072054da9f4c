"""What is known of macros: which segments change them, and which of those lines can be active.

Knowledge grows with each forecast and parse. Each question notes what its answer rests on, and news
about that outdates all answers.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

from cindex.indexer.cxx.pch.macro_bodies import Bodies, words_and_pasting
from cindex.indexer.cxx.pch.scanned_file import Definition, ScannedFile, Segment, words_in

_Place = tuple[ScannedFile, int]
# What the forecast may get wrong: calls, characters, signs, and clang's own changing macros.
_GUESSED = re.compile(
    r"\b(?!defined\b)\w+\s*\(|['~-]|\b__(?:has_|is_|building_|LINE__|COUNTER__|INCLUDE_LEVEL__)"
)


class Macros:
    def __init__(self, outdate: Callable[[Segment | None], None]) -> None:
        """`outdate` is told of a segment whose words have changed, or None for all answers."""
        self._outdate = outdate
        self.sources: set[ScannedFile] = set()
        """Files that units start from. They are never in a prefix."""
        self._defining: dict[str, dict[_Place, Definition]] = {}
        self._undefining: dict[str, list[_Place]] = defaultdict(list)
        self._changed_by_others: set[str] = set()
        """Than the toolchain, whose headers need no order among themselves."""
        self._predefined: set[str] = set()
        self._forced: set[ScannedFile] | None = None
        self._skipped: dict[ScannedFile, dict[int, str]] = {}
        """For a test or an `#undef` that every forecast found inactive, the conditions why."""
        self._bodies = Bodies()
        self._known: dict[ScannedFile, set[int]] = {}
        self._always: dict[ScannedFile, set[int]] = {}
        """The lines of `#define`s that were active at some time, and those that always were."""
        self._asked: set[str] = set()
        self._skips_relied_on: set[ScannedFile] = set()
        self._relied_on: dict[ScannedFile, set[int]] = {}
        """The names, and the lines taken as always or never active, that the answers rest on."""

    def learn(self, file: ScannedFile, active_lines: Sequence[int]) -> None:
        """Note the `#define`s of a file that a forecast or a parse has found active."""
        news = []
        if file not in self._known:
            self._known[file], self._always[file] = set(), set(active_lines)
            if not file.is_toolchain:
                defined = (definition.name for definition in file.definitions.values())
                self._changed_by_others.update(defined, file.undefinitions.values())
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
                    self._outdate(segment)
                elif not file.is_toolchain:
                    self._bodies.learn(name, body)
                if not (is_local or file.is_toolchain):
                    news += self._bodies.learn_name(name)
        self._forget_answers_about(news)

    def learn_skipped(self, file: ScannedFile, conditions: dict[int, str]) -> None:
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

    def learn_forced(self, files: Iterable[ScannedFile]) -> None:
        """Note what was read before the source. Only what always is counts."""
        before = self._forced
        self._forced = set(files) if before is None else before.intersection(files)
        if self._forced != before:
            self._forget_answers()

    def may_be_defined(self, name: str, source: ScannedFile) -> bool:
        """In a unit that includes no other source."""
        definers = {file for file, _ in self._defining.get(name, ())}
        return name in self._predefined or source in definers or not definers <= self.sources

    def used_by(self, user: Segment) -> Iterator[tuple[str, set[Segment]]]:
        """The macros whose state there may depend on other files, each with what changes it."""
        indirect = self._bodies.reached_from(user.words)
        expanded = indirect.union(user.words)
        self._asked |= (names := expanded | user.tested)
        if user.file.is_toolchain:
            names &= self._changed_by_others
        for name in names & self._defining.keys():
            changers = set(self._changers(name))
            if (
                any(changer.file is not user.file for changer in changers)
                and (name in indirect or not self._supplies_itself(user, name))
                and (name in expanded or self._may_test(user, name))
            ):
                yield name, changers

    def is_defined_by(self, name: str, files: Container[ScannedFile]) -> bool:
        return any(
            file in files and self._rely_on(file, line) for file, line in self._defining[name]
        )

    def is_standard(self, name: str) -> bool:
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

    def _may_be_active(self, file: ScannedFile, line: int) -> bool:
        """A forecast is sure only of conditions that depend on the command alone."""
        conditions = self._skipped.get(file, {}).get(line)
        if conditions is None or _GUESSED.search(conditions):
            return True
        self._asked |= (words := words_in(conditions))
        self._skips_relied_on.add(file)
        return not all(self._is_settled(word, file) for word in words)

    def _is_settled(self, name: str, file: ScannedFile) -> bool:
        """Whether the command, with what it forces in, decides a macro before a file is read."""
        definitions = self._defining.get(name, {})
        if not definitions and name not in self._predefined:
            return True
        changers = {changer for changer, _ in (*definitions, *self._undefining.get(name, ()))}
        forced = self._forced or set()
        return not changers or (
            changers <= forced
            and file not in forced
            and all(not each.body and self._rely_on(*at) for at, each in definitions.items())
        )

    def _rely_on(self, file: ScannedFile, line: int) -> bool:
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

    def _forget_answers(self) -> None:
        self._asked, self._skips_relied_on, self._relied_on = set(), set(), {}
        self._bodies.forget_questions()
        self._outdate(None)
