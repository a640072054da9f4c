"""Finds the declarations that a PCH must not move past the headers that use their names.

A PCH reorders headers. So a header that omits an `#include` may compile only with the PCH, and a
call in a header may see another set of overloads. Both are ruled out if each use of a name sees
the same declarations in both orders. Unlike the checks for macros, this one needs the results of
parses, so it is not part of planning.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cindex.indexer.cxx.header_names import DeclaredName, HeaderNames, Prerequisite, UsedName
from cindex.indexer.cxx.pch.include_order import IncludeGraph
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment

_DEFAULT_ARGUMENTS = frozenset({"@N@std@allocator", "@N@std@char_traits"})

_FileSet = int  # A bit set.
_Declarations = list[tuple[ScannedFile, DeclaredName]]


class Visibility(NamedTuple):
    """Whether any of `declarations` precedes `use` must not depend on the PCH."""

    name: str
    use: Segment
    declarations: frozenset[Segment]


@dataclass(eq=False, slots=True)
class _Use:
    """The first use of a name in one parse of a header."""

    name: UsedName
    line: int
    segment: Segment
    header: HeaderNames
    groups: list[_Declarations] | None = None
    """The cached `_groups`. A new declaration affects few of a header's uses."""


class DeclarationOrder:
    def __init__(self) -> None:
        self._uses: dict[ScannedFile, list[_Use]] = defaultdict(list)
        self._declared: dict[str, _Declarations] = defaultdict(list)
        """By unqualified name. A `using` directive is under its namespace, as in `a::b::`."""
        self._checks: dict[ScannedFile, list[Visibility]] = {}
        self._dependents: dict[str, set[_Use]] = defaultdict(set)
        """For each key of `_declared`, the uses whose cached groups depend on it."""
        self._bits: dict[ScannedFile, _FileSet] = {}
        self._closures: dict[ScannedFile, _FileSet] = {}
        self._in_cycles: _FileSet = 0

    def record(self, file: ScannedFile, names: HeaderNames) -> None:
        """Adds what one parse found in a header."""
        for used, line in names.used:
            self._uses[file].append(_Use(used, line, file.segment_at(line), names))
            self._checks.pop(file, None)
        for declared in names.declared:
            key = declared.name or declared.scope
            self._declared[key].append((file, declared))
            for use in self._dependents.pop(key, ()):
                use.groups = None
                self._checks.pop(use.segment.file, None)

    def for_file(self, file: ScannedFile, graph: IncludeGraph) -> list[Visibility]:
        if file not in self._uses:
            return []
        if file not in self._checks:
            self._checks[file] = self._open_checks(file, graph)
        return self._checks[file]

    def _open_checks(self, file: ScannedFile, graph: IncludeGraph) -> list[Visibility]:
        """Leaves out the declarations that the file has, or includes, above the use."""
        checks: dict[tuple[Segment, frozenset[Segment]], str] = {}
        included = [0] * len(file.segments)
        for index, target in graph.get(file, ()):
            closure = self._closure(target, graph, [file])
            included[index + 1 :] = [each | closure for each in included[index + 1 :]]
        known = [each & ~self._in_cycles for each in included]
        for use in self._uses[file]:
            if use.groups is None:
                use.groups = list(filter(None, self._groups(use)))
            above = known[use.segment.index]
            for group in use.groups:
                for other, declared in group:
                    if declared.line <= use.line if other is file else above & self._bit(other):
                        break
                else:
                    others = frozenset(f.segment_at(d.line) for f, d in group if f is not file)
                    checks.setdefault((use.segment, others), use.name.name)
        return [Visibility(name, *check) for check, name in checks.items() if check[1]]

    def _groups(self, use: _Use) -> Iterator[_Declarations]:
        """The declarations that matter to a use. Within a group, any one is as good as another."""
        used, names = use.name, use.header
        same_name = self._look_up(used.name, use)
        own = [each for each in same_name if each[1].scope == used.scope]
        if used.needs is Prerequisite.USING:
            found = (*own, *self._look_up(used.scope, use))
            usings = (each for each in found if each[1].provides is Prerequisite.USING)
            yield [each for each in usings if each[1].within in names.namespaces]
            return
        own = [each for each in own if each[1].provides is not Prerequisite.USING]
        # Aliases that only repeat a type in other namespaces all mean the same.
        originals = {_original_scope(declared, same_name) for _, declared in own}
        equal = [each for each in same_name if {_original_scope(each[1], same_name)} == originals]
        if used.needs is Prerequisite.DEFINITION:
            yield [each for each in own if each[1].provides is Prerequisite.DEFINITION]
        elif used.needs is Prerequisite.DECLARATION:
            # What a class declares, other than classes, is listed only as that class.
            record = used.scope.removesuffix("::").rpartition("::")[2]
            outer = [each for each in equal if used.scope.startswith(each[1].scope)]
            visible = own if used.is_qualified else own + outer
            # An operator for other classes cannot stand in for the chosen one.
            visible = [each for each in visible if _has_operands_of(each[1], used)] or visible
            yield visible or [
                each
                for each in self._look_up(record, use)
                if each[1].provides is Prerequisite.DEFINITION
                and f"{each[1].scope}{record}::" == used.scope
            ]
        candidates: dict[object, _Declarations] = defaultdict(list)
        for other, declared in same_name:
            if declared.original_scope is not None and (other, declared) in equal:
                continue
            if _may_be_chosen(declared, other, used, names) and self._fits(declared, use):
                candidates[declared.scope, declared.symbol].append((other, declared))
        yield from candidates.values()

    def _fits(self, declared: DeclaredName, use: _Use) -> bool:
        """Most headers name many classes and use `<<` somewhere. So another operator counts only
        if its classes are those of the chosen one, or derive from them."""
        if not declared.overload or (operands := use.name.operand_classes) is None:
            return True
        return all(
            # In a USR, a template's dependent arguments follow its name without a separator.
            any(each.startswith(tuple(self._with_bases(record, use))) for each in operands)
            for record in set(declared.overload.classes) - _DEFAULT_ARGUMENTS
        )

    def _with_bases(self, record: str, use: _Use) -> list[str]:
        found = [record]
        for each in found:  # The list grows during the loop.
            namesakes = self._look_up(each.rpartition("@")[2], use)
            found += {base for _, declared in namesakes for base in declared.bases} - set(found)
        return found

    def _look_up(self, key: str, use: _Use) -> _Declarations:
        self._dependents[key].add(use)
        return self._declared.get(key, [])

    def _bit(self, file: ScannedFile) -> _FileSet:
        if file not in self._bits:
            self._bits[file] = 1 << len(self._bits)
        return self._bits[file]

    def _closure(
        self, file: ScannedFile, graph: IncludeGraph, stack: list[ScannedFile]
    ) -> _FileSet:
        """The file and all that it includes. `stack` has the files that led to it."""
        if file in stack:  # An `#include` of such a file may find it only partly read.
            for each in stack[stack.index(file) :]:
                self._in_cycles |= 0 if each.is_toolchain else self._bit(each)
            return 0
        if file not in self._closures:
            closure = self._bit(file)
            for _, target in graph.get(file, ()):
                closure |= self._closure(target, graph, [*stack, file])
            self._closures[file] = closure
        return self._closures[file]


def _has_operands_of(declared: DeclaredName, used: UsedName) -> bool:
    return declared.overload is not None and declared.overload.classes == used.operand_classes


def _original_scope(declared: DeclaredName, namesakes: _Declarations) -> str:
    """The scope of the type that a declaration stands for. An alias may repeat another alias."""
    scope, target, visited = declared.scope, declared.original_scope, set()
    while target is not None and target not in visited:
        visited.add(scope := target)
        targets = {each.original_scope for _, each in namesakes if each.scope == scope}
        target = targets.pop() if len(targets) == 1 else None
    return scope


def _may_be_chosen(
    declared: DeclaredName, file: ScannedFile, used: UsedName, user: HeaderNames
) -> bool:
    """Whether a use that saw this declaration could mean it, and not the one that it found."""
    is_same_scope = declared.scope == used.scope
    is_searched = declared.scope in user.namespaces or declared.scope in user.searched_scopes
    is_in_scope = is_same_scope or (not used.is_qualified and is_searched)
    if overload := declared.overload:
        if file.is_toolchain and (overload.is_template or overload.classes):
            return False  # The standard library spreads these over headers that work in any order.
        is_found = is_in_scope or (not used.is_qualified and overload.is_found_by_arguments)
        return is_found and user.classes.issuperset(overload.classes)
    if declared.symbol:  # It is an error for a specialization to follow a use that would choose it.
        return declared.symbol == used.specialization
    hides = is_in_scope and not is_same_scope and declared.scope.startswith(used.scope)
    return hides and declared.provides is not Prerequisite.USING and not file.is_toolchain
