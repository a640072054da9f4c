"""What a line of shell would run, worked out without running it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

_IN_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_EXPANSION = rf"`[^`]*`|\${_IN_PARENTHESES}|\$\{{[^}}]*\}}|\$[A-Za-z_]\w*"
_IN_DOUBLE_QUOTES = rf"""\\.|`[^`]*`|\${_IN_PARENTHESES}|\$(?!\()|[^"\\`$]"""
_PIECE = rf"""[^\s;&|()<>'"\\`$]+|\\.|'[^']*'|"(?:{_IN_DOUBLE_QUOTES})*"|{_EXPANSION}|\$(?!\()"""
_PIECES = re.compile(_PIECE)
_TOKEN = re.compile(
    r"\s*(?:(?P<end>#.*|$)|(?P<redirection>\d*[<>]+[&|]?|&>>?)|(?P<operator>[;&|]+|[()])"
    rf"|(?P<word>(?:{_PIECE})+))"
)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(rf'\\["\\`$]|{_EXPANSION}')
_NEEDS_EXPANDING = re.compile(r"""['"\\`$]""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "export"})
_SHELLS = frozenset({"sh", "bash", "dash"})
# How Automake names a source that may be in the build directory or in the source directory.
_AUTOMAKE_SOURCE_DIRECTORY = re.compile(r"test -f '[^']*' \|\| echo '([^']*)'")
_MOST_STEPS = 100_000
_MOST_NESTING = 20
_LONGEST_VALUE = 2**20


class NotShellError(ValueError):
    """The line is prose, such as a compiler's warning, or is cut short."""


@dataclass(frozen=True)
class Simple:
    """One program and its arguments."""

    directory: str
    """Where `cd` has led: absolute, or from where the line started."""
    words: tuple[str, ...]
    unknown: tuple[str, ...]
    """The substitutions and variables that stand in `words` as they were written."""


Substitute = Callable[[str, str], str | None]
"""Gives the output of a command run in a directory, or None if that can't be had."""


def simple_commands(
    line: str, variables: Mapping[str, str], substitute: Substitute
) -> list[Simple]:
    """The commands of a line, taking every branch of it."""
    return list(_Shell(variables, substitute).run(_statements(line)))


def _statements(line: str) -> list[list[str]]:
    """The unexpanded words of each command. A parenthesis is a statement of its own."""
    statements: list[list[str]] = [[]]
    position, redirected = 0, False
    while token := _TOKEN.match(line, position):
        position, kind = token.end(), token.lastgroup
        if kind == "end":
            return [words for words in statements if words]
        if kind == "operator":
            statements += [[token[kind]], []] if token[kind] in ("(", ")") else [[]]
        elif kind == "word" and not redirected and (statements[-1] or token[kind] not in _KEYWORDS):
            statements[-1].append(token[kind])
        redirected = kind == "redirection"
    raise NotShellError(line)


class _Shell:
    def __init__(self, variables: Mapping[str, str], substitute: Substitute) -> None:
        self._variables = dict(variables)
        self._substitute = substitute
        self._directories = [""]  # One for each open subshell.
        self._unknown: list[str] = []
        self._steps = 0

    def run(self, statements: list[list[str]], depth: int = 0) -> Iterator[Simple]:
        pending = statements[::-1]
        while pending:
            self._steps += 1
            if self._steps > _MOST_STEPS or depth > _MOST_NESTING:
                raise NotShellError("its loops are too long or too deep")
            match pending.pop():
                case ["("]:
                    self._directories.append(self._directories[-1])
                case [")"]:
                    self._directories = self._directories[:-1] or self._directories
                case ["for", name, "in", *values]:
                    body = _take_loop_body(pending)
                    for value in self._expand_all(values):
                        self._variables[name] = value
                        yield from self.run(body, depth + 1)
                case words:
                    yield from self._run_command(words, depth)

    def _run_command(self, written: list[str], depth: int) -> Iterator[Simple]:
        self._unknown = []
        if all(map(_ASSIGNMENT.match, written)):
            for name, _, value in (each.partition("=") for each in written):
                self._variables[name] = " ".join(self._expand(value))[:_LONGEST_VALUE]
                if self._unknown:
                    del self._variables[name]
            return
        match self._expand_all(written):
            case ["cd" | "pushd", *_, directory]:
                self._directories[-1] = os.path.join(self._directories[-1], directory)
            case [shell, "-c" | "-ec", script, *_] if os.path.basename(shell) in _SHELLS:
                yield from self.run([["("], *_statements(script), [")"]], depth + 1)
            case [_, *_] as words:
                yield Simple(self._directories[-1], tuple(words), tuple(self._unknown))

    def _expand_all(self, written: list[str]) -> list[str]:
        return [word for each in written for word in self._expand(each)]

    def _expand(self, written: str) -> list[str]:
        if not _NEEDS_EXPANDING.search(written):
            return [written]
        words = [""]
        for piece in _PIECES.findall(written):
            if piece[0] == "'":
                words[-1] += piece[1:-1]
            elif piece[0] == '"':
                words[-1] += _SPECIAL_IN_DOUBLE_QUOTES.sub(self._in_double_quotes, piece[1:-1])
            elif piece[0] == "\\":
                words[-1] += piece[1]
            elif piece[0] not in "`$" or piece == "$" or (value := self._value(piece)) is None:
                words[-1] += piece
            else:
                first, *others = re.split(r"\s+", value)
                words[-1:] = [words[-1] + first, *others]
        return [word for word in words if word]

    def _in_double_quotes(self, special: re.Match[str]) -> str:
        value = special[0][1] if special[0][0] == "\\" else self._value(special[0])
        return special[0] if value is None else value

    def _value(self, expansion: str) -> str | None:
        if expansion.startswith(("`", "$(")):
            value = self._output(expansion.removeprefix("$")[1:-1].strip())
        elif (name := expansion.strip("${}")) == "PWD":
            value = self._output("pwd")
        else:
            value = self._variables.get(name)
        if value is None:
            self._unknown.append(expansion)
        return value

    def _output(self, command: str) -> str | None:
        if automake := _AUTOMAKE_SOURCE_DIRECTORY.fullmatch(command):
            return automake[1]
        return self._substitute(command, self._directories[-1])


def _take_loop_body(pending: list[list[str]]) -> list[list[str]]:
    body, depth = [], 1
    while pending and depth:
        body.append(pending.pop())
        depth += {"for": 1, "done": -1}.get(body[-1][0], 0)
    return body
