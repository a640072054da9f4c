"""Chooses how Python calls libclang.

`compiled_binding` is built from `compiled/` when cindex is installed, if there is a C++ compiler
and Python's headers. `ctypes_binding` gives the same results more slowly, and needs neither.
"""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

IS_COMPILED = os.environ.get("CINDEX_BINDING") != "ctypes" and bool(
    find_spec("cindex.libclang.compiled_binding")
)

if TYPE_CHECKING or not IS_COMPILED:
    from cindex.libclang import ctypes_binding as binding
else:
    from cindex.libclang import compiled_binding as binding

__all__ = ["IS_COMPILED", "Cursor", "Location", "Type", "binding"]

Cursor = binding.Cursor
Type = binding.Type
Location = binding.Location
