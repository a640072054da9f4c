"""The sentences that explain the marks and gaps of a chain."""

from collections.abc import Iterator

from cindex.query.operators.kernels import UNDEFINED, UNKNOWN_FUNCTION
from cindex.query.operators.python_calls import MAX_FUNCTIONS, NativeCalls
from cindex.query.operators.steps import OperatorStep

_MAX_NAMES = 4


def undefined_note(function: str) -> str:
    if function == UNKNOWN_FUNCTION:
        return "The chain breaks at the kernel: cindex cannot tell which function is registered."
    return f"The chain breaks at the kernel: no indexed file defines {function}."


def notes_on_calls(calls: NativeCalls, name: str) -> Iterator[str]:
    if calls.is_cut_short:
        yield f"Only the nearest {MAX_FUNCTIONS} Python functions were searched for calls."
    elif not calls.links and calls.functions:
        name = calls.functions[0].name
        yield f"The chain breaks in Python: no call in {name} leads to an indexed binding."
    elif not calls.links:
        yield f"The chain breaks in Python: neither the checkout nor a binding defines {name}."
    if calls.left_out:
        more = " and others" if len(calls.left_out) > _MAX_NAMES else ""
        names = ", ".join(calls.left_out[:_MAX_NAMES]) + more
        yield f"It also calls {names}. Give `cindex op` one of those names to follow it."


def notes_on_steps(steps: list[OperatorStep]) -> Iterator[str]:
    yield from (undefined_note(s.name) for s in steps if s.kind == UNDEFINED and s.via != "text")
    if backends := ", ".join(sorted({s.backend or "?" for s in steps if s.via == "text"})):
        yield (
            f"No indexed configuration compiles what is marked [text] ({backends}). "
            "Add one with `cindex build --config NAME` and the flags that enable that backend."
        )
    if any(each.via == "name" for each in steps):
        yield "The steps marked [name] are not certain: their module or class is not known."
    if any(each.via == "call" and each.role == "schema" for each in steps):
        yield "A kernel calls the operators that are marked [call]. `cindex op` follows each."
