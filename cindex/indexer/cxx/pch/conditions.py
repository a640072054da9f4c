"""The value of an `#if`, well enough for a forecast. What only clang knows is guessed."""

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

_TOKEN = re.compile(r'\w+|"[^"]*"|\'[^\']*\'|&&|\|\||<<|>>|[<>=!]=|##|\S')
_LONGEST_EXPANSION = 5_000
_OPERATORS: list[dict[str, Callable[[int, int], int]]] = [  # Loosest first.
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: b and a // b, "%": lambda a, b: b and a % b},
]
_BINARY = {sign: (rank, f) for rank, row in enumerate(_OPERATORS) for sign, f in row.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "~": operator.invert,
    "-": operator.neg,
    "+": operator.pos,
}


class Conditions:
    def __init__(self, macros: Mapping[str, str], has_include: Callable[[str], bool]) -> None:
        """`macros` holds what follows each name in its `#define`."""
        self._macros = macros
        self._has_include = has_include

    def is_defined(self, name: str) -> bool:
        return name in self._macros or name.startswith(("__has_", "__is_identifier"))

    def holds(self, expression: str) -> bool:
        try:
            return bool(_choice(self.expand(expression)[::-1]))
        except (IndexError, ValueError, RecursionError):
            return False

    def expand(self, text: str) -> list[str]:
        try:
            return self._expand(list(_tokens(text)), frozenset())
        except (IndexError, ValueError, RecursionError):
            return []

    def _expand(self, tokens: list[str], expanding: frozenset[str]) -> list[str]:
        result, rest = [], tokens[::-1]
        while rest:
            word = rest.pop()
            is_call = bool(rest) and rest[-1] == "("
            body = None if word in expanding else self._macros.get(word)
            if word == "defined":
                name = _arguments(rest)[0][0] if is_call else rest.pop()
                result.append(str(int(self.is_defined(name))))
            elif body is not None and not body.startswith("("):
                result += self._expand(list(_tokens(body)), expanding | {word})
            elif body is not None and is_call:
                given = [self._expand(each, expanding) for each in _arguments(rest)]
                result += self._expand(_substituted(body, given), expanding | {word})
            elif is_call and word.isidentifier():
                result.append(str(int(self._guess(word, "".join(_arguments(rest)[0])))))
            else:
                result.append(word)
            if len(result) > _LONGEST_EXPANSION:
                raise ValueError(word)
        return result

    def _guess(self, question: str, subject: str) -> bool:
        if question.startswith("__has_include"):
            return self._has_include(subject[:-1])
        if question == "__has_feature":
            return subject.startswith(("cxx_", "c_"))
        return self.is_defined(question)


@lru_cache(maxsize=20_000)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def _arguments(rest: list[str]) -> list[list[str]]:
    """Take a list in parentheses off the reversed tokens."""
    rest.pop()
    arguments: list[list[str]] = [[]]
    depth = 0
    while (token := rest.pop()) != ")" or depth:
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _substituted(definition: str, given: list[list[str]]) -> list[str]:
    parameters, _, body = definition[1:].partition(")")
    values = dict(zip(re.findall(r"\w+", parameters), given, strict=False))
    result: list[str] = []
    for token in _tokens(body):
        value = values.get(token, [token])
        if result[-1:] == ["##"]:
            result[-2:] = [result[-2] + "".join(value[:1]), *value[1:]]
        elif result[-1:] == ["#"]:
            result[-1] = f'"{"".join(value)}"'
        else:
            result += value
    return result


def _choice(rest: list[str]) -> int:
    value = _binary(rest, 0)
    if rest[-1:] != ["?"]:
        return value
    rest.pop()
    first = _choice(rest)
    rest.pop()
    second = _choice(rest)
    return first if value else second


def _binary(rest: list[str], loosest: int) -> int:
    value = _operand(rest)
    while rest and rest[-1] in _BINARY and _BINARY[rest[-1]][0] >= loosest:
        rank, apply = _BINARY[rest.pop()]
        value = int(apply(value, _binary(rest, rank + 1)))
    return value


def _operand(rest: list[str]) -> int:
    token = rest.pop()
    if token in _UNARY:
        return int(_UNARY[token](_operand(rest)))
    if token == "(":
        value = _choice(rest)
        rest.pop()
        return value
    if token[0].isdigit():
        digits = token.rstrip("uUlL")
        return int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
    return int(token == "true")
