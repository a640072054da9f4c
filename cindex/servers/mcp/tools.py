"""The tools. The SDK makes a tool's schema from its signature, and its description from its
docstring, so those are written for agents. A tool has the name of its command."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from cindex.api import Index, Results, SourceText, SymbolLocation, open_snapshot
from cindex.api.failures import failure_causes
from cindex.base.report import pluralize
from cindex.formats.plain import PlainFormat
from cindex.formats.reports import description_lines, impact_lines, status_lines
from cindex.servers.mcp.pages import page
from cindex.workspace.checkout import Workspace

_Name = Annotated[str, Field(description="A symbol's name, FILE:LINE[:COLUMN], or an id")]
_File = Annotated[str, Field(description="A path from the checkout's root, or the end of one")]
_Globs = Annotated[tuple[str, ...], Field(description="Globs of files, from the checkout's root")]
_Kind = Annotated[str, Field(description="Such as method, or class,struct")]
_Depth = Annotated[int, Field(ge=1, description="The number of levels of the tree")]
_Direct = Annotated[bool, Field(description="Leave out the calls of virtual dispatch")]
_Offset = Annotated[int, Field(ge=0, description="The number of lines to skip")]
_MAX_FILES_SHOWN = 3


class Tools:
    def __init__(self, checkout: Workspace, configuration: str | None) -> None:
        self._checkout, self._configuration = checkout, configuration

    def def_(
        self,
        name: _Name,
        include: _Globs = (),
        exclude: _Globs = (),
        kind: _Kind = "",
        offset: _Offset = 0,
    ) -> str:
        """Where a symbol is defined."""
        return self._page("def", self._index(include, exclude, kind).definitions(name), offset)

    def decl(
        self,
        name: _Name,
        include: _Globs = (),
        exclude: _Globs = (),
        kind: _Kind = "",
        offset: _Offset = 0,
    ) -> str:
        """Where a symbol is declared."""
        return self._page("decl", self._index(include, exclude, kind).declarations(name), offset)

    def refs(
        self,
        name: _Name,
        writes: bool = False,
        reads: bool = False,
        text: bool = False,
        include: _Globs = (),
        exclude: _Globs = (),
        offset: _Offset = 0,
    ) -> str:
        """Where a symbol is used, or only where a variable or field is written or read.
        `text` adds the matches of the name in code that no configuration compiles."""
        index = self._index(include, exclude)
        return self._page(
            "refs", index.references(name, reads=reads, writes=writes, text=text), offset
        )

    def callers(
        self,
        name: _Name,
        depth: _Depth = 1,
        direct: _Direct = False,
        include: _Globs = (),
        exclude: _Globs = (),
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """Who calls a function, including implicit and virtual calls, and calls from Python."""
        found = self._index(include, exclude).callers(name, depth, direct=direct, limit=limit)
        return self._page("callers", found, offset)

    def callees(
        self,
        name: _Name,
        depth: _Depth = 1,
        direct: _Direct = False,
        include: _Globs = (),
        exclude: _Globs = (),
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """What a function calls. Each position is that of the call."""
        found = self._index(include, exclude).callees(name, depth, direct=direct, limit=limit)
        return self._page("callees", found, offset)

    def derived(
        self, name: _Name, include: _Globs = (), exclude: _Globs = (), offset: _Offset = 0
    ) -> str:
        """The classes derived from a class, or the overrides of a method, at any depth."""
        return self._page("derived", self._index(include, exclude).derived(name), offset)

    def bases(self, name: _Name, offset: _Offset = 0) -> str:
        """The bases of a class, or the methods that a method overrides, at any depth."""
        return self._page("bases", self._index().bases(name), offset)

    def members(self, name: _Name, kind: _Kind = "", offset: _Offset = 0) -> str:
        """The members of a class, an enum or a namespace, with their signatures."""
        return self._page("members", self._index(kind=kind).members(name), offset)

    def outline(self, file: _File, kind: _Kind = "", offset: _Offset = 0) -> str:
        """The symbols that a file declares."""
        return self._page("outline", self._index(kind=kind).outline(file), offset)

    def includers(
        self,
        file: _File,
        depth: _Depth = 1,
        include: _Globs = (),
        exclude: _Globs = (),
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """The #include lines that name a file."""
        found = self._index(include, exclude).includers(file, depth, limit=limit)
        return self._page("includers", found, offset)

    def search(
        self,
        text: str,
        include: _Globs = (),
        exclude: _Globs = (),
        kind: _Kind = "",
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """The C++ symbols whose names have the letters of `text` in order, the best first."""
        found = self._index(include, exclude, kind).search(text, limit=limit)
        return self._page("search", found, offset)

    def show(
        self,
        name: _Name,
        include: _Globs = (),
        kind: _Kind = "",
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """A symbol's signature, comment and source, its id, and counts of callers and overrides."""
        found = self._index(include, kind=kind).show(name, limit=limit)
        return page(description_lines(self._format(), found), found.notes, offset)

    def path(
        self,
        start: _Name,
        end: _Name,
        all: bool = False,
        direct: _Direct = False,
        exclude: _Globs = (),
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """The shortest chain of calls from `start` to `end`, or with `all` the others too.
        It may lead from Python to a kernel. Each line has a callee and the position of its call."""
        found = self._index(exclude=exclude).path(start, end, all=all, direct=direct, limit=limit)
        return self._page("path", found, offset)

    def impact(
        self,
        changed: Annotated[list[str], Field(description="Files, symbols, or FILE:LINE")],
        include: _Globs = (),
        exclude: _Globs = (),
        limit: int | None = None,
        offset: _Offset = 0,
    ) -> str:
        """The tests, build targets, translation units and functions that a change affects."""
        impact = self._index(include, exclude).impact(*changed, limit=limit)
        return page(impact_lines(self._format(), impact, limit), impact.notes, offset)

    def op(self, name: str, backend: str | None = None, offset: _Offset = 0) -> str:
        """The steps from a Python function through its binding and schema to its kernels.
        `name` is a Python name, an operator, a kernel or a position."""
        steps = self._index().operator(name, backend=backend)
        return page(map(self._format().step, steps), steps.notes, offset)

    def check(self, offset: _Offset = 0) -> str:
        """The sources that the last build could not parse, by cause. Answers may be partial."""
        with open_snapshot(self._checkout, self._configuration) as snapshot:
            causes, stale = failure_causes(snapshot), snapshot.staleness_warning()
        relative, lines = self._checkout.relative, []
        for cause, files, example in causes:
            names = ", ".join(map(relative, files[:_MAX_FILES_SHOWN]))
            more = ", ..." if files[_MAX_FILES_SHOWN:] else ""
            lines.append(f"{pluralize(len(files), 'unit')}: {cause} ({names}{more})")
            if example and example.path:
                lines.append(f"  {relative(example.path)}:{example.line}: {example.message}")
        notes = stale, "`cindex check` suggests a fix for each cause." if causes else None
        return page(lines or ["No unit has errors."], filter(None, notes), offset)

    def status(self) -> str:
        """What is indexed, and whether the index is up to date."""
        with open_snapshot(self._checkout, self._configuration) as snapshot:
            status, stale = snapshot.status(), snapshot.staleness_warning(with_python=True)
        return page(status_lines(status), [stale or "The index is up to date."], offset=0)

    def _index(
        self, include: Iterable[str] = (), exclude: Iterable[str] = (), kind: str = ""
    ) -> Index:
        index = Index(self._checkout, self._configuration, is_confined=True)
        return index.filtered(include=include, exclude=exclude, kind=kind or ())

    def _format(self) -> PlainFormat:
        with open_snapshot(self._checkout) as snapshot:
            has_configs = not self._configuration and len(snapshot.configurations()) > 1
        sources = SourceText(self._checkout, is_confined=True)
        return PlainFormat(sources, str(self._checkout.root), has_configs)

    def _page(self, query: str, results: Results[SymbolLocation], offset: int) -> str:
        return page(self._format().lines(query, results), results.notes, offset)
