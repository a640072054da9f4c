"""Records the names in the arguments of attributes, such as the mutex in `GUARDED_BY(mutex_)`.

libclang has no cursors for these arguments, but it prints them, with macros expanded. Members and
parameters are looked up here. libclang cannot look a name up in a namespace, so queries do that.
"""

import re
from collections.abc import Iterator

from cindex.indexer.cxx.symbols import SymbolTable, enclosing_function
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.libclang import cursors
from cindex.libclang.api import as_text, clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import canonical_type, class_of, spelling
from cindex.model.symbols import CALL, IMPLICIT, REFERENCE, SymbolID

# The attributes whose arguments are expressions. Others, such as `format(printf)`, take keywords.
_ATTRIBUTE = re.compile(
    r"""\b( (?:pt_)?guarded_by | acquired_(?:before|after) | \w+_capability | \w*locks?_\w+
          | cleanup | aligned | alignas | _Alignas | launch_bounds | enable_if | diagnose_if
          | (?:counted|sized)_by\w* )
        \(( (?: [^()] | \( (?: [^()] | \([^()]*\) )* \) )* )\)""",
    re.VERBOSE,
)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_NAME = re.compile(r"(->|\.)?\b([^\W\d]\w*(?:::\w+)*)")
# For a list of expressions, clang prints the addresses of the AST nodes. Numbers are in decimal.
_ADDRESS = re.compile(r"\b0x[0-9a-f]{7,}\b")
_KEYWORDS = frozenset({"true", "false", "nullptr", "sizeof", "alignof", "const", "unsigned"})
_SUPPRESS_INITIALIZERS, _TERSE_OUTPUT = 6, 17  # CXPrintingPolicyProperty


class AttributeReader:
    def __init__(self, files: UnitFiles, symbols: SymbolTable) -> None:
        self._files, self._symbols = files, symbols
        self._read: set[int] = set()

    def read(self, attribute: Cursor, container: SymbolID) -> None:
        """Records the names in all attributes of the declaration that this attribute is on."""
        if attribute.node in self._read:
            return
        self._read.add(attribute.node)
        declaration = cursors.declaration_of_attribute(attribute)
        if not (found := _ATTRIBUTE.findall(_STRING.sub('""', _printed(declaration)))):
            return
        file, *start = cursors.position(declaration)
        facts = self._files[file]
        if not facts.is_project_file:
            return
        own_file, *own_start = cursors.position(attribute)
        if own_file == file and own_start[0] >= start[0] - 1:  # Else a redeclaration inherited it.
            start = own_start
        line, column = start
        for attribute_name, arguments in found:
            role = REFERENCE | (CALL | IMPLICIT if attribute_name == "cleanup" else 0)
            self._add_expressions(declaration, _ADDRESS.findall(arguments), container)
            for name, targets in self._look_up(arguments, declaration):
                line, column = facts.find_in_declaration(name.rpartition("::")[2], line, column)
                if targets is None:
                    facts.name_references.add((line, column, name, "attribute", role, container))
                for symbol in map(self._symbols.cursor_id, targets or ()):
                    facts.occurrences[line, column, symbol, role, container] = None

    def _add_expressions(
        self, declaration: Cursor, addresses: list[str], container: SymbolID
    ) -> None:
        for address in addresses:
            kind, node = cursors.UNEXPOSED_EXPRESSION, int(address, 16)
            root = Cursor(kind, 0, declaration.node, node, declaration.unit)
            for name in (root, *cursors.descendants(root, cursors.NAME_EXPRESSIONS)):
                target = clang.getCursorReferenced(name)
                if target.kind <= cursors.LAST_DECLARATION and not enclosing_function(target):
                    file, line, column = cursors.position(name)
                    symbol = self._symbols.cursor_id(target)
                    self._files[file].occurrences[line, column, symbol, REFERENCE, container] = None

    def _look_up(self, text: str, declaration: Cursor) -> Iterator[tuple[str, list[Cursor] | None]]:
        """Each name, with the members that it means. None if it belongs to a namespace."""
        members_named = self._symbols.patterns.members_named
        scope = clang.getCursorSemanticParent(declaration)
        count = clang.Cursor_getNumArguments(declaration)
        parameters = (clang.Cursor_getArgument(declaration, n) for n in range(count))
        types = {spelling(each): canonical_type(each) for each in parameters}
        classes: list[Cursor] = []  # Those that may have the member after a `.` or a `->`.
        for operator, name in _NAME.findall(text):
            if name == "this":
                classes = [scope]
            elif name in types and not operator:
                classes = _classes_behind(types[name])
            elif name not in _KEYWORDS:
                if not operator:
                    classes = [scope] if scope.kind in cursors.CLASSES else []
                found = next(filter(None, (members_named(each, name) for each in classes)), [])
                yield name, found if found or operator else None
                classes = _classes_behind(canonical_type(found[0])) if found else []


def _classes_behind(type: Type) -> list[Cursor]:
    """The class of a value, a pointer or a function's result, and that of a smart pointer."""
    if type.kind == cursors.FUNCTION_TYPE:
        type = clang.getResultType(type)
    while type.kind in cursors.POINTER_TYPES:
        type = clang.getPointeeType(type)
    if not (record := class_of(type)):
        return []
    return [record, *filter(None, [class_of(clang.Type_getTemplateArgumentAsType(type, 0))])]


def _printed(declaration: Cursor) -> str:
    """The declaration without its body or initializer."""
    policy = clang.getCursorPrintingPolicy(declaration)
    for setting in (_SUPPRESS_INITIALIZERS, _TERSE_OUTPUT):
        clang.PrintingPolicy_setProperty(policy, setting, 1)
    text = as_text(clang.getCursorPrettyPrinted(declaration, policy))
    clang.PrintingPolicy_dispose(policy)
    return text
