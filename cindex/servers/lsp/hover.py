"""Formats an operator's chain for a hover, as Markdown or as plain text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_CODE_SPAN = re.compile(r"(`[^`]+`)")
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&#|~$!]")


class HoverStep(NamedTuple):
    description: str
    place: str
    """FILE:LINE, as it is displayed."""
    link: str


def as_plain_text(steps: Sequence[HoverStep], notes: Sequence[str]) -> str:
    return "\n".join([*(f"{step.place}: {step.description}" for step in steps), *notes])


def as_markdown(steps: Sequence[HoverStep], notes: Sequence[str]) -> str:
    items = "\n".join(
        f"- {_code(step.description)} [{_escape(step.place)}]({_link_target(step.link)})"
        for step in steps
    )
    return "\n\n".join([items, *map(_sentence, notes)])


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _sentence(text: str) -> str:
    """Keeps the code spans of a note, in which it quotes commands, and escapes the rest."""
    parts = _CODE_SPAN.split(" ".join(text.split()))
    return "".join(part if i % 2 else _escape(part) for i, part in enumerate(parts))


def _escape(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", " ".join(text.splitlines()))


def _link_target(uri: str) -> str:
    """An editor's own URI may have parentheses, which would end the link."""
    return uri.replace("(", "%28").replace(")", "%29").replace(" ", "%20")
