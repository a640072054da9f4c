"""Answers LSP requests, each from a new snapshot of the index.

The server runs beside clangd and the user's Python server, and the editor merges their answers.
So it answers only what those cannot, and otherwise returns null.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from cindex import __version__
from cindex.api import NothingFound, OperatorChain, OperatorStep, Snapshot, open_snapshot
from cindex.base.errors import CindexError
from cindex.servers.lsp import hover
from cindex.servers.lsp.documents import Documents
from cindex.workspace.checkout import Workspace

_PYTHON_AND_YAML_SUFFIXES = (".py", ".pyi", ".yaml", ".yml")

_Params = types.ImplementationParams | types.HoverParams | types.ReferenceParams
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _Request:
    index: Snapshot
    documents: Documents
    position: str
    """The cursor, as the FILE:LINE:COLUMN of a query."""


def _native_chain(request: _Request) -> OperatorChain:
    """Empty unless the chain leaves Python. Otherwise every Python function would get a hover."""
    with suppress(NothingFound):
        chain = request.index.operator(request.position)
        if any(step.role != "python" for step in chain.steps):
            return chain
    return OperatorChain([], [])


class OperatorServer(LanguageServer):
    def __init__(self, checkout: Workspace, configuration: str | None) -> None:
        # pygls would misplace incremental changes after a form feed, so ask for the whole text.
        super().__init__("cindex", __version__, types.TextDocumentSyncKind.Full)
        self._checkout, self._configuration = checkout, configuration
        self._last_warning: str | None = None
        # pygls sets attributes on a handler, which a bound method does not allow.
        self.feature(types.TEXT_DOCUMENT_IMPLEMENTATION)(
            lambda params: self._answer(params, self._kernels, in_cxx=False)
        )
        self.feature(types.TEXT_DOCUMENT_HOVER)(
            lambda params: self._answer(params, self._chain, in_cxx=False)
        )
        self.feature(types.TEXT_DOCUMENT_REFERENCES)(
            lambda params: self._answer(params, self._python_callers, in_cxx=True)
        )

    def _answer(
        self, params: _Params, query: Callable[[_Request], _Result], in_cxx: bool
    ) -> _Result | None:
        """`in_cxx` says whether the query is for C++ files, or else for Python and YAML files."""
        documents = Documents(self.workspace)
        document = documents.at_uri(params.text_document.uri)
        if not document or document.path.endswith(_PYTHON_AND_YAML_SUFFIXES) == in_cxx:
            return None
        if not (position := document.index_position(params.position)):
            return None
        try:
            with open_snapshot(self._checkout, self._configuration) as index:
                return query(_Request(index, documents, position))
        except NothingFound:
            return None  # Most names in a file have nothing to do with an operator.
        except (CindexError, OSError) as error:
            self._warn_once(" ".join(str(error).splitlines()))
            return None

    def _kernels(self, request: _Request) -> list[types.Location] | None:
        chain = _native_chain(request)
        self._warn_once(request.index.staleness_warning())
        places = dict.fromkeys(
            (step.file, step.line, step.column) for step in chain.steps if step.role == "kernel"
        )
        if not places and chain.notes:
            self._show(types.MessageType.Info, " ".join(chain.notes))
        return [
            request.documents.at_path(file).nearest_location(line, column)
            for file, line, column in places
        ] or None

    def _chain(self, request: _Request) -> types.Hover | None:
        if not (chain := _native_chain(request)).steps:
            return None
        steps = [self._hover_step(request.documents, step) for step in chain.steps]
        warnings = request.index.staleness_warning(), request.index.unread_file_warning()
        notes = [*chain.notes, *filter(None, warnings)]
        text_document = self.client_capabilities.text_document
        formats = text_document and text_document.hover and text_document.hover.content_format
        if types.MarkupKind.Markdown in (formats or ()):
            kind, text = types.MarkupKind.Markdown, hover.as_markdown(steps, notes)
        else:
            kind, text = types.MarkupKind.PlainText, hover.as_plain_text(steps, notes)
        return types.Hover(types.MarkupContent(kind, text))

    def _hover_step(self, documents: Documents, step: OperatorStep) -> hover.HoverStep:
        location = documents.at_path(step.file).nearest_location(step.line, step.column)
        line = location.range.start.line + 1
        place = f"{self._checkout.relative(step.file)}:{line}"
        return hover.HoverStep(step.describe(), place, f"{location.uri}#L{line}")

    def _python_callers(self, request: _Request) -> list[types.Location] | None:
        callers = request.index.callers(request.position)
        places = dict.fromkeys(
            (each.file, each.line, each.column) for each in callers if each.language == "python"
        )
        if places:
            self._warn_once(request.index.staleness_warning())
        locations = (
            request.documents.at_path(file).location(line, column) for file, line, column in places
        )
        return list(filter(None, locations)) or None

    def _warn_once(self, warning: str | None) -> None:
        """Shows a warning unless it is also the previous one. None means that all is well again."""
        if warning and warning != self._last_warning:
            self._show(types.MessageType.Warning, warning)
        self._last_warning = warning

    def _show(self, severity: types.MessageType, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(severity, f"cindex: {message}"))
