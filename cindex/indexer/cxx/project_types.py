"""Tells which templates of libraries were instantiated for a type of the checkout.

Only those can call functions of the checkout, so the others are never looked into.
"""

from collections.abc import Callable, Iterator

from cindex.indexer.cxx.special_members import ImplicitMember, class_of_member
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import canonical_type, class_of


class ProjectTypes:
    def __init__(self, is_in_project: Callable[[Cursor], bool]) -> None:
        self._is_in_project = is_in_project
        self._known: dict[int, bool] = {}

    def involves(self, type: Type) -> bool:
        """Whether a canonical type is, or is made from, a class or an enum of the checkout."""
        if (known := self._known.get(type.node)) is None:
            is_tag = type.kind in (cursors.RECORD_TYPE, cursors.ENUM_TYPE)
            known = is_tag and self._is_in_project(clang.getTypeDeclaration(type))
            known = self._known[type.node] = known or any(map(self.involves, _parts_of(type)))
        return known

    def class_of(self, type: Type) -> Cursor | None:
        """The class of a canonical type, if that type `involves` the checkout."""
        record = class_of(type)
        return record if record and self.involves(type) else None

    def involves_function(self, function: Cursor) -> bool:
        """Whether a function of a library, or its class, was instantiated for the checkout."""
        parent = class_of_member(function)
        if parent.kind in cursors.CLASSES and self.involves(canonical_type(parent)):
            return True
        template = clang.getSpecializedCursorTemplate(function)
        if isinstance(function, ImplicitMember) or template.kind != cursors.FUNCTION_TEMPLATE:
            return False
        # libclang gives the template arguments only for a cursor of this kind.
        plain = Cursor(cursors.FUNCTION, 0, function.node, function.detail, function.unit)
        count = clang.Cursor_getNumTemplateArguments(plain)
        arguments = (clang.Cursor_getTemplateArgumentType(plain, n) for n in range(count))
        return any(map(self.involves, (canonical_type(function), *arguments)))


def _parts_of(type: Type) -> Iterator[Type]:
    if type.kind in cursors.POINTER_TYPES:
        yield clang.getPointeeType(type)
    elif type.kind in cursors.ARRAY_TYPES:
        yield clang.getArrayElementType(type)
    elif type.kind == cursors.FUNCTION_TYPE:
        yield clang.getResultType(type)
        yield from (clang.getArgType(type, n) for n in range(clang.getNumArgTypes(type)))
    elif type.kind == cursors.RECORD_TYPE:
        count = clang.Type_getNumTemplateArguments(type)
        yield from (clang.Type_getTemplateArgumentAsType(type, n) for n in range(count))
        outer = clang.getCursorSemanticParent(clang.getTypeDeclaration(type))
        if outer.kind in cursors.CLASSES:
            yield canonical_type(outer)
