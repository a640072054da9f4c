"""Chooses how Python calls libclang.

`compiled_binding` is built from `compiled/` when cindex is installed, if there is a C++ compiler
and Python's headers. `ctypes_binding` gives the same results more slowly, and needs neither.
"""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING


def _compiled_binding() -> ModuleType | None:
    try:
        module = import_module("cindex.libclang.compiled_binding")
    except ImportError:
        return None
    # Only an editable installation has the sources, and a `git pull` may have changed them.
    path = Path(module.__file__ or "")
    sources = path.with_name("compiled").glob("*")
    return None if any(each.stat().st_mtime > path.stat().st_mtime for each in sources) else module


_compiled = None if os.environ.get("CINDEX_BINDING") == "ctypes" else _compiled_binding()
IS_COMPILED = _compiled is not None

if TYPE_CHECKING or not IS_COMPILED:
    from cindex.libclang import ctypes_binding as binding
else:
    binding = _compiled

__all__ = ["IS_COMPILED", "Cursor", "Location", "Type", "binding"]

Cursor = binding.Cursor
Type = binding.Type
Location = binding.Location
