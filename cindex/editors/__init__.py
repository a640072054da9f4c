"""Writes the project settings of VS Code, CLion and Neovim, for `cindex ide`.

`vscode`, `clion` and `nvim` each work out the settings that their editor needs, and hand them to
`changes`. The user edits the same files, so `changes` merges instead of overwriting: `merge`
decides which JSON values to change, and `jsonc` changes them without touching comments or layout.
"""
