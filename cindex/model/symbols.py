"""Symbols and their occurrences, as queries see them."""

from typing import Literal, NamedTuple

SymbolID = int
"""A signed 64-bit hash of the symbol's USR. See `model.facts.symbol_id`."""

RelationKind = Literal["base", "override"]

CXX = "cxx"
"""The language of every symbol from clang. C, C++ and CUDA share headers, and therefore symbols."""

FUNCTION_KINDS = frozenset(
    {"function", "method", "static-method", "constructor", "destructor", "conversion"}
)
VARIABLE_KINDS = frozenset({"variable", "static-variable", "field"})
CLASS_KINDS = frozenset({"class", "struct", "union"})

# The bits of an occurrence's role. Up to `IMPLICIT`, the values are those of CXSymbolRole.
DECLARATION, DEFINITION, REFERENCE, READ, WRITE = 1, 2, 4, 8, 16
CALL, DYNAMIC, ADDRESS_OF, IMPLICIT = 32, 64, 128, 256
INSTANTIATED = 512
"""The reference is in a template, and only an instantiation tells which symbol it means."""
FORWARDED = 1024
"""The code calls a template, such as `std::make_unique`, and that template makes the call."""
UNRESOLVED = 2048
"""The call has an error, and the symbol is one of its candidates."""
ROLE_NAMES = {
    DECLARATION: "declaration",
    DEFINITION: "definition",
    REFERENCE: "reference",
    READ: "read",
    WRITE: "write",
    CALL: "call",
    DYNAMIC: "dynamic",
    ADDRESS_OF: "address-of",
    IMPLICIT: "implicit",
    INSTANTIATED: "instantiated",
    FORWARDED: "forwarded",
    UNRESOLVED: "unresolved",
}


class Symbol(NamedTuple):
    id: SymbolID
    scope: str
    """The enclosing namespaces and classes, as in `a::B::`. Empty for a global symbol."""
    name: str
    kind: str
    language: str

    @property
    def qualified_name(self) -> str:
        return self.scope + self.name


class SourceRange(NamedTuple):
    """The text of a whole declaration. The end is the position after its last character."""

    start_line: int
    start_column: int
    end_line: int
    end_column: int


class Occurrence(NamedTuple):
    """A position at which a symbol is declared, defined or referred to."""

    file: str
    line: int
    column: int
    symbol: SymbolID
    role: int
    container: SymbolID
    """The symbol whose declaration or body contains the occurrence, or 0."""
    variant: int
    """Which variant of the file has it: macros can make a header differ by translation unit."""
    range: SourceRange | None
    """None unless this is a declaration in the checkout."""
