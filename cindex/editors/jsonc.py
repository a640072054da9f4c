"""Edits JSON with comments and trailing commas (JSONC), leaving all other text as it was."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

JsonPath = Sequence[str | int]
"""The object keys and list indices that lead from the root to a value."""

_SPACE_AND_COMMENTS = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\r\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
    r"|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"
)
_CLOSING_BRACKETS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100
_MAX_ONE_LINE_LIST_LENGTH = 72


class JsoncError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class _JsonNode:
    """A value, with its offsets in the text."""

    start: int
    end: int
    value: Any
    members: list["_JsonMember"] = field(default_factory=list)

    def member(self, key: str | int) -> "_JsonMember":
        """If a key occurs twice the last one counts, as it does in VS Code."""
        return next(member for member in reversed(self.members) if member.key == key)


@dataclass
class _JsonMember:
    """A member of an object, which starts at its key, or a list element, whose key is its index."""

    key: str | int
    start: int
    node: _JsonNode
    comma_offset: int | None = None


class JsoncDocument:
    """The text of a JSONC file. Each edit changes `text`, which is then parsed again."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if _next_token(text, 0) == len(text):  # A settings file may hold nothing but comments.
            text += (self._newline if text.strip() else "") + "{}" + self._newline
        first_indented_key = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent_step = first_indented_key[1] if first_indented_key else "    "
        self._set_text(text)

    def get(self, path: JsonPath = ()) -> Any:
        return self._node(path).value

    def line_of(self, path: JsonPath) -> int:
        return _line_number(self.text, self._node(path).start)

    def has_comments(self, path: JsonPath) -> bool:
        node = self._node(path)
        return "/" in _SCALAR.sub("", self.text[node.start : node.end])

    def replace(self, path: JsonPath, value: object) -> None:
        node = self._node(path)
        replacement = self._format(value, self._indent_at(node.start))
        self._set_text(self.text[: node.start] + replacement + self.text[node.end :])

    def append(self, path: JsonPath, value: object, key: str | None = None) -> None:
        """Add a last member to the object at `path`, or without `key` to the list at `path`."""
        node, text = self._node(path), self.text
        last = node.members[-1] if node.members else None
        outer_indent = self._indent_at(node.start)
        indent = outer_indent + self._indent_step
        if last and "\n" in text[node.start : last.start]:
            indent = self._indent_at(last.start)
        addition = ("" if key is None else f"{_one_line(key)}: ") + self._format(value, indent)
        # Insert after any trailing comment, so that the comment stays beside its member.
        offset = len(text[: node.end - 1].rstrip())
        before, after = text[:offset], text[offset:]
        if "\n" not in text[offset : node.end]:  # Move the closing bracket to a line of its own.
            after = self._newline + outer_indent + text[node.end - 1 :]
        if last and last.comma_offset is None:
            before = f"{before[: last.node.end]},{before[last.node.end :]}"
        elif last:
            addition += ","  # The user writes trailing commas.
        self._set_text(before + self._newline + indent + addition + after)

    def remove(self, path: JsonPath) -> None:
        parent = self._node(path[:-1])
        member = parent.member(path[-1])
        start, end = member.start, member.node.end
        text_before_comma = ""  # This is kept, because it may hold a comment.
        if member.comma_offset is not None:
            text_before_comma = self.text[end : member.comma_offset]
            end = member.comma_offset + 1
        if not text_before_comma and re.match(r"[ \t]*\r?\n", self.text[end:]):
            start = len(self.text[:start].rstrip())  # Leave no blank line.
        text = self.text[:start] + text_before_comma + self.text[end:]
        was_last_of_several = member.comma_offset is None and len(parent.members) > 1
        if was_last_of_several and (comma := parent.members[-2].comma_offset):
            text = text[:comma] + text[comma + 1 :]  # Strict JSON allows no trailing comma.
        self._set_text(text)

    def _set_text(self, text: str) -> None:
        self._root = _parse_value(text, _next_token(text, 0), depth=0)
        self.text = text
        if (offset := _next_token(text, self._root.end)) < len(text):
            _raise_expected("the end of the file", text, offset)

    def _node(self, path: JsonPath) -> _JsonNode:
        node = self._root
        for key in path:
            node = node.member(key).node
        return node

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _format(self, value: object, indent: str) -> str:
        inner = indent + self._indent_step
        if isinstance(value, dict) and value:
            opening = "{"
            items = [f"{_one_line(key)}: {self._format(value[key], inner)}" for key in value]
        elif isinstance(value, list) and not _fits_on_one_line(value):
            opening = "["
            items = [self._format(item, inner) for item in value]
        else:
            return _one_line(value)
        body = ",".join(f"{self._newline}{inner}{item}" for item in items)
        return f"{opening}{body}{self._newline}{indent}{_CLOSING_BRACKETS[opening]}"


def _parse_value(text: str, offset: int, depth: int) -> _JsonNode:
    if scalar := _SCALAR.match(text, offset):
        return _JsonNode(offset, scalar.end(), json.loads(scalar[0], strict=False))
    closing = _CLOSING_BRACKETS.get(text[offset : offset + 1])
    if not closing:
        _raise_expected("a value", text, offset)
    if depth > _MAX_DEPTH:
        line = _line_number(text, offset)
        raise JsoncError(line, f"values are nested more than {_MAX_DEPTH} deep")
    start = offset
    members: list[_JsonMember] = []
    offset = _next_token(text, offset + 1)
    while not text.startswith(closing, offset):
        key, value_offset = _parse_key(text, offset) if closing == "}" else (len(members), offset)
        member = _JsonMember(key, offset, _parse_value(text, value_offset, depth + 1))
        members.append(member)
        offset = _next_token(text, member.node.end)
        if text.startswith(",", offset):
            member.comma_offset = offset
            offset = _next_token(text, offset + 1)
        elif not text.startswith(closing, offset):
            _raise_expected(f"a comma or {closing}", text, offset)
    by_key = {member.key: member.node.value for member in members}
    value = by_key if closing == "}" else list(by_key.values())
    return _JsonNode(start, offset + 1, value, members)


def _parse_key(text: str, offset: int) -> tuple[str, int]:
    """Parse `"key":`, and return the key and the offset of its value."""
    if not text.startswith('"', offset):
        _raise_expected("a name in double quotes, or }", text, offset)
    key = _parse_value(text, offset, depth=0)
    colon = _next_token(text, key.end)
    if not text.startswith(":", colon):
        _raise_expected("a colon", text, colon)
    return key.value, _next_token(text, colon + 1)


def _next_token(text: str, offset: int) -> int:
    skipped = _SPACE_AND_COMMENTS.match(text, offset)
    return skipped.end() if skipped else offset


def _raise_expected(expected: str, text: str, offset: int) -> NoReturn:
    excerpt = text[offset : offset + 20]
    found = f"`{excerpt.splitlines()[0]}`" if excerpt else "the end of the file"
    line = _line_number(text, min(offset, len(text.rstrip())))
    raise JsoncError(line, f"expected {expected}, but found {found}")


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _fits_on_one_line(values: list[object]) -> bool:
    is_flat = not any(isinstance(value, dict | list) for value in values)
    return is_flat and len(_one_line(values)) <= _MAX_ONE_LINE_LIST_LENGTH


def _one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
