"""The sentences that explain the marks and gaps of a chain."""

from collections.abc import Iterator

from cindex.query.operators.kernels import UNDEFINED
from cindex.query.operators.steps import OperatorStep


def undefined_note(function: str) -> str:
    return f"The chain breaks at the kernel: no indexed file defines {function}."


def notes_on_steps(steps: list[OperatorStep]) -> Iterator[str]:
    yield from (undefined_note(s.name) for s in steps if s.kind == UNDEFINED and s.via != "text")
    if backends := ", ".join(sorted({s.backend or "?" for s in steps if s.via == "text"})):
        yield (
            f"No indexed configuration compiles what is marked [text] ({backends}). "
            "Add one with `cindex build --config NAME` and the flags that enable that backend."
        )
    if any(each.via == "name" for each in steps):
        yield "Only the end of the name matches for what is marked [name]."
    if any(each.via == "call" and each.role == "schema" for each in steps):
        yield "A kernel calls the operators that are marked [call]. `cindex op` follows each."
