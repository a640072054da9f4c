"""Decides what a change of a file that the index lacks may affect."""

import os

from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

_DOCUMENT_SUFFIXES = (".md", ".rst", ".adoc", ".html", ".pdf", ".png", ".jpg", ".gif", ".svg")
_DOCUMENT_NAMES = ("README", "LICENSE", "COPYING", "NOTICE", "AUTHORS", "CHANGE", "HISTORY", "NEWS")


def may_affect_any_test(path: str, root: str) -> bool:
    """True for a build file, a generator's input, a test's data, or a source that is gone.

    Code that exists, but is not indexed, is not part of the build.
    """
    relative = path.removeprefix(f"{root}/")
    if path.endswith((*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".py")):
        return not os.path.exists(path)
    is_document = path.endswith(_DOCUMENT_SUFFIXES) or relative.startswith(_DOCUMENT_NAMES)
    return not is_document and not relative.startswith(".")
