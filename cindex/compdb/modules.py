"""Tells the indexer which source provides each C++20 module.

libclang cannot write the compiled interfaces that `import` needs, so the indexer includes the
interface's source instead. It finds that source through a directory with a header for each module.
"""

import os
from dataclasses import replace

from cindex.compdb.flags.substitute_headers import SubstituteHeaders
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.scan.directives import read_source
from cindex.scan.modules import MODULE_DIRECTORY_LABEL, find_module_keywords, module_header_name

_INTERFACE_SUFFIXES = (".cppm", ".ccm", ".cxxm", ".c++m", ".ixx", ".mpp")
_MODULE_ARGUMENTS = (".modmap", "-fmodule", "-fprebuilt-module", "c++-module", "--precompile")
_STANDARD_LIBRARY = """\
#if __has_include(<bits/stdc++.h>)
#include <bits/stdc++.h>
#endif
"""


def with_module_flags(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[CompileCommand]:
    """Add the directory of module headers to each source that declares or imports a module."""
    if not _may_use_modules(build, entries):  # Most builds need not read their sources here.
        return entries
    state = context.workspace.state
    headers = dict.fromkeys(map(module_header_name, ("std", "std.compat")), _STANDARD_LIBRARY)
    users, directories = set(), dict[str, None]()
    for entry in (each for each in entries if each.language == "c++"):
        for keyword in find_module_keywords(read_source(entry.file)):
            users.add(entry.file)
            if keyword.provides:
                # With a relative path, the directory has the same name in every checkout.
                path = os.path.relpath(entry.file, state / "include" / MODULE_DIRECTORY_LABEL)
                headers[module_header_name(keyword.provides)] = f'#include "{path}"\n'
                directories |= {flag[2:]: None for flag in entry.flags if flag.startswith("-I")}
    if not users:
        return entries
    directory = SubstituteHeaders(state).write_directory(MODULE_DIRECTORY_LABEL, headers)
    # An interface may include headers that only its own command finds.
    added = [flag for each in (directory, *directories) for flag in ("-idirafter", each)]
    return [
        replace(entry, flags=(*entry.flags, *added)) if entry.file in users else entry
        for entry in entries
    ]


def _may_use_modules(build: BuildCommands, entries: list[CompileCommand]) -> bool:
    if any(entry.file.endswith(_INTERFACE_SUFFIXES) for entry in entries):
        return True
    lines = (" ".join(command.arguments) for command in build.commands)
    return any(text in line for line in lines for text in _MODULE_ARGUMENTS)
