"""Reads a file for the outputs, which need its tokens and comments. The index has neither."""

import re
from codecs import BOM_UTF8
from functools import cached_property

from cindex.base.files import read_regular_file
from cindex.scan.comments import DocComments

TOKEN = re.compile(
    rb'[\w$\x80-\xff]+|"(?:[^"\\]|\\.)*"|<=>|->\*?|<<=?|>>=?|\+\+|--|&&|\|\||::|[-+*/%&|^!=<>]=|.?'
)


class SourceFile:
    """The text without its byte order mark, as the index counts columns. Empty if unreadable."""

    def __init__(self, path: str) -> None:
        try:
            content = read_regular_file(path)
        except OSError:
            content = b""
        self.path = path
        self.has_bom = content.startswith(BOM_UTF8)
        self.lines = content.removeprefix(BOM_UTF8).splitlines()

    def line(self, number: int) -> bytes:
        """Counts from 1. Empty if the file has no such line."""
        return self.lines[number - 1] if 0 < number <= len(self.lines) else b""

    @cached_property
    def content(self) -> bytes:
        return b"\n".join(self.lines)

    @cached_property
    def comments(self) -> DocComments:
        return DocComments(self.content)


def utf16_length(text: bytes) -> int:
    return len(text.decode(errors="replace").encode("utf-16-le")) // 2
