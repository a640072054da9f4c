"""What is extracted from one Python file. Names are dotted, and start with a top-level module.

A name may have `()` as a part: `m.Model.().run` is the attribute `run` of what calling `m.Model`
returns. A name that starts with `?` is an attribute of a value about which nothing is known.
"""

from typing import Literal, NamedTuple

PYTHON = "python"
CALL_RESULT = "()"
UNKNOWN_VALUE = "?"

PythonKind = Literal[
    "module", "class", "function", "method", "variable", "import", "inherited", "exports"
]
"""`inherited`: the module or class also has the attributes of the target, which is a base class or
the module of an `import *`. `exports`: the target has the names in `__all__`, between spaces."""
DEFINITION_KINDS = frozenset({"module", "class", "function", "method", "variable"})


class PythonName(NamedTuple):
    """A statement that binds a name in a module or a class."""

    name: str
    kind: PythonKind
    target: str
    """The name that is imported or assigned, if there is one."""
    line: int
    column: int
    start_line: int
    start_column: int
    end_line: int
    end_column: int


class PythonUse(NamedTuple):
    """A position at which code uses a name."""

    line: int
    column: int
    is_call: int
    container_line: int
    """The line of the name of the enclosing function or class, or 0."""
