"""Finds registrations in the text of code that clang did not parse, such as another backend's."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from cindex.model.links import Link
from cindex.model.operator_rules import TextRule
from cindex.scan.identifiers import SourceBytes
from cindex.scan.lexical import COMMENT, LITERAL

_COMMENT_OR_LITERAL = re.compile(f"{COMMENT}|{LITERAL}", re.DOTALL)


def text_links(content: bytes, rules: Iterable[TextRule]) -> set[Link]:
    source = SourceBytes(content)
    code = _COMMENT_OR_LITERAL.sub(_blank_if_comment, source.text)
    return {link for rule in rules for link in _links(source, code, rule)}


def _links(source: SourceBytes, code: str, rule: TextRule) -> Iterator[Link]:
    earlier = list(re.finditer(rule.after, code)) if rule.after else []
    starts = [each.start() for each in earlier]
    for found in re.finditer(rule.matches, code):
        count = bisect_left(starts, found.start())
        groups = [*(each.groupdict() for each in earlier[count - 1 : count]), found.groupdict()]
        values = {name: text for each in groups for name, text in each.items() if text}
        for template in rule.links:
            yield from template.links(values, *source.position(found.start()))


def _blank_if_comment(token: re.Match[str]) -> str:
    return " " * len(token[0]) if token[0].startswith("/") else token[0]
