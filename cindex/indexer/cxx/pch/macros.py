"""Tracks which segments change a macro, with `#define` or `#undef`, and which segments use it.

A segment is the text between two `#include`s. Each prediction (cindex's own quick preprocessing)
and each parse by clang can show that more directives are active (not skipped by `#if`). The caller
caches query results, so each query notes what it assumed, and a contradiction clears that cache.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

from cindex.indexer.cxx.pch.macro_bodies import MacroBodies, body_tokens
from cindex.indexer.cxx.pch.scanned_file import MacroDefinition, ScannedFile, Segment
from cindex.scan.lexical import identifiers_in

_FileAndLine = tuple[ScannedFile, int]
# What conditions.py may evaluate wrongly: calls, character literals, `~`, `-` and builtin macros.
_UNRELIABLE_CONDITION = re.compile(
    r"\b(?!defined\b)\w+\s*\(|['~-]|\b__(?:has_|is_|building_|LINE__|COUNTER__|INCLUDE_LEVEL__)"
)


class MacroTracker:
    def __init__(self, invalidate: Callable[[Segment | None], None]) -> None:
        """`invalidate` drops the cached results for one segment, or for all if given None."""
        self._invalidate = invalidate
        self.sources: set[ScannedFile] = set()
        """The main files of the translation units. They are never in a precompiled header (PCH)."""
        self._bodies = MacroBodies()
        self._predefined: set[str] = set()
        self._definitions: dict[str, dict[_FileAndLine, MacroDefinition]] = {}
        self._undefs: dict[str, list[_FileAndLine]] = defaultdict(list)
        self._changed_outside_toolchain: set[str] = set()
        self._forced_files: set[ScannedFile] | None = None
        # The lines of the `#define` directives that were active at least once, and every time.
        self._ever_active: dict[ScannedFile, set[int]] = {}
        self._always_active: dict[ScannedFile, set[int]] = {}
        self._always_skipped: dict[ScannedFile, dict[int, str]] = {}
        """The `#if` and `#undef` lines that every prediction skipped, with their conditions."""
        # What the cached results depend on.
        self._queried_names: set[str] = set()
        self._assumed_active: dict[ScannedFile, set[int]] = {}
        self._assumed_skipped: set[ScannedFile] = set()

    def record_active_defines(self, file: ScannedFile, lines: Sequence[int]) -> None:
        """Records the `#define` lines that one prediction or one parse found active in a file."""
        changed_names = []
        if file not in self._ever_active:
            self._ever_active[file], self._always_active[file] = set(), set(lines)
            if not file.is_toolchain:
                defined = (definition.name for definition in file.definitions.values())
                self._changed_outside_toolchain.update(defined, file.undefs.values())
            for line, name in file.undefs.items():
                self._undefs[name].append((file, line))
                if name in self._definitions:
                    changed_names.append(name)
        self._always_active[file].intersection_update(lines)
        for line in set(lines) - self._ever_active[file]:
            self._ever_active[file].add(line)
            if definition := file.definitions.get(line):
                segment, name, body, is_local = definition
                changed_names.append(name)
                if is_local or file in self.sources:
                    # No PCH can separate this macro from its uses, so its body counts as used here.
                    segment.identifiers = tuple({*segment.identifiers, *body_tokens(body)})
                    self._invalidate(segment)
                elif not file.is_toolchain:
                    self._bodies.add_body(name, body)
                if not is_local:
                    self._definitions.setdefault(name, {})[file, line] = definition
                    if not file.is_toolchain:
                        changed_names += self._bodies.add_name(name)
        is_as_assumed = self._assumed_active.get(file, set()) <= self._always_active[file]
        if not is_as_assumed or not self._queried_names.isdisjoint(changed_names):
            self._invalidate_all()

    def record_skipped_lines(self, file: ScannedFile, skipped_by: dict[int, str]) -> None:
        """Records the `#if` and `#undef` lines that a prediction skipped, and their conditions."""
        before = self._always_skipped.get(file, skipped_by)
        self._always_skipped[file] = {  # clang reports no such lines, so only predictions count.
            line: old if old == skipped_by[line] else f"{old} {skipped_by[line]}"
            for line, old in before.items()
            if line in skipped_by
        }
        if file in self._assumed_skipped and self._always_skipped[file] != before:
            self._invalidate_all()

    def record_predefined(self, bodies: Mapping[str, str]) -> None:
        changed_names: list[str] = []
        self._predefined.update(bodies)
        for name, body in bodies.items():
            if name not in self._definitions or not self._bodies.has_all_tokens(name, body):
                self._definitions.setdefault(name, {})
                self._bodies.add_body(name, body)
                changed_names += name, *self._bodies.add_name(name)
        if not self._queried_names.isdisjoint(changed_names):
            self._invalidate_all()

    def record_forced_files(self, files: Iterable[ScannedFile]) -> None:
        """Records the files that one unit's `-include`s read. Keeps those common to all units."""
        before = self._forced_files
        self._forced_files = set(files) if before is None else before.intersection(files)
        if self._forced_files != before:
            self._invalidate_all()

    def may_be_defined(self, name: str, source: ScannedFile) -> bool:
        """Whether the source's unit may define a macro, given that it includes no other source."""
        definers = {file for file, _ in self._definitions.get(name, ())}
        return name in self._predefined or source in definers or not definers <= self.sources

    def external_uses(self, user: Segment) -> Iterator[tuple[str, set[Segment]]]:
        """Yields each used macro that another file may change, with all segments that change it."""
        indirect = self._bodies.reachable_from(user.identifiers)
        expanded = indirect.union(user.identifiers)
        names = expanded | user.tested_macros
        self._queried_names |= names
        if user.file.is_toolchain:  # Toolchain headers work in any order among themselves.
            names &= self._changed_outside_toolchain
        for name in names & self._definitions.keys():
            changes = {definition.segment for definition in self._definitions[name].values()}
            for file, line in self._undefs.get(name, ()):
                if self._may_be_active(file, line):
                    changes.add(file.segment_at(line))
            if (
                any(change.file is not user.file for change in changes)
                and (name in indirect or not self._defines_before_use(user, name))
                and (name in expanded or self._may_test(user.file, name))
            ):
                yield name, changes

    def is_always_defined_by(self, name: str, files: Container[ScannedFile]) -> bool:
        return any(
            file in files and self._assume_active(file, line)
            for file, line in self._definitions[name]
        )

    def is_toolchain_constant(self, name: str) -> bool:
        """Whether only the toolchain defines a macro, always alike, so any definition will do."""
        definitions = self._definitions[name].values()
        return (
            name not in self._undefs
            and all(each.segment.file.is_toolchain for each in definitions)
            and len({each.body.strip() for each in definitions}) == 1
        )

    def _may_test(self, file: ScannedFile, name: str) -> bool:
        """Whether any directive of the file that tests the macro may be active."""
        return not self._always_skipped.get(file) or any(
            name in argument and self._may_be_active(file, line)
            for line, keyword, argument in file.directives
            if keyword != "define"
        )

    def _may_be_active(self, file: ScannedFile, line: int) -> bool:
        """True unless the line was always skipped, by conditions that the compile command fixes."""
        conditions = self._always_skipped.get(file, {}).get(line)
        if conditions is None or _UNRELIABLE_CONDITION.search(conditions):
            return True
        names = identifiers_in(conditions)
        self._queried_names |= names
        self._assumed_skipped.add(file)
        return not all(self._is_fixed_by_command(name, file) for name in names)

    def _is_fixed_by_command(self, name: str, file: ScannedFile) -> bool:
        """Whether a macro is never defined, or is set by flags and `-include`s before `file`."""
        definitions = self._definitions.get(name, {})
        if not definitions and name not in self._predefined:
            return True
        changing_files = {changer for changer, _ in (*definitions, *self._undefs.get(name, ()))}
        forced = self._forced_files or set()
        return not changing_files or (
            changing_files <= forced
            and file not in forced
            and all(not each.body and self._assume_active(*at) for at, each in definitions.items())
        )

    def _defines_before_use(self, user: Segment, name: str) -> bool:
        """Whether the file defines the macro before it uses it, and no include can change it."""
        file, definitions = user.file, self._definitions[name]
        if not any(definer is file for definer, _ in definitions):
            return False
        line = file.first_line_with(name)
        own = definitions.get((file, line))
        if not own or not self._assume_active(file, line):
            return False
        is_uniform = all(each.body == own.body for each in definitions.values())
        return own.segment is user or (is_uniform and name not in self._undefs)

    def _assume_active(self, file: ScannedFile, line: int) -> bool:
        """Whether a `#define` was always active. If so, notes that a cached result assumes it."""
        if is_active := line in self._always_active[file]:
            self._assumed_active.setdefault(file, set()).add(line)
        return is_active

    def _invalidate_all(self) -> None:
        self._queried_names, self._assumed_skipped, self._assumed_active = set(), set(), {}
        self._bodies.queried_operands.clear()
        self._invalidate(None)
