"""Leads from the instantiation of a template back to the declarations as they are written."""

from collections import defaultdict

from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.cursors import LAST_DECLARATION, children, raw_location, spelling

_MEMBERS_WITHOUT_LINK = (cursors.FIELD, cursors.ENUMERATOR)  # libclang knows no pattern for these.


class Patterns:
    """The *pattern* of an instantiation is the declaration that clang instantiated it from."""

    def __init__(self) -> None:
        self._patterns: dict[int, Cursor] = {}
        self._members: dict[int, dict[str, list[Cursor]]] = {}

    def of(self, declaration: Cursor) -> Cursor:
        """The pattern of a declaration, or the declaration itself if it is no instantiation."""
        if (pattern := self._patterns.get(declaration.node)) is None:
            pattern = self._patterns[declaration.node] = self._find(declaration)
        return pattern

    def is_instantiation(self, declaration: Cursor) -> bool:
        return bool(self.of(declaration).node != declaration.node)

    def members_named(self, record: Cursor, name: str) -> list[Cursor]:
        """Looks a name up in a class as it is written, and then in its bases."""
        pending, visited = [record], set()
        while pending:
            members = self._members_of(each := self.of(pending.pop()))
            if name in members:
                return members[name]
            if each.node not in visited:  # A template can derive from its own specialization.
                visited.add(each.node)
                pending += members.get("", ())
        return []

    def _find(self, declaration: Cursor) -> Cursor:
        if declaration.kind in _MEMBERS_WITHOUT_LINK:
            return self._member_of_pattern(declaration)
        if pattern := _variable_template(declaration):
            return pattern
        # libclang gives a template for an explicit specialization too. But only an instantiation
        # has the location of its template.
        location, written, template = raw_location(declaration), declaration, declaration
        while (template := clang.getSpecializedCursorTemplate(template)).kind <= LAST_DECLARATION:
            for each in (template, clang.getCursorDefinition(template)):
                if each.kind <= LAST_DECLARATION and raw_location(each) == location:
                    written = each
        return written

    def _member_of_pattern(self, member: Cursor) -> Cursor:
        parent = clang.getCursorSemanticParent(member)
        if member.kind == cursors.ENUMERATOR:  # libclang links no enum either, so use its class.
            parent = clang.getCursorSemanticParent(parent)
        if parent.kind not in cursors.CLASSES or not self.is_instantiation(parent):
            return member
        location = raw_location(member)
        written = self._members_of(self.of(parent)).get(spelling(member), ())
        return next((each for each in written if raw_location(each) == location), member)

    def _members_of(self, record: Cursor) -> dict[str, list[Cursor]]:
        """The members of a class by name, with its enumerators. Its bases have the name ""."""
        if record.node not in self._members:
            members = self._members[record.node] = defaultdict(list)
            definition = clang.getCursorDefinition(record)
            pending = children(definition) if definition.kind in cursors.CLASSES else []
            for child in pending:  # The list grows during the loop.
                if child.kind == cursors.BASE_SPECIFIER:
                    base = clang.getTypeDeclaration(cursors.canonical_type(child))
                    members[""] += [base] if base.kind in cursors.CLASSES else []
                elif child.kind <= LAST_DECLARATION and (name := spelling(child)):
                    members[name].append(child)
                    pending += children(child) if child.kind == cursors.ENUM else []
        return self._members[record.node]


def _variable_template(variable: Cursor) -> Cursor | None:
    """libclang links no instantiation to a variable template, but the two have one location."""
    if variable.kind != cursors.UNEXPOSED_DECLARATION:  # The kind of both.
        return None
    written: Cursor = clang.getCursor(variable.unit, clang.getCursorLocation(variable))
    is_same = written.kind in cursors.VARIABLES and spelling(written) == spelling(variable)
    return written if is_same else None


def is_in_template(declaration: Cursor) -> bool:
    """Whether a declaration is a template or a member of one, and so may have dependent code."""
    while declaration.kind <= LAST_DECLARATION and declaration.kind != cursors.NAMESPACE:
        if declaration.kind in (cursors.FUNCTION_TEMPLATE, *cursors.CLASS_TEMPLATES):
            return True
        declaration = clang.getCursorSemanticParent(declaration)
    return False
