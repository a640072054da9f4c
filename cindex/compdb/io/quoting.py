"""Splits a command line into arguments, by the rules of a POSIX shell, of GCC, or of Windows.

Nothing is expanded or run, so `$HOME` and backticks stay text. An unclosed quote runs to the end.
"""

import re
from contextlib import suppress

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PRINTABLE = bytes(range(32, 127))
_BLANKS = " \t\r\n"

_SHELL_ARGUMENT = re.compile(r"""(?:[^ \t\r\n\\'"]+|\\.?|'[^']*'?|"(?:[^"\\]+|\\.?)*"?)+""", re.S)
_SHELL_QUOTING = re.compile(r"""\\(.)|'([^']*)'?|"((?:[^"\\]+|\\.?)*)"?""", re.S)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r"""\\([\\"$`])|\\\n""")

_GCC_ARGUMENT = re.compile(
    r"""(?:[^ \t\r\n\\'"]+|\\.?|'(?:[^'\\]+|\\.?)*'?|"(?:[^"\\]+|\\.?)*"?)+""", re.S
)
_GCC_QUOTING = re.compile(r"""\\(.)|'((?:[^'\\]+|\\.?)*)'?|"((?:[^"\\]+|\\.?)*)"?""", re.S)
_ESCAPE = re.compile(r"\\(.)", re.S)

_WINDOWS_TOKEN = re.compile(r'(\\*)"|([ \t\r\n]+)|\\+|[^ \t\r\n\\"]+')


def strip_colour_codes(text: str) -> str:
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


class ShellSplitter(dict[str, str]):
    """Splits lines as a POSIX shell does.

    Most arguments recur in many commands, so `self[argument]` unquotes one and caches the result.
    It raises `_UnclosedQuote` if the argument is incomplete.
    """

    def split(self, line: str) -> list[str]:
        # This test takes a fraction of the time of str.isprintable.
        is_printable = line.isascii() and not line.encode().translate(None, _PRINTABLE)
        if is_printable:  # The fast str.split is then correct, unless it cuts a quoted space.
            with suppress(_UnclosedQuote):
                return list(map(self.__getitem__, line.split()))
        arguments = _SHELL_ARGUMENT.findall(line)
        if "\\\n" in line:  # A line continuation between arguments is not an argument.
            arguments = [argument for argument in arguments if argument.replace("\\\n", "")]
        try:
            return list(map(self.__getitem__, arguments))
        except _UnclosedQuote:
            return [_SHELL_QUOTING.sub(_shell_unquote, argument) for argument in arguments]

    def __missing__(self, quoted_form: str) -> str:
        argument = quoted_form
        if "\\" in argument or '"' in argument or "'" in argument:
            # An appended space ends the argument, unless a quote or an escape is still open.
            if _SHELL_ARGUMENT.findall(f"{quoted_form} ") != [quoted_form]:
                raise _UnclosedQuote
            argument = _SHELL_QUOTING.sub(_shell_unquote, quoted_form)
        self[quoted_form] = argument
        return argument


class _UnclosedQuote(Exception):
    """An argument ends inside quotes, or with a backslash."""


def split_shell(line: str) -> list[str]:
    return ShellSplitter().split(line)


def split_response_file(text: str) -> list[str]:
    """Split as GCC does. A backslash escapes any character, even inside quotes."""

    def unquote(match: re.Match[str]) -> str:
        return match[1] or _ESCAPE.sub(r"\1", match[2] or match[3] or "")

    return [_GCC_QUOTING.sub(unquote, argument) for argument in _GCC_ARGUMENT.findall(text)]


def split_windows(line: str) -> list[str]:
    """Split as Microsoft's C runtime does. Backslashes are special only before a double quote."""
    arguments: list[list[str]] = []
    quoted, between_arguments = False, True
    closing_quote_end = -1
    for token in _WINDOWS_TOKEN.finditer(line.strip(_BLANKS)):
        backslashes, blanks = token.groups()  # `backslashes` is None unless the token ends in `"`.
        if blanks and not quoted:
            between_arguments = True
            continue
        if between_arguments:
            arguments.append([])
            between_arguments = False
        if backslashes is None:
            arguments[-1].append(token[0])
            continue
        halved = "\\" * (len(backslashes) // 2)
        if len(backslashes) % 2:  # The last backslash escapes the quote.
            arguments[-1].append(halved + '"')
        else:
            # Inside quotes, two quotes in a row stand for one literal quote.
            is_doubled = not backslashes and token.start() == closing_quote_end
            arguments[-1].append('"' if is_doubled else halved)
            closing_quote_end = token.end() if quoted else -1
            quoted = not quoted
    return ["".join(tokens) for tokens in arguments]


def _shell_unquote(match: re.Match[str]) -> str:
    escaped, single, double = match.groups()
    if double is not None:
        return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", double)
    return "" if escaped == "\n" else escaped or single
