"""Gives each Python file the name under which it is imported."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Collection
from contextlib import suppress
from functools import cache

from cindex.base.files import read_regular_file

_PACKAGE_FILE = "__init__.py"
_SOURCE_ROOT_NAMES = ("python", "src")
_CODE_LINE = re.compile(rb"^\s*[^\s#]", re.MULTILINE)


def module_names(root: str, paths: Collection[str]) -> dict[str, str]:
    """The outermost directory with an `__init__.py` is a top-level package. The directories in it
    need none, as Python imports them as namespace packages."""
    packages = {os.path.dirname(each) for each in paths if _marks_package(each)}

    @cache
    def package_of(directory: str) -> tuple[str, ...]:
        parent, name = os.path.split(directory)
        if not name.isidentifier():
            return ()
        outer = package_of(parent) if directory != root else ()
        return (*outer, name) if outer or directory in packages else ()

    def name_of(path: str) -> str:
        directory, file = os.path.split(path)
        package, stem = package_of(directory), file.removesuffix(".py").replace(".", "_")
        name = ".".join(package if package and file == _PACKAGE_FILE else (*package, stem))
        return name.encode(errors="replace").decode()  # SQLite refuses surrogates.

    return {path: name_of(path) for path in paths}


def _marks_package(path: str) -> bool:
    """Some projects have an `__init__.py` without code in the directory above their packages."""
    directory, file = os.path.split(path)
    if file == _PACKAGE_FILE and os.path.basename(directory) in _SOURCE_ROOT_NAMES:
        with suppress(OSError):
            return bool(_CODE_LINE.search(read_regular_file(path).removeprefix(BOM_UTF8)))
    return file == _PACKAGE_FILE
