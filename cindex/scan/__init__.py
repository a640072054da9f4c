"""Reads C and C++ files as text, without clang.

`source_files` finds the files by their `suffixes`. `directives` and `comments` scan a file's text
with the patterns in `lexical`.
"""
