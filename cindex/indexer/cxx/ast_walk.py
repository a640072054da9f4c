"""Walks the declarations of the checkout, and records what libclang's indexer leaves out.

That is: the calls that the language implies, what the instantiations of templates refer to, the
calls that templates forward, local variables, and a few kinds of written names.
"""

from collections.abc import Iterable

from cindex.indexer.cxx.accesses import AccessClassifier
from cindex.indexer.cxx.attributes import AttributeReader
from cindex.indexer.cxx.file_facts import FileFacts, OccurrenceRow
from cindex.indexer.cxx.forwarding import CallForwarding, FunctionOrigin, is_lambda
from cindex.indexer.cxx.header_requirements import HeaderRequirements
from cindex.indexer.cxx.project_types import ProjectTypes
from cindex.indexer.cxx.special_members import class_of_member, is_defaulted, is_implicit
from cindex.indexer.cxx.symbols import SymbolTable, enclosing_function
from cindex.indexer.cxx.templates import is_in_template
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.indexer.cxx.unreported_names import UnreportedNames
from cindex.indexer.cxx.uses import Use, UseFinder
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.callbacks import FileHandle
from cindex.libclang.cursors import children
from cindex.model.symbols import (
    CALL,
    DECLARATION,
    DEFINITION,
    DYNAMIC,
    FORWARDED,
    IMPLICIT,
    INSTANTIATED,
    REFERENCE,
    SymbolID,
)

_SCOPES = frozenset({cursors.NAMESPACE, cursors.FRIEND, *cursors.TRANSPARENT_SCOPES})
_ATTRIBUTES = (cursors.UNEXPOSED_ATTRIBUTE, cursors.ALIGNED_ATTRIBUTE)
_WITH_SYMBOL = frozenset({*cursors.FUNCTIONS, cursors.VARIABLE, cursors.FIELD, cursors.ENUMERATOR})
_PROJECT_ORIGINS = (FunctionOrigin.WRITTEN, FunctionOrigin.IMPLICIT)

ReportedUses = dict[int, tuple[FileFacts, OccurrenceRow] | None]
"""The AST nodes of the expressions that libclang's indexer has reported. The use of a variable has
its occurrence here, unless the indexer has called it a read or a write."""


class AstWalk:
    def __init__(self, files: UnitFiles, symbols: SymbolTable, reported: ReportedUses) -> None:
        self._files, self._symbols, self._reported = files, symbols, reported
        self._patterns = symbols.patterns
        self._finder = UseFinder(ProjectTypes(files.is_in_project))
        self._forwarding = CallForwarding(self._finder, self._patterns, files.is_in_project)
        self._names = UnreportedNames(files, symbols)
        self._attributes = AttributeReader(files, symbols)
        self._requirements = HeaderRequirements(files, symbols, self._finder.types)
        self._visited: set[int] = set()
        self._with_symbol: dict[tuple[int, int], bool] = {}
        self._defined_on_demand: list[Cursor] = []
        self.files_with_local_classes: set[FileHandle] = set()

    def run(self, top_level: Iterable[Cursor]) -> None:
        """`top_level` has the declarations outside the PCH, and the new instantiations."""
        for declaration in filter(self._files.is_in_project, top_level):
            is_function = declaration.kind in cursors.FUNCTIONS
            if is_function and self._patterns.is_instantiation(declaration):
                self._visit_instantiation(declaration)
            else:
                self._visit(declaration, container=0)
        while self._defined_on_demand:
            if (declaration := self._defined_on_demand.pop()).kind in cursors.FUNCTIONS:
                self._visit_defaulted(declaration)
            else:
                self._visit_instantiation(declaration)

    # Code as it is written.

    def _visit(self, node: Cursor, container: SymbolID) -> None:
        """`node` is a child of a namespace, or of the class `container`."""
        if node.kind in _SCOPES:
            for child in filter(self._files.is_in_project, children(node)):
                self._visit(child, container)
        elif node.kind in cursors.CLASSES:
            self._visit_class(node)
        elif node.kind == cursors.NAMESPACE_ALIAS:
            self._names.add_namespace_alias(node)
        elif node.kind in cursors.FUNCTIONS and is_defaulted(node):
            if not container and not is_in_template(node):  # In its class, it waits for a use.
                self._define_on_demand(node)
        else:
            is_symbol = node.kind in _WITH_SYMBOL
            self._visit_code(node, self._symbols.cursor_id(node) if is_symbol else container)

    def _visit_class(self, record: Cursor) -> None:
        if record.node in self._visited or not clang.isCursorDefinition(record):
            return
        self._visited.add(record.node)
        if enclosing_function(record):
            self.files_with_local_classes.add(cursors.position(record)[0])
        container = self._symbols.cursor_id(record)
        for child in children(record):
            self._visit(child, container)
        if not is_in_template(record):
            self._define_virtual_destructor(record)

    def _visit_code(self, node: Cursor, container: SymbolID) -> None:
        code = self._finder.in_declaration(node)
        self._requirements.add(node, code.uses, container)
        # Templates and default member initializers run as part of other functions.
        is_evaluated = _has_code_to_run(node) and not is_in_template(node)
        accesses, classified = AccessClassifier(node), []
        for use in code.uses:
            if use.target.kind in cursors.FUNCTIONS:
                if self._is_new_call(use, is_evaluated):
                    self._record(use, container, is_on_demand=False)
                if is_evaluated:
                    self._follow(use, container, is_on_demand=False)
            elif (expression := use.node.detail) in self._reported:
                self._define_variable(use.target)
                if unclassified := self._reported[expression]:
                    classified.append((*unclassified, accesses.role(use.node)))
            elif use.node is not node:
                self._names.add_variable(use, container, accesses)
        _add_roles(classified)
        for other in code.other_nodes:
            if other.kind in cursors.CLASSES:
                self._visit_class(other)
            elif other.kind in _ATTRIBUTES:
                self._attributes.read(other, container)
            else:
                self._names.add(other, container)

    def _is_new_call(self, use: Use, is_evaluated: bool) -> bool:
        """Whether the indexer has left out a use of a function of the checkout."""
        name, function, role = use.node, use.target, use.role
        # The indexer does not tell that a virtual operator is called dynamically.
        is_virtual_operator = role & DYNAMIC and name.kind == cursors.NAME_EXPRESSION
        if not (role & IMPLICIT or is_virtual_operator) and name.detail in self._reported:
            return False
        origin = self._forwarding.origin(function)
        if role & IMPLICIT or origin is FunctionOrigin.IMPLICIT:
            return is_evaluated and origin in _PROJECT_ORIGINS
        # A later pass of the indexer reports the members of local classes that the code names.
        return origin is FunctionOrigin.WRITTEN and not enclosing_function(function)

    # Code that clang defines on demand.

    def _visit_instantiation(self, instantiation: Cursor) -> None:
        owner: Cursor | None = instantiation
        while owner and is_lambda(clang.getCursorSemanticParent(owner)):
            owner = enclosing_function(owner)
        container = self._symbols.cursor_id(owner) if owner else 0
        accesses = AccessClassifier(instantiation)
        for use in self._finder.in_declaration(instantiation).uses:
            if (
                use.role & REFERENCE
                and self._has_symbol(use)
                and (
                    use.role & IMPLICIT
                    or (use.target.kind in cursors.FUNCTIONS and is_implicit(use.target))
                    or self._forwarding.is_dependent(use, instantiation)
                )
            ):
                is_variable = use.target.kind in (*cursors.VARIABLES, cursors.FIELD)
                access = accesses.role(use.node) if is_variable else 0
                marked = Use(use.node, use.target, use.role | access | INSTANTIATED)
                self._record(marked, container, is_on_demand=True)
            if use.target.kind in cursors.FUNCTIONS:
                self._follow(use, container, is_on_demand=True)
            elif use.role & REFERENCE:
                self._define_variable(use.target)

    def _define_variable(self, variable: Cursor) -> None:
        """Unlike functions, instantiated variables are not among the top-level declarations."""
        if variable.kind in cursors.VARIABLES and variable.node not in self._visited:
            self._visited.add(variable.node)
            definition = clang.getCursorDefinition(variable)
            if cursors.has_initializer(definition) and self._files.is_in_project(definition):
                is_instantiation = self._patterns.is_instantiation(definition)
                self._defined_on_demand += [definition] if is_instantiation else []

    def _has_symbol(self, use: Use) -> bool:
        """Whether a use in code that clang defined refers to something that the index holds."""
        key = use.target.node, use.role & IMPLICIT
        if (known := self._with_symbol.get(key)) is None:
            known = self._with_symbol[key] = self._is_indexed(use.target, bool(key[1]))
        return known

    def _is_indexed(self, target: Cursor, is_implied: bool) -> bool:
        if target.kind not in cursors.FUNCTIONS:
            is_local = target.kind not in _WITH_SYMBOL or enclosing_function(target)
            return not is_local and bool(cursors.spelling(target))
        if self._forwarding.origin(target) in _PROJECT_ORIGINS:
            return True
        return not (is_implied or self._files.is_in_project(target) or is_implicit(target))

    def _define_on_demand(self, function: Cursor) -> None:
        if function.node not in self._visited:
            self._visited.add(function.node)
            if is_defaulted(function) or is_implicit(function):
                self._defined_on_demand.append(function)
            if function.kind == cursors.CONSTRUCTOR:  # Its class may be an instantiation.
                self._define_virtual_destructor(class_of_member(function))

    def _define_virtual_destructor(self, record: Cursor) -> None:
        """No code need name a virtual destructor for it to be called."""
        destructor = self._finder.members.destructor(record)
        if destructor and clang.CXXMethod_isVirtual(destructor):
            self._define_on_demand(destructor)

    def _visit_defaulted(self, function: Cursor) -> None:
        symbol = self._symbols.cursor_id(function)
        if is_implicit(function):
            file, line, column = cursors.position(function)
            facts = self._files.implicit_facts(file, is_on_demand=True)
            scope = self._symbols.cursor_id(class_of_member(function))
            facts.occurrences[line, column, symbol, DECLARATION | DEFINITION, scope] = None
            for overridden in cursors.overridden_methods(function):
                facts.relations.add((symbol, "override", self._symbols.cursor_id(overridden)))
                if self._files.is_in_project(overridden):
                    self._define_on_demand(overridden)
        for call in self._finder.in_declaration(function).uses:
            if call.role & CALL:
                use = Use(function, call.target, call.role | IMPLICIT)
                if self._has_symbol(use):
                    self._record(use, symbol, is_on_demand=True)
                self._follow(use, symbol, is_on_demand=True)

    # Recording.

    def _follow(self, use: Use, container: SymbolID, is_on_demand: bool) -> None:
        """Records the calls that the callee forwards, and has clang's own functions visited."""
        origin = self._forwarding.origin(use.target)
        if origin is FunctionOrigin.OTHER:
            return
        if origin is not FunctionOrigin.FORWARDING:
            self._define_on_demand(use.target)
        for (_, dynamic), target in self._forwarding.forwarded_calls(use.target).items():
            role = REFERENCE | CALL | FORWARDED | dynamic
            self._record(Use(use.node, target, role), container, is_on_demand)
            self._define_on_demand(target)

    def _record(self, use: Use, container: SymbolID, is_on_demand: bool) -> None:
        file, line, column = cursors.position(use.node)
        if self._files[file].is_project_file:
            facts = self._files.implicit_facts(file, is_on_demand)
            symbol = self._symbols.cursor_id(use.target)
            facts.occurrences[line, column, symbol, use.role, container] = None


def _add_roles(classified: list[tuple[FileFacts, OccurrenceRow, int]]) -> None:
    """A macro may use its argument in several ways. Each way keeps an occurrence of its own."""
    for facts, occurrence, _ in classified:
        facts.occurrences.pop(occurrence, None)
    for facts, (line, column, symbol, role, container), access in classified:
        facts.occurrences[line, column, symbol, role | access, container] = None


def _has_code_to_run(node: Cursor) -> bool:
    is_function = node.kind in cursors.FUNCTIONS
    return bool(clang.isCursorDefinition(node)) if is_function else node.kind == cursors.VARIABLE
