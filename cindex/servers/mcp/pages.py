"""Cuts an answer into pages, so that one call cannot fill an agent's context."""

import re
from collections.abc import Iterable

LINES_PER_PAGE = 100
_CHARACTERS_PER_PAGE = 12_000
_MAX_LINE_LENGTH = 1000


def page(lines: Iterable[str], notes: Iterable[str], offset: int) -> str:
    """Every page has the notes, as any page may be the one that an agent acts on."""
    every, shown, size = list(lines), list[str](), 0
    for line in every[offset : offset + LINES_PER_PAGE]:
        shown.append(line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}...")
        if (size := size + len(shown[-1])) > _CHARACTERS_PER_PAGE:
            break
    end = offset + len(shown)
    if end < len(every):
        shown.append(f"[Lines {offset + 1}-{end} of {len(every)}. For more, pass offset={end}.]")
    elif offset:
        shown.append(f"[The answer ends after line {len(every)}.]")
    # A note names the flags of the command line, which are the parameters of a tool.
    shown += (f"Note: {each}".replace("`--limit`", "`limit`") for each in notes)
    return as_valid_text("\n".join(shown))


def as_valid_text(text: str) -> str:
    """JSON cannot carry the surrogates in the name of a file that is not UTF-8."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)
