"""The language server of `cindex lsp`, which links Python and YAML files to C++ and CUDA kernels.

`server` answers the requests. `documents` converts between the editor's positions and the index's,
with `unsaved_edits` for a file that differs from its saved text. `hover` formats a chain.
"""
