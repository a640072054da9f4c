"""Finds the bindings, operators and kernels that a translation unit registers.

The rules of `cmake_presets/operators/` name the calls and initializers that register something.
They are matched in the AST, so it does not matter which macros wrote them.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from cindex.indexer.cxx.file_system import file_system
from cindex.indexer.cxx.registration_values import RuleIndex, ValueReader
from cindex.indexer.cxx.symbols import SymbolTable
from cindex.indexer.cxx.templates import is_in_template
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.model.links import Link
from cindex.model.symbols import REFERENCE, SymbolID
from cindex.workspace.operator_rules import read_operator_rules

_WITH_CODE = cursors.FUNCTIONS | cursors.VARIABLES


def add_registrations(
    files: UnitFiles, symbols: SymbolTable, top_level: Iterable[Cursor], batch: object
) -> None:
    """Must run after libclang's indexer, whose references tell which declarations to look at."""
    rules = _rule_index(files.root_prefix, batch)
    for declaration in _declarations_that_may_register(files, symbols, top_level, rules):
        reader = ValueReader(files, symbols, rules, declaration)
        for node, links in _links_in(reader):
            file, line, column = cursors.position(reader.name_of_call(node))
            if line:
                files[file].links.update(each._replace(line=line, column=column) for each in links)


@lru_cache(maxsize=1)
def _rule_index(root: str, batch: object) -> RuleIndex:
    """`batch` is only part of the cache key: between batches, the rules may be edited."""
    return RuleIndex(read_operator_rules(Path(file_system.location(root))))


def _declarations_that_may_register(
    files: UnitFiles, symbols: SymbolTable, top_level: Iterable[Cursor], rules: RuleIndex
) -> Iterator[Cursor]:
    mentioned = {
        id
        for id, _, scope, name, *_ in symbols.rows.values()
        if name in rules.unqualified_names and scope + name in rules.names
    }
    if not mentioned:
        return
    templates: set[SymbolID] = set()
    for facts in [each for each in files.values() if each.is_project_file]:
        containers = {
            container
            for _, _, symbol, role, container in facts.occurrences
            if symbol in mentioned and role & REFERENCE
        }
        for (_, _, symbol), (cursor, is_template) in facts.declarations.items():
            if symbol in containers and cursor.kind in _WITH_CODE:
                if is_template or is_in_template(cursor):
                    templates.add(symbol)
                else:
                    yield cursor
    for each in top_level if templates else ():
        is_instantiation = each.kind in cursors.FUNCTIONS and symbols.patterns.is_instantiation(
            each
        )
        if is_instantiation and symbols.cursor_id(each) in templates:
            yield each


def _links_in(reader: ValueReader) -> Iterator[tuple[Cursor, list[Link]]]:
    """The links of each node of a declaration. They have no position yet."""
    for node, name in reader.nodes:
        links = []
        for rule in reader.rules.by_name.get(name, ()):
            values = reader.values(rule, node)
            links += [link for each in rule.links for link in each.links(values, 0, 0)]
        for link in [each for each in links if reader.is_lambda(each.target)]:
            called = reader.functions_called_by_lambda(link.target)
            links += [link._replace(role="call", target=each) for each in called]
        if node.kind == cursors.CALL_EXPRESSION and name not in reader.rules.by_name:
            links += _passed_scopes(reader, node)
        if links:
            yield node, links


def _passed_scopes(reader: ValueReader, call: Cursor) -> Iterator[Link]:
    """A function that is given a module or a library fills that scope."""
    callee = clang.getCursorReferenced(call)
    is_helper = callee.kind in (cursors.FUNCTION, cursors.METHOD)
    if is_helper and reader.files.is_in_project(callee):
        for argument in filter(reader.has_scope_type, cursors.arguments(call)):
            source, scope = f"scope:{reader.scope_name(callee)}", reader.scope_of(argument)
            yield Link(0, 0, source, "scope", f"scope:{scope}", "", "")
