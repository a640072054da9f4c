"""Works out which commands a line of shell script would run, without running any.

"Word" has its POSIX meaning in this module: a token that expands to zero or more arguments.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

_IN_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"  # Nested up to three deep.
_EXPANSION = rf"`[^`]*`|\${_IN_PARENTHESES}|\$\{{[^}}]*\}}|\$[A-Za-z_]\w*"
_IN_DOUBLE_QUOTES = rf"""\\.|`[^`]*`|\${_IN_PARENTHESES}|\$(?!\()|[^"\\`$]"""
_QUOTED = rf"""\\.|'[^']*'|"(?:{_IN_DOUBLE_QUOTES})*\""""
_WORD_PART = rf"""[^\s;&|()<>'"\\`$]+|{_QUOTED}|{_EXPANSION}|\$(?!\()"""
_WORD_PARTS = re.compile(_WORD_PART)
_TOKEN = re.compile(
    r"\s*(?:(?P<end>#.*|$)|(?P<redirection>\d*[<>]+[&|]?|&>>?)|(?P<operator>[;&|]+|[()])"
    rf"|(?P<word>(?:{_WORD_PART})+))"
)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(rf'\\["\\`$]|{_EXPANSION}')
_NEEDS_EXPANDING = re.compile(r"""['"\\`$]""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "export"})
_SHELLS = frozenset({"sh", "bash", "dash"})
# Automake puts this command in backticks before a source's name. Group 1 is the source directory.
_AUTOMAKE_SOURCE_DIRECTORY = re.compile(r"test -f '[^']*' \|\| echo '([^']*)'")
_MAX_STATEMENTS = 100_000
_MAX_NESTING = 20
_MAX_VALUE_LENGTH = 2**20


class ShellSyntaxError(ValueError):
    """The line is not shell script: it is truncated, or is text such as a compiler's warning."""


@dataclass(frozen=True)
class SimpleCommand:
    """One program and its arguments."""

    cd_path: str
    """The result of the `cd` commands before it: absolute, or relative to the line's directory."""
    arguments: tuple[str, ...]
    unexpanded: tuple[str, ...]
    """The substitutions and variables of unknown value. They stay in `arguments` as written."""


Substitute = Callable[[str, str], str | None]
"""Takes a command and its directory, and returns its output, or None if the output is unknown."""


def parse_line(
    line: str, variables: Mapping[str, str], substitute: Substitute
) -> list[SimpleCommand]:
    """Return the commands of a line, including those in every branch of a condition."""
    return list(_ShellSimulator(variables, substitute).run(_split_statements(line)))


def is_make(program: str) -> bool:
    return os.path.basename(program) in ("make", "gmake")


def make_directory(command: SimpleCommand) -> str:
    """The directory that `cd` and `-C` select for a call of make."""
    directory = command.cd_path
    for argument, following in pairwise([*command.arguments, ""]):
        if argument.startswith(("-C", "--directory=")):
            joined_value = argument.removeprefix("-C").removeprefix("--directory=")
            directory = os.path.join(directory, joined_value or following)
    return directory


def _split_statements(line: str) -> list[list[str]]:
    """Return the unexpanded words of each command. A parenthesis is a statement of its own."""
    statements: list[list[str]] = [[]]
    position = 0
    is_redirection_target = False
    while token := _TOKEN.match(line, position):
        position, kind = token.end(), token.lastgroup
        if kind == "end":
            return [words for words in statements if words]
        if kind == "operator":
            if token[kind] in ("(", ")"):
                statements.append([token[kind]])
            statements.append([])
        elif kind == "word" and not is_redirection_target:
            is_keyword = not statements[-1] and token[kind] in _KEYWORDS
            if not is_keyword:
                statements[-1].append(token[kind])
        is_redirection_target = kind == "redirection"
    raise ShellSyntaxError(line)


class _ShellSimulator:
    """Follows assignments, `cd`, subshells, `for` loops and `sh -c`. Yields all other commands."""

    def __init__(self, variables: Mapping[str, str], substitute: Substitute) -> None:
        self._variables = dict(variables)
        self._substitute = substitute
        self._cd_paths = [""]  # One for each open subshell.
        self._unexpanded: list[str] = []
        self._statement_count = 0

    def run(self, statements: list[list[str]], depth: int = 0) -> Iterator[SimpleCommand]:
        pending = statements[::-1]  # A stack, with the next statement on top.
        while pending:
            self._statement_count += 1
            if self._statement_count > _MAX_STATEMENTS or depth > _MAX_NESTING:
                raise ShellSyntaxError("its loops are too long or too deep")
            match pending.pop():
                case ["("]:
                    self._cd_paths.append(self._cd_paths[-1])
                case [")"]:
                    if len(self._cd_paths) > 1:
                        self._cd_paths.pop()
                case ["for", name, "in", *values]:
                    body = _pop_loop_body(pending)
                    for value in self._expand_all(values):
                        self._variables[name] = value
                        yield from self.run(body, depth + 1)
                case words:
                    yield from self._run_command(words, depth)

    def _run_command(self, words: list[str], depth: int) -> Iterator[SimpleCommand]:
        self._unexpanded = []
        if all(map(_ASSIGNMENT.match, words)):
            for name, _, value in (word.partition("=") for word in words):
                self._variables[name] = " ".join(self._expand(value))[:_MAX_VALUE_LENGTH]
                if self._unexpanded:  # Part of the value is unknown, so the variable is unknown.
                    del self._variables[name]
            return
        match self._expand_all(words):
            case ["cd" | "pushd", *_, directory]:
                self._cd_paths[-1] = os.path.join(self._cd_paths[-1], directory)
            case [shell, "-c" | "-ec", script, *_] if os.path.basename(shell) in _SHELLS:
                yield from self.run([["("], *_split_statements(script), [")"]], depth + 1)
            case [_, *_] as arguments:
                yield SimpleCommand(self._cd_paths[-1], tuple(arguments), tuple(self._unexpanded))

    def _expand_all(self, words: list[str]) -> list[str]:
        return [argument for word in words for argument in self._expand(word)]

    def _expand(self, word: str) -> list[str]:
        """Remove the quotes of a word, expand it, and split the values of unquoted expansions."""
        if not _NEEDS_EXPANDING.search(word):
            return [word]
        fields = [""]
        for part in _WORD_PARTS.findall(word):
            if part[0] == "'":
                fields[-1] += part[1:-1]
            elif part[0] == '"':
                fields[-1] += _SPECIAL_IN_DOUBLE_QUOTES.sub(self._expand_quoted, part[1:-1])
            elif part[0] == "\\":
                fields[-1] += part[1]
            elif part[0] in "`$" and part != "$" and (value := self._evaluate(part)) is not None:
                first, *others = re.split(r"\s+", value)
                fields[-1] += first
                fields += others
            else:
                fields[-1] += part
        return [field for field in fields if field]

    def _expand_quoted(self, match: re.Match[str]) -> str:
        """Replace a backslash escape or an expansion inside double quotes."""
        text = match[0]
        value = text[1] if text.startswith("\\") else self._evaluate(text)
        return text if value is None else value

    def _evaluate(self, expansion: str) -> str | None:
        """Return the value. If it is unknown, add the expansion to `_unexpanded` instead."""
        if expansion.startswith(("`", "$(")):
            value = self._command_output(expansion.removeprefix("$")[1:-1].strip())
        elif (name := expansion.strip("${}")) == "PWD":
            value = self._command_output("pwd")
        else:
            value = self._variables.get(name)
        if value is None:
            self._unexpanded.append(expansion)
        return value

    def _command_output(self, command: str) -> str | None:
        if automake := _AUTOMAKE_SOURCE_DIRECTORY.fullmatch(command):
            return automake[1]
        return self._substitute(command, self._cd_paths[-1])


def _pop_loop_body(pending: list[list[str]]) -> list[list[str]]:
    """Pop and return the statements up to the `done` that closes the current `for` loop."""
    body, depth = [], 1
    while pending and depth:
        body.append(pending.pop())
        depth += {"for": 1, "done": -1}.get(body[-1][0], 0)
    return body
