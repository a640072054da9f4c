"""Cutting a command line into words, by the rules of whoever would have read it.

Nothing is expanded or run: `$HOME` and backticks stay text. A quote left open runs to the end.
"""

import re
from contextlib import suppress

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PRINTABLE = bytes(range(32, 127))  # str.isprintable takes several times as long.
_BLANKS = " \t\r\n"

_SHELL_WORD = re.compile(r"""(?:[^ \t\r\n\\'"]+|\\.?|'[^']*'?|"(?:[^"\\]+|\\.?)*"?)+""", re.S)
_SHELL_QUOTING = re.compile(r"""\\(.)|'([^']*)'?|"((?:[^"\\]+|\\.?)*)"?""", re.S)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r"""\\([\\"$`])|\\\n""")

_FILE_WORD = re.compile(
    r"""(?:[^ \t\r\n\\'"]+|\\.?|'(?:[^'\\]+|\\.?)*'?|"(?:[^"\\]+|\\.?)*"?)+""", re.S
)
_FILE_QUOTING = re.compile(r"""\\(.)|'((?:[^'\\]+|\\.?)*)'?|"((?:[^"\\]+|\\.?)*)"?""", re.S)
_ESCAPE = re.compile(r"\\(.)", re.S)

_WINDOWS_PIECE = re.compile(r'(\\*)"|([ \t\r\n]+)|\\+|[^ \t\r\n\\"]+')


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


class ShellSplitter(dict[str, str]):
    """Splits as a POSIX shell does. Most words recur: each is unquoted, and kept, only once."""

    def split(self, line: str) -> list[str]:
        # Python's own split is far quicker, and right unless a space is quoted or unusual.
        if line.isascii() and not line.encode().translate(None, _PRINTABLE):
            with suppress(_OpenQuote):
                return list(map(self.__getitem__, line.split()))
        words = _SHELL_WORD.findall(line)
        if "\\\n" in line:
            words = [word for word in words if word.replace("\\\n", "")]
        try:
            return list(map(self.__getitem__, words))
        except _OpenQuote:
            return [_SHELL_QUOTING.sub(_unquote_piece, word) for word in words]

    def __missing__(self, written: str) -> str:
        word = written
        if "\\" in word or '"' in word or "'" in word:
            if _SHELL_WORD.findall(f"{written} ") != [written]:
                raise _OpenQuote
            word = _SHELL_QUOTING.sub(_unquote_piece, written)
        self[written] = word
        return word


class _OpenQuote(Exception):
    pass


def split_shell(line: str) -> list[str]:
    return ShellSplitter().split(line)


def split_response_file(text: str) -> list[str]:
    """As GCC does: a backslash escapes any character, within either kind of quotes too."""

    def unquote(match: re.Match[str]) -> str:
        return match[1] or _ESCAPE.sub(r"\1", match[2] or match[3] or "")

    return [_FILE_QUOTING.sub(unquote, word) for word in _FILE_WORD.findall(text)]


def split_windows(line: str) -> list[str]:
    """As Microsoft's C runtime does: backslashes are special only before a double quote."""
    words: list[list[str]] = []
    quoted, between_words, closed_at = False, True, -1
    for piece in _WINDOWS_PIECE.finditer(line.strip(_BLANKS)):
        backslashes, blanks = piece.groups()
        if blanks and not quoted:
            between_words = True
            continue
        if between_words:
            words.append([])
            between_words = False
        if backslashes is None:
            words[-1].append(piece[0])
        elif len(backslashes) % 2:
            words[-1].append(backslashes[::2][1:] + '"')
        else:
            is_doubled = not backslashes and piece.start() == closed_at
            words[-1].append('"' if is_doubled else backslashes[::2])
            closed_at = piece.end() if quoted else -1
            quoted = not quoted
    return ["".join(pieces) for pieces in words]


def _unquote_piece(match: re.Match[str]) -> str:
    escaped, single, double = match.groups()
    if double is not None:
        return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", double)
    return "" if escaped == "\n" else escaped or single
