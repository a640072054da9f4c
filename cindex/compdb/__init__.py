"""Turns the compile commands of a build into plain clang commands, and compile_commands.json.

`translate` is the entry point. It rewrites each command with `flags`, and each path with `paths`.
`inference` adds entries for files that the build does not list. `io` reads and writes databases.
"""
