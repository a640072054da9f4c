"""Tells whether a precompiled header (PCH) may have caused the errors of a parse on top of it.

`genuine` are the errors that parses without a PCH have had, in any unit.
"""

import re

from cindex.model.facts import MAX_ERRORS, ParseError, ParseResult

# Errors that the order of headers cannot cause. nvcc accepts this code, so CUDA projects have many.
_ORDER_INDEPENDENT_ERROR = re.compile(
    r"cannot use '(?:throw|try)' in __(?:global|device)__ function"
    r"|expected a for, while, or do-while loop to follow '#pragma"
)


def can_stand_for_plain_parse(result: ParseResult, genuine: set[ParseError]) -> bool:
    """Whether a parse without the PCH would have the same errors, if any."""
    return (
        not _header_order_may_explain_errors(result)
        or any(error.is_missing_file for error in result.errors)
        or genuine.issuperset(result.errors)
    )


def tells_if_command_fails(result: ParseResult, genuine: set[ParseError]) -> bool:
    """Whether a parse without the PCH would likewise be clean, or likewise have some error."""
    return (
        result.has_host_call_in_device_code
        or any(_ORDER_INDEPENDENT_ERROR.match(error.message) for error in result.errors)
        or can_stand_for_plain_parse(result, genuine)
    )


def _header_order_may_explain_errors(result: ParseResult) -> bool:
    """True if errors were cut off, or one has no order-independent error at its place (`[:3]`)."""
    explained = {e[:3] for e in result.errors if _ORDER_INDEPENDENT_ERROR.match(e.message)}
    return len(result.errors) == MAX_ERRORS or any(e[:3] not in explained for e in result.errors)
