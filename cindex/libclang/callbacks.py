"""What libclang's indexer reports, in the form that both bindings give it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cindex.libclang.binding import Cursor

FileHandle = int
"""A CXFile. 0 stands for the command line and for built-in text."""
Position = tuple[FileHandle, int, int]
"""A file, a line and a column."""


@dataclass(slots=True, eq=False)
class Entity:
    """A CXIdxEntityInfo. Within one run of the indexer, each entity has one object."""

    kind: int
    template_kind: int
    name: bytes
    usr: bytes
    cursor: "Cursor"


Base = tuple[Entity | None, "Cursor"]
"""The class that a base specifier names, if any, and the specifier."""

OnInclusion = Callable[[Position, bytes, int, FileHandle | None], None]
"""Also takes the name as it is written, whether that is in angle brackets, and the file found."""
OnDeclaration = Callable[[Position, Entity, "Cursor", "Cursor", int, list[Base]], None]
"""Also takes the declaration, its semantic container, whether it is a definition, and its bases."""
OnReference = Callable[[Position, Entity, "Cursor", Entity | None, int], None]
"""Also takes the expression or name, the entity that contains it, and its CXSymbolRole."""
