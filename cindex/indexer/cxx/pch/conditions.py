"""Evaluates `#if` well enough to predict includes. What only clang knows is guessed.

A list named `stack` holds the remaining tokens in reverse, so that `pop` gives the next token.
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from cindex.scan.directives import IF_KEYWORDS, Directive

_TOKEN = re.compile(r'\w+|"[^"]*"|\'[^\']*\'|&&|\|\||<<|>>|[<>=!]=|##|\S')
_MAX_EXPANDED_TOKENS = 5_000
_SYNTAX_ERRORS = (IndexError, ValueError, RecursionError)
_BINARY_OPERATORS: list[dict[str, Callable[[int, int], int]]] = [  # Lowest precedence first.
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: _divide(a, b), "%": lambda a, b: a - _divide(a, b) * b},
]
_PRECEDENCE = {token: level for level, row in enumerate(_BINARY_OPERATORS) for token in row}
_UNARY_OPERATORS: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "~": operator.invert,
    "-": operator.neg,
    "+": operator.pos,
}


class ConditionEvaluator:
    def __init__(self, macros: Mapping[str, str], has_include: Callable[[str], bool]) -> None:
        """`macros` maps each name to the text that follows it in its `#define`."""
        self._macros, self._has_include = macros, has_include

    def classify(self, directives: Iterable[Directive]) -> Iterator[tuple[Directive, str | None]]:
        """Yields (directive, None) if it is active, or else (directive, conditions that skip it).

        Conditional directives are left out, except an `#if` nested in a skipped branch. Evaluation
        is lazy, so the caller can apply each `#define` before the next condition is read.
        """
        conditions: list[str] = []  # For each open `#if`, the conditions of its branches so far.
        is_decided: list[bool] = []  # For each open `#if`, whether no later branch can be active.
        skipped_depth = 0  # The nesting depth of the outermost inactive branch, or 0.
        for directive in directives:
            keyword = directive.keyword
            skipped_by = conditions[skipped_depth - 1] if skipped_depth else None
            if keyword in IF_KEYWORDS:
                if skipped_depth:
                    yield directive, skipped_by
                is_decided.append(bool(skipped_depth))
                conditions.append("")
            elif not conditions or not keyword.startswith(("el", "endif")):  # else, elif, elifdef
                yield directive, skipped_by
                continue
            conditions[-1] += f" {directive.argument}"
            if skipped_depth in (0, len(conditions)):  # No outer `#if` is skipping this one.
                is_active = keyword == "endif" or (not is_decided[-1] and self._holds(directive))
                is_decided[-1] |= is_active
                skipped_depth = 0 if is_active else len(conditions)
            if keyword == "endif":
                is_decided.pop()
                conditions.pop()

    def is_true(self, expression: str) -> bool:
        try:
            return bool(_evaluate_ternary(self.expand(expression)[::-1]))
        except _SYNTAX_ERRORS:
            return False

    def expand(self, text: str) -> list[str]:
        """The tokens after macro expansion, or no tokens if the text is malformed."""
        try:
            return self._expand(list(_tokenize(text)), frozenset())
        except _SYNTAX_ERRORS:
            return []

    def _holds(self, branch: Directive) -> bool:
        if branch.keyword.endswith("def"):
            return self._is_defined(branch.argument) != branch.keyword.endswith("ndef")
        return branch.keyword == "else" or self.is_true(branch.argument)

    def _is_defined(self, name: str) -> bool:
        return name in self._macros or name.startswith(("__has_", "__is_identifier"))

    def _expand(self, tokens: list[str], expanding: frozenset[str]) -> list[str]:
        result, stack = [], tokens[::-1]
        while stack:
            token = stack.pop()
            is_call = bool(stack) and stack[-1] == "("
            body = None if token in expanding else self._macros.get(token)
            if token == "defined":
                name = _pop_arguments(stack)[0][0] if is_call else stack.pop()
                result.append(str(int(self._is_defined(name))))
            elif body is not None and not body.startswith("("):
                result += self._expand(list(_tokenize(body)), expanding | {token})
            elif body is not None and is_call:
                arguments = [self._expand(each, expanding) for each in _pop_arguments(stack)]
                result += self._expand(_substitute(body, arguments), expanding | {token})
            elif is_call and token.isidentifier():
                argument = "".join(_pop_arguments(stack)[0])
                result.append(str(int(self._guess_builtin(token, argument))))
            else:
                result.append(token)
            if len(result) > _MAX_EXPANDED_TOKENS:
                raise ValueError(token)
        return result

    def _guess_builtin(self, name: str, argument: str) -> bool:
        if name.startswith("__has_include"):
            return self._has_include(argument[:-1])  # Without the closing `>` or `"`.
        if name == "__has_feature":
            return argument.startswith(("cxx_", "c_"))
        return self._is_defined(name)  # So `__has_builtin(x)` and the like are taken as true.


@lru_cache(maxsize=20_000)
def _tokenize(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def _pop_arguments(stack: list[str]) -> list[list[str]]:
    """Consumes an argument list with its parentheses, and returns the tokens of each argument."""
    stack.pop()
    arguments: list[list[str]] = [[]]
    depth = 0
    while (token := stack.pop()) != ")" or depth:
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _substitute(definition: str, arguments: list[list[str]]) -> list[str]:
    """The body of a function-like macro, with its parameters replaced and `#` and `##` applied."""
    parameters, _, body = definition[1:].partition(")")
    values = dict(zip(re.findall(r"\w+", parameters), arguments, strict=False))
    result: list[str] = []
    for token in _tokenize(body):
        value = values.get(token, [token])
        if result[-1:] == ["##"]:
            result[-2:] = [result[-2] + "".join(value[:1]), *value[1:]]
        elif result[-1:] == ["#"]:
            result[-1] = f'"{"".join(value)}"'
        else:
            result += value
    return result


def _evaluate_ternary(stack: list[str]) -> int:
    condition = _evaluate_binary(stack, 0)
    if stack[-1:] != ["?"]:
        return condition
    stack.pop()
    if_true = _evaluate_ternary(stack)
    stack.pop()
    if_false = _evaluate_ternary(stack)
    return if_true if condition else if_false


def _evaluate_binary(stack: list[str], min_precedence: int) -> int:
    value = _evaluate_operand(stack)
    while stack and (precedence := _PRECEDENCE.get(stack[-1], -1)) >= min_precedence:
        apply = _BINARY_OPERATORS[precedence][stack.pop()]
        value = int(apply(value, _evaluate_binary(stack, precedence + 1)))
    return value


def _evaluate_operand(stack: list[str]) -> int:
    token = stack.pop()
    if token in _UNARY_OPERATORS:
        return int(_UNARY_OPERATORS[token](_evaluate_operand(stack)))
    if token == "(":
        value = _evaluate_ternary(stack)
        stack.pop()
        return value
    if token[0].isdigit():
        digits = token.rstrip("uUlL")
        return int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
    return int(token == "true")


def _divide(dividend: int, divisor: int) -> int:
    """C rounds towards zero, and Python's `//` rounds down."""
    quotient = abs(dividend) // abs(divisor) if divisor else 0
    return quotient if (dividend < 0) == (divisor < 0) else -quotient
