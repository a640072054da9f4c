"""Keeps the calls that have errors, such as those of a function that has just got a new parameter.

clang keeps the name in such a call, but no longer as a call. It drops a constructor's call
altogether, but then lists the candidates in the notes of the error.
"""

from collections.abc import Iterable

from cindex.indexer.cxx.file_facts import FileFacts
from cindex.indexer.cxx.symbols import SymbolTable, enclosing_function
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.libclang import cursors
from cindex.libclang.callbacks import FileHandle
from cindex.libclang.unit import Diagnostic
from cindex.model.symbols import CALL, FUNCTION_KINDS, REFERENCE, UNRESOLVED

_UNRESOLVED_CALL = REFERENCE | CALL | UNRESOLVED


def add_unresolved_calls(errors: list[Diagnostic], files: UnitFiles, symbols: SymbolTable) -> None:
    for file in {error.file for error in errors if files[error.file].is_project_file}:
        positions = {(error.line, error.column) for error in errors if error.file == file}
        _mark_names(file, positions, files, symbols)
    for error in errors:
        candidates = [note for note in error.notes if _names_callee(error, note)]
        # An error inside `std::make_unique` has a note that says where that was called.
        callers = (note for note in error.notes if note.text.endswith("requested here"))
        if call := next(
            (each for each in (error, *callers) if files[each.file].is_project_file), None
        ):
            _add_candidates(call, candidates, files, symbols)


def _names_callee(error: Diagnostic, note: Diagnostic) -> bool:
    has_wrong_count = error.text.startswith(("too few arguments", "too many arguments"))
    return (
        note.text.endswith("declared here")
        if has_wrong_count
        else note.text.startswith("candidate ")
    )


def _mark_names(
    file: FileHandle, errors: set[tuple[int, int]], files: UnitFiles, symbols: SymbolTable
) -> None:
    """An error at a name's own position means that the call is inside a macro."""
    facts = files[file]
    for occurrence in list(facts.occurrences):
        line, column, symbol, role, container = occurrence
        _, _, _, name, kind, _, _ = symbols.rows[symbol]
        if role != REFERENCE or kind not in FUNCTION_KINDS:
            continue
        is_named = facts.content.startswith(name.encode(), facts.offset(line, column))
        if facts.has_arguments_at(line, column) if is_named else (line, column) in errors:
            del facts.occurrences[occurrence]
            facts.occurrences[line, column, symbol, _UNRESOLVED_CALL, container] = None


def _add_candidates(
    call: Diagnostic, candidates: Iterable[Diagnostic], files: UnitFiles, symbols: SymbolTable
) -> None:
    declarations = (files.unit.cursor_at_location(each.location) for each in candidates)
    for declaration in declarations:
        if declaration.kind in cursors.FUNCTIONS and files.is_in_project(declaration):
            facts, symbol = files[call.file], symbols.cursor_id(declaration)
            # The error about a missing argument is at the end of the call, maybe lines below.
            marked = (o for o in facts.occurrences if o[2] == symbol and o[3] & UNRESOLVED)
            if any(b";" not in _between(facts, each[:2], call) for each in marked):
                continue
            caller = enclosing_function(files.unit.cursor_at_location(call.location))
            container = symbols.cursor_id(caller) if caller else 0
            occurrence = call.line, call.column, symbol, _UNRESOLVED_CALL, container
            files.implicit_facts(call.file, is_on_demand=True).occurrences[occurrence] = None


def _between(facts: FileFacts, name: tuple[int, int], error: Diagnostic) -> bytes:
    start, end = sorted((facts.offset(*name), facts.offset(error.line, error.column)))
    return facts.content[start:end]
