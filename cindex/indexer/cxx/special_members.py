"""Works out what constructors and destructors do for the bases and fields of their class.

libclang shows only the initializers that are written, so the language's rules are applied here.
"""

from enum import StrEnum
from typing import NamedTuple

from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.cursors import canonical_type, children, class_of, raw_location, spelling

_NOT_THROWING = (1, 4)  # CXCursor_ExceptionSpecificationKind: `throw()` and `noexcept`.


class Special(StrEnum):
    """A kind of special member. The value is the end of its USR, with the class's name and USR."""

    DEFAULT_CONSTRUCTOR = "@F@{name}#"
    COPY_CONSTRUCTOR = "@F@{name}#&1${usr}#"
    MOVE_CONSTRUCTOR = "@F@{name}#&&${usr}#"
    DESTRUCTOR = "@F@~{name}#"


# Real AST nodes are aligned to 8 bytes, so a class's node plus one of these is the address of none.
_NODE_OFFSETS = {special: offset for offset, special in enumerate(Special, 1)}


class ImplicitMember(Cursor):
    """Stands for a constructor or a destructor that the compiler supplies.

    clang declares such a member when it is first needed. If that happens in a later PCH than the
    class's own, libclang cannot list it. To libclang, this is the cursor of the class.
    """

    record: Cursor
    special: Special
    # These hide the fields of the structure, which keep the values of the class.
    kind: int = 0
    node: int = 0

    @classmethod
    def of(cls, record: Cursor, special: Special) -> "ImplicitMember":
        member = cls.copy_of(record)
        member.record, member.special = record, special
        member.kind = cursors.DESTRUCTOR if special is Special.DESTRUCTOR else cursors.CONSTRUCTOR
        member.node = record.node + _NODE_OFFSETS[special]
        return member


class ImpliedCode(NamedTuple):
    """What a function runs without saying so."""

    calls: list[Cursor]
    field_initializers: list[Cursor]
    """The default member initializers, which are expressions."""


class SpecialMembers:
    def __init__(self) -> None:
        self._methods: dict[int, list[Cursor]] = {}
        self._virtual: dict[int, dict[int, Cursor]] = {}
        self._found: dict[tuple[int, Special], Cursor | None] = {}

    def methods(self, record: Cursor) -> list[Cursor]:
        if record.node not in self._methods:
            self._methods[record.node] = cursors.methods(record)
        return self._methods[record.node]

    def destructor(self, record: Cursor | None) -> Cursor | None:
        return self.find(record, Special.DESTRUCTOR) if record else None

    def implied_by(self, function: Cursor) -> ImpliedCode:
        """`function` is a constructor or a destructor that is defined."""
        record, code = class_of_member(function), ImpliedCode([], [])
        if record.kind == cursors.UNION:
            return code
        bases = {base.node: base for base, _ in cursors.bases(record)} | self._virtual_bases(record)
        parts: list[tuple[Cursor, Cursor | None]] = [(base, base) for base in bases.values()]
        parts += [(field, class_of(canonical_type(field))) for field in cursors.fields(record)]
        # A constructor that throws destroys what it has constructed.
        if function.kind == cursors.DESTRUCTOR or _may_throw(function):
            code.calls.extend(filter(None, (self.destructor(type) for _, type in parts)))
        initialized = _initialized_parts(function)
        if function.kind == cursors.DESTRUCTOR or record.node in initialized:  # It delegates.
            return code
        special = (is_defaulted(function) and special_kind(function)) or Special.DEFAULT_CONSTRUCTOR
        is_inherited = _is_inherited_constructor(function)
        for part, type in parts:
            if part.node in initialized:
                continue
            if special is Special.DEFAULT_CONSTRUCTOR and (value := _initializer_of(part)):
                code.field_initializers.append(value)
            elif type:
                origins = self.methods(type) if is_inherited else ()
                inherited = next((each for each in origins if _is_origin(each, function)), None)
                code.calls.extend(filter(None, [inherited or self.find(type, special)]))
        return code

    def find(self, record: Cursor, special: Special) -> Cursor | None:
        """None if the member does nothing, or is a template."""
        if (record.node, special) not in self._found:
            self._found[record.node, special] = self._look_up(record, special)
        return self._found[record.node, special]

    def _virtual_bases(self, record: Cursor) -> dict[int, Cursor]:
        """Those at any depth, by AST node. The most derived class constructs and destroys them."""
        if record.node not in self._virtual:
            found = self._virtual[record.node] = {}
            for base, is_virtual in cursors.bases(record):
                found |= self._virtual_bases(base) | ({base.node: base} if is_virtual else {})
        return self._virtual[record.node]

    def _look_up(self, record: Cursor, special: Special) -> Cursor | None:
        definition = clang.getCursorDefinition(record)
        if definition.kind not in cursors.CLASSES or not clang.can_list_members:
            return None
        if clang.isPODType(canonical_type(definition)):
            return None
        methods = self.methods(definition)
        kinds = (cursors.DESTRUCTOR,) if special is Special.DESTRUCTOR else (cursors.CONSTRUCTOR,)
        candidates = [each for each in methods if each.kind in kinds]
        if found := next((each for each in candidates if special_kind(each) is special), None):
            return as_implicit_member(found)
        if special is Special.DEFAULT_CONSTRUCTOR and not all(map(is_implicit, candidates)):
            return None
        if special is Special.MOVE_CONSTRUCTOR and any(map(_prevents_implicit_move, methods)):
            return self.find(record, Special.COPY_CONSTRUCTOR)
        return ImplicitMember.of(definition, special)


def as_implicit_member(function: Cursor) -> Cursor:
    """The `ImplicitMember` for a function, if there is one. A virtual destructor needs none."""
    special = special_kind(function)
    if special and is_implicit(function) and not clang.CXXMethod_isVirtual(function):
        return ImplicitMember.of(class_of_member(function), special)
    return function


def class_of_member(function: Cursor) -> Cursor:
    if isinstance(function, ImplicitMember):
        return function.record
    parent: Cursor = clang.getCursorSemanticParent(function)
    return parent


def special_kind(function: Cursor) -> Special | None:
    if isinstance(function, ImplicitMember):
        return function.special
    if function.kind == cursors.DESTRUCTOR:
        return Special.DESTRUCTOR
    if clang.CXXConstructor_isDefaultConstructor(function):
        return Special.DEFAULT_CONSTRUCTOR
    if clang.CXXConstructor_isCopyConstructor(function):
        return Special.COPY_CONSTRUCTOR
    return Special.MOVE_CONSTRUCTOR if clang.CXXConstructor_isMoveConstructor(function) else None


def is_defaulted(function: Cursor) -> bool:
    """Whether the compiler supplies a member function's body."""
    return isinstance(function, ImplicitMember) or bool(clang.CXXMethod_isDefaulted(function))


def is_implicit(function: Cursor) -> bool:
    """Whether the compiler supplies a member function's declaration too."""
    if not is_defaulted(function):
        return _is_inherited_constructor(function)
    return raw_location(function) == raw_location(class_of_member(function))


def _may_throw(constructor: Cursor) -> bool:
    specification = clang.getCursorExceptionSpecificationType
    return is_defaulted(constructor) or specification(constructor) not in _NOT_THROWING


def _prevents_implicit_move(method: Cursor) -> bool:
    is_special = (
        special_kind(method) in (Special.COPY_CONSTRUCTOR, Special.DESTRUCTOR)
        or clang.CXXMethod_isCopyAssignmentOperator(method)
        or clang.CXXMethod_isMoveAssignmentOperator(method)
    )
    return bool(is_special) and not is_implicit(method)


def _is_inherited_constructor(function: Cursor) -> bool:
    """clang gives the constructor that `using Base::Base` declares the name of the base."""
    if function.kind != cursors.CONSTRUCTOR:
        return False
    return _name(function) != _name(class_of_member(function))


def _is_origin(method: Cursor, inherited: Cursor) -> bool:
    def parameters(function: Cursor) -> list[int]:
        type = canonical_type(function)
        return [clang.getArgType(type, n).node for n in range(clang.getNumArgTypes(type))]

    return _name(method) == _name(inherited) and parameters(method) == parameters(inherited)


def _name(declaration: Cursor) -> str:
    return spelling(declaration).partition("<")[0]


def _initialized_parts(function: Cursor) -> set[int]:
    """The AST nodes of the fields and the classes that a constructor's initializer list names."""
    nodes, follows_field = set(), False
    for child in () if is_defaulted(function) else children(function):
        if child.kind == cursors.MEMBER_REFERENCE:
            nodes.add(clang.getCursorReferenced(child).node)
        elif child.kind in cursors.EXPRESSIONS and not follows_field:
            nodes.add(clang.getTypeDeclaration(canonical_type(child)).node)
        follows_field = child.kind == cursors.MEMBER_REFERENCE
    return nodes


def _initializer_of(part: Cursor) -> Cursor | None:
    """Of the expressions in a field's declaration, only the initializer ends where that ends."""
    last = children(part)[-1:] if part.kind == cursors.FIELD else ()
    if not last or last[0].kind not in cursors.EXPRESSIONS or clang.Cursor_isBitField(part):
        return None
    return last[0] if cursors.raw_end(last[0]) == cursors.raw_end(part) else None
