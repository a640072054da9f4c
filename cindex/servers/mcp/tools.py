"""The tools, which have the names of their commands.

The SDK makes a tool's schema from its signature, and its description from its docstring, so those
are written for agents. `server` adds the parameters that all tools share, from which it makes the
`Call`.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import Field

from cindex.api import Index, Results, SourceText, SymbolLocation, open_snapshot
from cindex.api.failures import failure_causes
from cindex.base.report import pluralize
from cindex.formats.plain import PlainFormat
from cindex.formats.reports import description_lines, impact_lines, status_lines
from cindex.workspace.checkout import Workspace

_Name = Annotated[str, Field(description="A symbol's name, FILE:LINE[:COLUMN], or an id")]
_File = Annotated[str, Field(description="A path from the checkout's root, or the end of one")]
_Changed = Annotated[list[str], Field(description="Files, symbols, or FILE:LINE")]
_Depth = Annotated[int, Field(ge=1, description="The number of levels of the tree")]
_Direct = Annotated[bool, Field(description="Leave out the calls of virtual dispatch")]
_MAX_FILES_SHOWN = 3

Answer = tuple[Iterable[str], Iterable[str]]
"""The lines, and the notes."""


class Call(NamedTuple):
    checkout: Workspace
    configuration: str | None
    filtered: Index
    limit: int | None

    def format(self) -> PlainFormat:
        with open_snapshot(self.checkout) as snapshot:
            has_configs = not self.configuration and len(snapshot.configurations()) > 1
        sources = SourceText(self.checkout, is_confined=True)
        return PlainFormat(sources, str(self.checkout.root), has_configs)

    def answer(self, query: str, results: Results[SymbolLocation]) -> Answer:
        return self.format().lines(query, results), results.notes


def def_(call: Call, name: _Name) -> Answer:
    """Where a symbol is defined."""
    return call.answer("def", call.filtered.definitions(name, limit=call.limit))


def decl(call: Call, name: _Name) -> Answer:
    """Where a symbol is declared."""
    return call.answer("decl", call.filtered.declarations(name, limit=call.limit))


def refs(
    call: Call, name: _Name, writes: bool = False, reads: bool = False, text: bool = False
) -> Answer:
    """Where a symbol is used, or only where a variable or field is written or read.
    `text` adds the matches of the name in code that no configuration compiles."""
    found = call.filtered.references(name, reads=reads, writes=writes, text=text, limit=call.limit)
    return call.answer("refs", found)


def callers(call: Call, name: _Name, depth: _Depth = 1, direct: _Direct = False) -> Answer:
    """Who calls a function, including implicit and virtual calls, and calls from Python."""
    return call.answer(
        "callers", call.filtered.callers(name, depth, direct=direct, limit=call.limit)
    )


def callees(call: Call, name: _Name, depth: _Depth = 1, direct: _Direct = False) -> Answer:
    """What a function calls. Each position is that of the call."""
    return call.answer(
        "callees", call.filtered.callees(name, depth, direct=direct, limit=call.limit)
    )


def derived(call: Call, name: _Name) -> Answer:
    """The classes derived from a class, or the overrides of a method, at any depth."""
    return call.answer("derived", call.filtered.derived(name, limit=call.limit))


def bases(call: Call, name: _Name) -> Answer:
    """The bases of a class, or the methods that a method overrides, at any depth."""
    return call.answer("bases", call.filtered.bases(name, limit=call.limit))


def members(call: Call, name: _Name) -> Answer:
    """The members of a class, an enum or a namespace, with their signatures."""
    return call.answer("members", call.filtered.members(name, limit=call.limit))


def outline(call: Call, file: _File) -> Answer:
    """The symbols that a file declares."""
    return call.answer("outline", call.filtered.outline(file, limit=call.limit))


def includers(call: Call, file: _File, depth: _Depth = 1) -> Answer:
    """The #include lines that name a file."""
    return call.answer("includers", call.filtered.includers(file, depth, limit=call.limit))


def search(call: Call, text: str) -> Answer:
    """The C++ symbols whose names have the letters of `text` in order, the best first."""
    return call.answer("search", call.filtered.search(text, limit=call.limit))


def show(call: Call, name: _Name) -> Answer:
    """A symbol's signature, comment and source, its id, and counts of callers and overrides."""
    found = call.filtered.show(name, limit=call.limit)
    return description_lines(call.format(), found), found.notes


def path(
    call: Call, start: _Name, end: _Name, all: bool = False, direct: _Direct = False
) -> Answer:
    """The shortest chain of calls from `start` to `end`, or with `all` the others too.
    It may lead from Python to a kernel. Each line has a callee and the position of its call."""
    found = call.filtered.path(start, end, all=all, direct=direct, limit=call.limit)
    return call.answer("path", found)


def impact(call: Call, changed: _Changed) -> Answer:
    """The functions, translation units, build targets and tests that a change affects."""
    found = call.filtered.impact(*changed, limit=call.limit)
    return impact_lines(call.format(), found, call.limit), found.notes


def op(call: Call, name: str, backend: str | None = None) -> Answer:
    """The steps from a Python function through its binding and schema to its kernels.
    `name` is a Python name, an operator, a kernel or a position."""
    steps = call.filtered.operator(name, backend=backend, limit=call.limit)
    return map(call.format().step, steps), steps.notes


def check(call: Call) -> Answer:
    """The sources that the last build could not parse, by cause. Answers may lack their code."""
    with open_snapshot(call.checkout, call.configuration) as snapshot:
        causes, stale = failure_causes(snapshot), snapshot.staleness_warning()
    relative, lines = call.checkout.relative, []
    for cause, files, example in causes:
        names = ", ".join(map(relative, files[:_MAX_FILES_SHOWN]))
        more = ", ..." if files[_MAX_FILES_SHOWN:] else ""
        lines.append(f"{pluralize(len(files), 'unit')}: {cause} ({names}{more})")
        if example and example.path:
            lines.append(f"  {relative(example.path)}:{example.line}: {example.message}")
    notes = stale, "`cindex check` suggests a fix for each cause." if causes else None
    return lines or ["No unit has errors."], filter(None, notes)


def status(call: Call) -> Answer:
    """What is indexed, and whether the index is up to date."""
    with open_snapshot(call.checkout, call.configuration) as snapshot:
        counts, stale = snapshot.status(), snapshot.staleness_warning(with_python=True)
    return status_lines(counts), [stale or "The index is up to date."]


QUERIES = (
    *(def_, decl, refs, callers, callees, path, impact, derived, bases, members, show, search),
    *(outline, includers, op),
)
"""The tools that take filters and a limit."""
REPORTS = (check, status)
