"""Finds the files whose existence a source may test, as the index depends on the answer.

clang does not record `__has_include` or `__has_embed`, and a macro may hide the test or the file's
name. So this takes everything that looks like such a name. A needless one costs only a `stat`.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

_HEADER = rb"[\w./+-]+\.(?:h|hh|hpp|hxx|cuh|inc|def|inl)\b"
_CONDITION = re.compile(rb"#[ \t]*(?:el)?if\b(?:.*\\\r?\n)*.*")
_DIRECT_TEST = re.compile(rb'__has_(?:include|include_next|embed)\s*\(\s*([<"][^>"\n]+)')
_NAME_IN_CONDITION = re.compile(
    rb"""[(,]\s* (?: (<[^<>\s]+)> | ("[^"\n]+)" | (%s) )
       | (?i:\b(?!defined\b)\w*(?:include|header)\w*) \s*\(\s* ([\w/]+) \s*\)"""
    % _HEADER,
    re.VERBOSE,
)
_VALUE = rb'(<[\w./+-]+(?=>)|"%s(?="))' % _HEADER
_MACRO_FOR_NAME = re.compile(rb"define[ \t]+\w+[ \t]+" + _VALUE)
_MACRO_BODY = re.compile(rb"#[ \t]*define\b((?:.*\\\r?\n)*.*)")
_NAME_AS_ARGUMENT = re.compile(rb"\(\s*" + _VALUE)
_FLAG_FOR_NAME = re.compile(rb"-D\w+=" + _VALUE)


@lru_cache(maxsize=512)  # A header that is in no PCH is scanned for many units.
def probed_headers(content: bytes) -> tuple[str, ...]:
    """Each name has its opening quote or bracket."""
    names = _DIRECT_TEST.findall(content) + _MACRO_FOR_NAME.findall(content)
    names += _NAME_AS_ARGUMENT.findall(b"\n".join(_MACRO_BODY.findall(content)))
    for condition in _CONDITION.findall(content):
        for angled, quoted, *bare in _NAME_IN_CONDITION.findall(condition):
            names.append(angled or quoted or b'"' + b"".join(bare))
    return tuple(map(os.fsdecode, names))


def headers_named_by_flags(command: Iterable[str]) -> list[str]:
    """The names that `-D` gives to a macro."""
    found = (_FLAG_FOR_NAME.match(os.fsencode(flag)) for flag in command if flag.startswith("-D"))
    return [os.fsdecode(each[1]) for each in found if each]
