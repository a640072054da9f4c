"""JSON with comments and trailing commas, edited in place so that all else stays as written."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

Route = Sequence[str | int]
"""The keys and positions that lead to a value."""

_BLANK = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\r\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
    r"|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"
)
_CLOSERS = {"{": "}", "[": "]"}
_DEEPEST = 100
_LONGEST_INLINE_LIST = 72


class Malformed(Exception):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__(fault)
        self.line = line


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    members: list["_Member"] = field(default_factory=list)


@dataclass
class _Member:
    key: str | int
    start: int
    node: _Node
    comma: int | None


class Document:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if _skip(text, 0) == len(text):  # Nothing but comments is a valid settings file.
            text += (self._newline if text.strip() else "") + "{}" + self._newline
        first_indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = first_indented[1] if first_indented else "    "
        self._read(text)

    def get(self, route: Route = ()) -> Any:
        return self._node(route).value

    def line_of(self, route: Route) -> int:
        return _line(self.text, self._node(route).start)

    def has_comments(self, route: Route) -> bool:
        node = self._node(route)
        pieces = re.finditer(rf"{_SCALAR.pattern}|/", self.text[node.start : node.end])
        return any(piece[0] == "/" for piece in pieces)

    def replace(self, route: Route, value: object) -> None:
        node = self._node(route)
        written = self._written(value, self._indent_at(node.start))
        self._read(self.text[: node.start] + written + self.text[node.end :])

    def add(self, route: Route, value: object, key: str | None = None) -> None:
        """At the end of an object, or with no key of a list."""
        node, text = self._node(route), self.text
        last = node.members[-1] if node.members else None
        outer = self._indent_at(node.start)
        inner = outer + self._step
        if last and "\n" in text[node.start : last.start]:
            inner = self._indent_at(last.start)
        item = ("" if key is None else f"{_scalar(key)}: ") + self._written(value, inner)
        item += "," if last and last.comma is not None else ""
        # After any comment, which stays beside what it is about.
        at = len(text[: node.end - 1].rstrip())
        before, after = text[:at], text[at:]
        if "\n" not in text[at : node.end]:
            after = self._newline + outer + text[node.end - 1 :]
        if last and last.comma is None:
            before = f"{before[: last.node.end]},{before[last.node.end :]}"
        self._read(before + self._newline + inner + item + after)

    def remove(self, route: Route) -> None:
        members = self._node(route[:-1]).members
        member = _member(members, route[-1])
        start, end = member.start, member.node.end
        stays = "" if member.comma is None else self.text[end : member.comma]
        end = end if member.comma is None else member.comma + 1
        if not stays and re.match(r"[ \t]*\r?\n", self.text[end:]):
            start = len(self.text[:start].rstrip())
        text = self.text[:start] + stays + self.text[end:]
        if member.comma is None and len(members) > 1 and (comma := members[-2].comma):
            text = text[:comma] + text[comma + 1 :]
        self._read(text)

    def _read(self, text: str) -> None:
        self.text, self._root = text, _parse(text, _skip(text, 0), 0)
        if (rest := _skip(text, self._root.end)) < len(text):
            _expected(text, rest, "the end of the file")

    def _node(self, route: Route) -> _Node:
        node = self._root
        for step in route:
            node = _member(node.members, step).node
        return node

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _written(self, value: object, indent: str) -> str:
        inner = indent + self._step
        if isinstance(value, dict) and value:
            items = [f"{_scalar(key)}: {self._written(each, inner)}" for key, each in value.items()]
        elif isinstance(value, list) and not _fits_on_a_line(value):
            items = [self._written(each, inner) for each in value]
        else:
            return _scalar(value)
        opener = "{" if isinstance(value, dict) else "["
        body = ",".join(f"{self._newline}{inner}{item}" for item in items)
        return f"{opener}{body}{self._newline}{indent}{_CLOSERS[opener]}"


def _parse(text: str, at: int, depth: int) -> _Node:
    if scalar := _SCALAR.match(text, at):
        return _Node(at, scalar.end(), json.loads(scalar[0], strict=False))
    closer = _CLOSERS.get(text[at : at + 1])
    if not closer:
        _expected(text, at, "a value")
    if depth > _DEEPEST:
        raise Malformed(_line(text, at), f"values are nested more than {_DEEPEST} deep")
    node, at = _Node(at), _skip(text, at + 1)
    while not text.startswith(closer, at):
        start, key = at, len(node.members)
        if closer == "}":
            if not text.startswith('"', at):
                _expected(text, at, "a name in double quotes, or }")
            name = _parse(text, at, depth)
            key, at = name.value, _skip(text, name.end)
            if not text.startswith(":", at):
                _expected(text, at, "a colon")
            at = _skip(text, at + 1)
        child = _parse(text, at, depth + 1)
        at = _skip(text, child.end)
        node.members.append(_Member(key, start, child, at if text.startswith(",", at) else None))
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            _expected(text, at, f"a comma or {closer}")
    values = {member.key: member.node.value for member in node.members}
    node.end, node.value = at + 1, values if closer == "}" else list(values.values())
    return node


def _member(members: list[_Member], key: str | int) -> _Member:
    """Of two with one name the last counts, as it does for the editor."""
    return next(member for member in reversed(members) if member.key == key)


def _skip(text: str, at: int) -> int:
    blank = _BLANK.match(text, at)
    return blank.end() if blank else at


def _expected(text: str, at: int, what: str) -> NoReturn:
    found = f"`{text[at : at + 20].splitlines()[0]}`" if text[at:] else "the end of the file"
    raise Malformed(_line(text, min(at, len(text.rstrip()))), f"expected {what}, but found {found}")


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _fits_on_a_line(values: list[object]) -> bool:
    is_flat = not any(isinstance(each, dict | list) for each in values)
    return is_flat and len(_scalar(values)) <= _LONGEST_INLINE_LIST


def _scalar(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
