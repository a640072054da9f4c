"""Finds the module declarations and imports of a C++20 source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cindex.scan.lexical import COMMENT, LITERAL

MODULE_DIRECTORY_LABEL = "modules"
"""The name of the directory that has, for each module, a header that includes its interface."""

_NAME = r"[^\W\d][\w.]*"
# The standard requires each of these to start a line, so `int module;` is not mistaken for one.
_MODULE_LINE = (
    r"^[ \t]*(?P<line>(?:export[ \t]+)?(?P<keyword>module|import)\b[ \t]*"
    rf"""(?P<name>(?:{_NAME})?(?:[ \t]*:[ \t]*{_NAME})?|<[^>\n]+>|"[^"\n]+")"""
    r"[ \t]*(?:\[\[[^\n]*?\]\])?[ \t]*;)"
)
_KEYWORD = re.compile(
    rf"{COMMENT}|{LITERAL}|{_MODULE_LINE}|\b(?P<export>export)\b", re.MULTILINE | re.DOTALL
)
_MAY_USE_MODULES = re.compile(r"^[ \t]*(?:export[ \t]+)?(?:module|import)\b", re.MULTILINE)


class ModuleKeyword(NamedTuple):
    """A module declaration, an import, or the `export` before a declaration."""

    start: int
    end: int
    provides: str = ""
    """The module or partition that other files can import because of this declaration."""
    imports: str = ""
    """A module, `module:partition`, or a header with its delimiters."""


def find_module_keywords(text: str) -> Iterator[ModuleKeyword]:
    own_module = ""
    for match in _KEYWORD.finditer(text) if _MAY_USE_MODULES.search(text) else ():
        if match["export"]:
            yield ModuleKeyword(*match.span())
        elif match["line"]:
            name, span = match["name"], match.span("line")
            name = name if name.startswith(("<", '"')) else re.sub(r"\s", "", name)
            if match["keyword"] == "import":
                yield ModuleKeyword(*span, imports=own_module + name if name[:1] == ":" else name)
            elif name in ("", ":private"):
                yield ModuleKeyword(*span)
            else:
                own_module = name.partition(":")[0]
                is_importable = match["line"].startswith("export") or ":" in name
                # An implementation unit imports its interface implicitly.
                yield ModuleKeyword(*span, *((name, "") if is_importable else ("", name)))


def module_header_name(module: str) -> str:
    return f"{module.replace(':', '-')}.module"
