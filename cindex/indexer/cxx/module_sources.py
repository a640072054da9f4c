"""Rewrites C++20 module units in memory, so that each `import` includes the module's interface.

Declarations keep their lines and columns. `compdb/modules.py` supplies the module directory.
"""

import os
import re
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import digest
from cindex.model.facts import Command, ParseResult
from cindex.scan.directives import find_includes, read_source
from cindex.scan.modules import (
    MODULE_DIRECTORY_LABEL,
    ModuleKeyword,
    find_module_keywords,
    module_header_name,
)

EXPORT_BLOCK_FLAG = '-D_EXPRT=extern "C++"'
"""Defines the replacement for the `export` before a brace. It has the length of that keyword."""

_MODULE_DIRECTORY = re.compile(rf"/.*/include/{MODULE_DIRECTORY_LABEL}-[0-9a-f]{{8}}")
_ABSENT_MODULE = re.compile(r"'(.+)\.module' file not found.*")
_OPENS_BLOCK = re.compile(r"\s*\{")


class RewrittenSource(NamedTuple):
    original: bytes
    rewritten: bytes


def module_directory(command: Command) -> str | None:
    """None unless the command is that of a source which uses modules."""
    return next(filter(_MODULE_DIRECTORY.fullmatch, command), None)


def rewrite_module_units(source: str, command: Command) -> dict[str, RewrittenSource]:
    """The source and every interface that it imports at any depth, by path."""
    if not (directory := module_directory(command)):
        return {}
    sources, pending = {}, [source]
    for path in pending:  # The list grows during the loop.
        with suppress(OSError):
            original = Path(path).read_bytes()
            text = original.decode("utf-8", "surrogateescape")
            text = re.sub(r"^\ufeff", " " * len(BOM_UTF8), text)
            text = re.sub(r"\r(?!\n)", "\n", text)
            keywords = list(find_module_keywords(text))
            rewritten = _rewrite(text, keywords).encode("utf-8", "surrogateescape")
            if original.startswith(BOM_UTF8):
                rewritten = BOM_UTF8 + rewritten[len(BOM_UTF8) :]
            sources[path] = RewrittenSource(original, rewritten)
            interfaces = (_interface_of(directory, keyword.imports) for keyword in keywords)
            pending += [each for each in dict.fromkeys(interfaces) if each and each not in pending]
    return sources


def as_written(result: ParseResult, sources: dict[str, RewrittenSource]) -> ParseResult:
    """The result with the digests of the files on disk, and with errors that name modules."""
    digests = {os.path.realpath(path): digest(each.original) for path, each in sources.items()}
    variants = [
        each._replace(content_digest=digests.get(each.path, each.content_digest))
        for each in result.variants
    ]
    errors = [
        each._replace(message=_ABSENT_MODULE.sub(r"module '\1' not found", each.message))
        for each in result.errors
    ]
    return replace(result, variants=variants, errors=errors)


def _interface_of(directory: str, module: str) -> str | None:
    includes = find_includes(read_source(f"{directory}/{module_header_name(module)}"))
    paths = (os.path.normpath(f"{directory}/{each.name}") for each in includes if each.is_quoted)
    return next(paths, None)


def _rewrite(text: str, keywords: list[ModuleKeyword]) -> str:
    pieces, position = list[str](), 0
    for keyword in keywords:
        if keyword.imports.startswith(("<", '"')):
            replacement = f"#include {keyword.imports}"
        elif keyword.imports:
            replacement = f"#include <{module_header_name(keyword.imports)}>"
        elif keyword.provides:
            replacement = "#pragma once"
        else:
            is_block = text[keyword.start : keyword.end] == "export"
            replacement = "_EXPRT" if is_block and _OPENS_BLOCK.match(text, keyword.end) else ""
        pieces += text[position : keyword.start], replacement.ljust(keyword.end - keyword.start)
        position = keyword.end
    return "".join([*pieces, text[position:]])
