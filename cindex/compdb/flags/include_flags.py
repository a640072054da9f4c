"""Builds the flags for include directories and for forced includes (`-include`, `-imacros`)."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache

from cindex.compdb.flags.compiler_defaults import CompilerDefaults
from cindex.compdb.flags.gcc import PathOption
from cindex.compdb.flags.parsed_command import ParsedCommand
from cindex.compdb.flags.substitute_headers import SubstituteHeaders
from cindex.compdb.flags.unity_and_pch import ForcedIncludeResolver
from cindex.compdb.paths.resolver import PathResolver
from cindex.hosts import Host
from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.toolchain.compilers import is_builtin_directory

_DROPPED_IF_ABSENT = ("--gcc-toolchain", "--gcc-install-dir", "-ivfsoverlay")
_PLAIN_FORM_OF_PREFIXED = {"-iwithprefix": "-idirafter", "-iwithprefixbefore": "-I"}
_SYSROOT_OPTIONS = ("--sysroot", "-isysroot")


class IncludeFlagBuilder:
    def __init__(
        self, paths: PathResolver, forced: ForcedIncludeResolver, substitutes: SubstituteHeaders
    ) -> None:
        self._paths = paths
        self._text_header = cache(forced.text_header)
        self._wrap_gcc_headers = cache(substitutes.wrap_gcc_headers)
        self._is_builtin = cache(_holds_builtin_headers)

    def resolve(self, directory: str, written: Sequence[PathOption]) -> list[PathOption]:
        """The options with local absolute paths, and rare forms such as -iprefix made plain."""
        options: list[PathOption] = []
        prefix = ""
        for option, path in written:
            if option in _PLAIN_FORM_OF_PREFIXED:
                option, path = _PLAIN_FORM_OF_PREFIXED[option], prefix + path
            if option == "-iprefix":
                prefix = path
            elif option == "-I-":  # The -I directories before it are for `#include "..."` only.
                options = [("-iquote" if name == "-I" else name, value) for name, value in options]
            elif option in ("-include", "-imacros"):
                options.append((option, self._text_header(directory, path)))
            elif option == "-include-pch":
                header = self._text_header(directory, os.path.splitext(path)[0])
                if os.path.isabs(header) and os.path.isfile(header):
                    options.append(("-include", header))
            elif option == "-iwithsysroot":
                options.append(("-isystem", f"={path}"))
            elif path.startswith(("=", "$SYSROOT")):
                options.append((option, "=" + path.removeprefix("$SYSROOT").removeprefix("=")))
            else:
                resolved = self._paths.directory(directory, path)
                if option not in _DROPPED_IF_ABSENT or os.path.exists(resolved):
                    options.append((option, resolved))
        return _expand_sysroot(options)

    def flags(
        self, options: Sequence[PathOption], defaults: CompilerDefaults, other_flags: Sequence[str]
    ) -> list[str]:
        """The flags for the command's `options`, followed by the compiler's system directories."""
        # clang cannot parse another compiler's builtin headers: drop them, and wrap a few below.
        kept = [(option, path) for option, path in options if not self._is_builtin(path)]
        builtin = [path for _, path in options if self._is_builtin(path)]
        given = {*other_flags, *(option for option, _ in options)}
        flags = []
        if "-nostdinc" in given:
            # A command that names its compiler's builtin headers gets clang's instead.
            flags.append("-nostdlibinc" if builtin else "-nostdinc")
        else:
            kept += (("-isystem", directory) for directory in defaults.extra_directories)
            if not given & {"-nostdinc++", "-stdlib++-isystem"}:
                # Unlike -isystem, this option keeps clang's CUDA wrappers before the C++ library.
                kept += (("-stdlib++-isystem", directory) for directory in defaults.cxx_directories)
            if defaults.gcc_installation and not given & {"--gcc-toolchain", "--gcc-install-dir"}:
                kept.append(("--gcc-install-dir", defaults.gcc_installation))
            if defaults.c_directories and "-nostdlibinc" not in given:
                flags.append("-nostdlibinc")
                kept += (("-idirafter", directory) for directory in defaults.c_directories)
            for directory in (*builtin, defaults.builtin_directory):
                if directory and (wrappers := self._wrap_gcc_headers(directory)):
                    kept.append(("-idirafter", wrappers))
                    break
        for option, path in dict.fromkeys(kept):
            if option in ("-I", "-F"):
                flags.append(option + path)
            elif option.startswith("--"):
                flags.append(f"{option}={path}")
            else:
                # clang would read an argument that starts with @ as a response file.
                flags += (option, f"./{path}" if path.startswith("@") else path)
        return flags


def include_variable_options(
    host: Host, paths: PathResolver, command: ParsedCommand, target: str | None
) -> Iterator[PathOption]:
    """The options that CPATH and similar variables add after a command's own options.

    A value comes from the command's own assignment, or else from the host's environment.
    """
    assigned = dict(command.include_variables)
    language = command.language.removesuffix("-header")
    has_sysroot = any(option in _SYSROOT_OPTIONS for option, _ in command.path_options)

    def command_directory(path: str) -> str:
        # An empty element stands for the compiler's working directory.
        return paths.directory(command.directory, path or ".")

    def host_directory(path: str) -> str:
        # --map describes the paths of the build, so it does not apply to the host's environment.
        if path.startswith("/"):
            return paths.canonical_directory(host.local_copy(path))
        return command_directory(path)

    for variable in INCLUDE_VARIABLES:
        name, option = variable.name, variable.option
        if language not in variable.languages or (option == "-isysroot" and has_sysroot):
            continue
        if not re.search(variable.target_pattern, target or sys.platform):
            continue
        # In an assignment such as `CPATH=dir:$CPATH`, $CPATH stands for the host's value.
        for element in variable.split(assigned.get(name, f"${name}")):
            if element in (f"${name}", f"${{{name}}}"):
                inherited = variable.split(host.environment.get(name, ""))
                yield from ((option, host_directory(path)) for path in inherited)
            elif not element.startswith("$"):
                yield option, command_directory(element)


def _holds_builtin_headers(directory: str) -> bool:
    """Whether a compiler's builtin headers are here. stdint-gcc.h identifies a copy of GCC's."""
    return is_builtin_directory(directory) or os.path.exists(f"{directory}/stdint-gcc.h")


def _expand_sysroot(options: list[PathOption]) -> list[PathOption]:
    """Replace a leading `=` in each path with the command's sysroot."""
    sysroot = next((path for option, path in reversed(options) if option in _SYSROOT_OPTIONS), "/")
    return [
        (option, os.path.join(sysroot, path.lstrip("=/")) if path[0] == "=" else path)
        for option, path in options
    ]
