"""Links lead from Python names to operators, and from operators to their kernels.

Each end of a link is a *node*, which is written `KIND:NAME`:

    python:torch._C._nn.gelu   a Python name that native code provides
    operator:aten::add.Tensor  an operator
    kernel:add                 the name under which kernels are registered
    function:phi::AddKernel    the C++ functions with this qualified name
    symbol:-1234               the C++ function with this ID
    lambda:3:9:5:2             the lambda with this source range, in the link's file
    variable:add_stub          a C++ variable through which a kernel calls another
    scope:@-1234               the module, class or library that a C++ function or table fills

A name can contain a scope, as in `python:@-1234.twice`, because another file may be the one that
tells which module that is. `?` stands for a scope that nothing tells.
"""

import re
from typing import Literal, NamedTuple

from cindex.model.symbols import SourceRange, SymbolID

LinkRole = Literal[
    "schema",
    "binding",
    "class",
    "operator",
    "kernel",
    "infer",
    "backward",
    "invoke",
    "call",
    "scope",
]
"""What the target is to the source. A schema and a bound class have no target. `call` leads from
the source of a lambda's link to a function that the lambda calls."""

NODE_KINDS = ("python", "operator", "kernel", "function", "variable", "scope")
"""Those that a rule can spell."""
UNKNOWN_SCOPE = "?"


class Link(NamedTuple):
    line: int
    column: int
    source: str
    role: LinkRole
    target: str
    """Empty if there is none, or if the code computes it."""
    backend: str
    data_type: str


def split_node(node: str) -> tuple[str, str]:
    """The kind and the name."""
    kind, _, name = node.partition(":")
    return kind, name


def symbol_of_node(node: str) -> SymbolID | None:
    return int(found[1]) if (found := re.fullmatch(r"symbol:(-?\d{1,19})", node)) else None


def range_of_lambda(node: str) -> SourceRange | None:
    """None if the node is no lambda."""
    found = re.fullmatch(r"lambda:(\d{1,9}):(\d{1,9}):(\d{1,9}):(\d{1,9})", node)
    return SourceRange(*map(int, found.groups())) if found else None


def node_key(node: str) -> str:
    """What a node is looked up by. It has no scope, and an operator's overloads share it."""
    kind, name = split_node(node)
    if kind == "python":
        return name.rpartition(".")[2]
    if kind == "operator":
        return name.rpartition("::")[2].partition(".")[0]
    return name
