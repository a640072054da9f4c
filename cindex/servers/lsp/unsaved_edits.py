"""Finds a position of one version of a file in another version of that file."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_DOTTED_NAME = re.compile(rb"[\w\x80-\xff]+(?:(?:\.|::)[\w\x80-\xff]+)*")


class BytePosition(NamedTuple):
    """A line, and an offset into its UTF-8 bytes. Both count from 0."""

    line: int
    offset: int


class _Block(NamedTuple):
    """Lines of the source version, and the lines that take their place in the target version."""

    source: range
    target: range
    is_unchanged: bool


class LineDiff:
    def __init__(self, source: Sequence[bytes], target: Sequence[bytes]) -> None:
        self._source, self._target = source, target
        self._blocks = _compare(source, target)

    def translate(self, position: BytePosition) -> BytePosition | None:
        """The same place in the target. None if the name at `position` is no longer there."""
        if not (block := self._block_with(position.line)):
            return None
        if block.is_unchanged:
            return position._replace(line=block.target[block.source.index(position.line)])
        # The line was edited. Its names keep their meaning, so look for the same name nearby.
        names = _DOTTED_NAME.finditer(self._source[position.line])
        name = next((each for each in names if each.start() <= position.offset < each.end()), None)
        if not name:
            return None
        before = _occurrences(name[0], self._source, block.source)
        after = _occurrences(name[0], self._target, block.target)
        if not after:
            return None
        ordinal = before.index(BytePosition(position.line, name.start()))
        line, offset = after[min(ordinal, len(after) - 1)]
        return BytePosition(line, offset + position.offset - name.start())

    def nearest(self, position: BytePosition) -> BytePosition:
        """Like `translate`, but falls back to the start of the edit that removed the name."""
        block = self._block_with(position.line)
        line = min(block.target.start if block else position.line, len(self._target) - 1)
        return self.translate(position) or BytePosition(max(line, 0), 0)

    def _block_with(self, line: int) -> _Block | None:
        return next((block for block in self._blocks if line in block.source), None)


def _compare(source: Sequence[bytes], target: Sequence[bytes]) -> list[_Block]:
    # SequenceMatcher can take quadratic time, so it gets only what lies between the common ends.
    start = _common_length(source, target)
    end = _common_length(source[start:][::-1], target[start:][::-1])
    source_end, target_end = len(source) - end, len(target) - end
    matcher = SequenceMatcher(None, source[start:source_end], target[start:target_end])
    return [
        _Block(range(start), range(start), is_unchanged=True),
        *(
            _Block(range(start + i, start + j), range(start + k, start + m), tag == "equal")
            for tag, i, j, k, m in matcher.get_opcodes()
        ),
        _Block(range(source_end, len(source)), range(target_end, len(target)), is_unchanged=True),
    ]


def _common_length(first: Sequence[bytes], second: Sequence[bytes]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _occurrences(name: bytes, lines: Sequence[bytes], numbers: range) -> list[BytePosition]:
    return [
        BytePosition(number, match.start())
        for number in numbers
        for match in _DOTTED_NAME.finditer(lines[number])
        if match[0] == name
    ]
