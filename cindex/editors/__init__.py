"""Writes the project settings of VS Code, CLion and Neovim, for `cindex ide`.

`vscode`, `clion` and `nvim` each work out the settings that their editor needs, and hand them to
`files`. The user edits the same files, so `files` merges instead of overwriting: `merge` decides
which JSON values to change, and `jsonc` changes them without touching comments or layout.
"""
