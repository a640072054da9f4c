"""Servers that answer other programs over stdio. They ask only `cindex.api`.

`lsp` is the language server. This module imports no server, as their libraries are slow to load.
"""
