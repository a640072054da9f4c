"""Servers that answer other programs over stdio. They ask only `cindex.api`.

`lsp` is the language server, and `mcp` the server for coding agents. This module imports neither,
as their libraries are slow to load.
"""
