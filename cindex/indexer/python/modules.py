"""Gives each Python file the name under which it is imported."""

import os
from collections.abc import Collection
from functools import cache

_PACKAGE_FILE = "__init__.py"


def module_names(root: str, paths: Collection[str]) -> dict[str, str]:
    """The outermost directory with an `__init__.py` is a top-level package. The directories in it
    need none, as Python imports them as namespace packages."""
    packages = {os.path.dirname(each) for each in paths if os.path.basename(each) == _PACKAGE_FILE}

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
