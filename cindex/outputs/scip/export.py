"""Writes a SCIP file from a snapshot of the index, holding one document in memory at a time."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cindex import __version__
from cindex.base.files import atomic_replacement, is_within
from cindex.base.report import Reporter, pluralize
from cindex.outputs.scip import messages
from cindex.outputs.scip.documents import DocumentBuilder
from cindex.outputs.scip.information import SymbolDescriber
from cindex.outputs.scip.messages import Index, Message
from cindex.outputs.scip.symbol_table import SymbolTable
from cindex.query.freshness import changed_files
from cindex.scan.suffixes import HEADER_LANGUAGES, SOURCE_LANGUAGES
from cindex.store.database import FileID, Store
from cindex.store.files import all_files
from cindex.store.status import count_pending
from cindex.workspace.checkout import Workspace

_EXTERNAL_SYMBOLS_AT_ONCE = 2000
_SCIP_LANGUAGES = {
    "c": "C",
    "cuda": "CUDA",
    "objective-c": "Objective_C",
    "objective-c++": "Objective_CPP",
}


class ExportCounts(NamedTuple):
    documents: int
    occurrences: int


def export_scip(workspace: Workspace, file: Path, report: Reporter) -> ExportCounts:
    documents = occurrences = 0
    with (
        Store.reading(workspace) as store,
        atomic_replacement(file) as temporary,
        temporary.open("wb") as output,
    ):
        _warn_if_incomplete(store, report)
        # protobuf parses a sequence of messages as one message that has the fields of them all.
        for part in _index_parts(store, report):
            output.write(part.SerializeToString())
            documents += len(part.documents)
            occurrences += sum(len(document.occurrences) for document in part.documents)
    return ExportCounts(documents, occurrences)


def _warn_if_incomplete(store: Store, report: Reporter) -> None:
    if pending := count_pending(store):
        report.warn(f"{pluralize(pending, 'unit')} not parsed yet: run `cindex build`")
    if changed := list(changed_files(store, with_python=False)):
        names = store.workspace.relative(changed[0])
        names += f" and {len(changed) - 1:,} more" if len(changed) > 1 else ""
        report.warn(f"left out {names}, which changed since the last build: run `cindex build`")


def _index_parts(store: Store, report: Reporter) -> Iterator[Message]:
    """The metadata, which has to be first, then each document, and then the external symbols."""
    yield Index(
        metadata={
            "tool_info": {"name": "cindex", "version": __version__},
            "project_root": store.workspace.root.as_uri(),
            "text_document_encoding": messages.UTF8_TEXT,
        }
    )
    # The index's positions may be wrong for a file that has changed.
    paths = {f.id: f.path for f in all_files(store) if f.digest and not f.differs_from_disk()}
    symbols = SymbolTable(store)
    describer = SymbolDescriber(store, symbols, paths)
    builder = DocumentBuilder(store, symbols, describer)
    documents = dict(_document_paths(store.workspace, paths, report))
    default_language = "C" if _has_only_c_sources(documents) else "CPP"
    with report.progress("Exporting", len(documents), "files") as advance:
        for file, path in documents.items():
            part = Index()
            document = part.documents.add(
                relative_path=path,
                language=_language(path, default_language),
                position_encoding=messages.UTF8_CODE_UNIT_OFFSETS,
            )
            builder.fill(document, file)
            yield part
            advance()
    while external := describer.undescribed():  # Describing a class mentions its bases.
        for start in range(0, len(external), _EXTERNAL_SYMBOLS_AT_ONCE):
            part = Index()
            describer.describe(
                part.external_symbols, external[start : start + _EXTERNAL_SYMBOLS_AT_ONCE]
            )
            yield part


def _document_paths(
    workspace: Workspace, paths: Mapping[FileID, str], report: Reporter
) -> Iterator[tuple[FileID, str]]:
    """The files of the checkout, except those in `.cindex/`, which no repository has."""
    for file, path in paths.items():
        if workspace.contains(path) and not is_within(path, workspace.state):
            relative_path = os.fsencode(workspace.relative(path))
            try:
                yield file, relative_path.decode()
            except UnicodeDecodeError:
                name = relative_path.decode(errors="backslashreplace")
                report.warn(f"left out {name}, because a path in SCIP has to be UTF-8")


def _has_only_c_sources(documents: Mapping[FileID, str]) -> bool:
    suffixes = {os.path.splitext(path)[1] for path in documents.values()}
    return {SOURCE_LANGUAGES[each] for each in suffixes if each in SOURCE_LANGUAGES} == {"c"}


def _language(path: str, default: str) -> str:
    """`default` is for a suffix that does not tell the language, such as `.h` or `.inc`."""
    suffix = os.path.splitext(path)[1]
    language = SOURCE_LANGUAGES.get(suffix) or HEADER_LANGUAGES.get(suffix)
    return default if language in (None, "c-header") else _SCIP_LANGUAGES.get(str(language), "CPP")
