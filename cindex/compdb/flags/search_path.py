"""The flags that say where headers are sought, and which are read before the source."""

import os
from collections.abc import Sequence
from functools import cache

from cindex.compdb.flags.drivers import System
from cindex.compdb.flags.substitute_headers import StandIns
from cindex.compdb.flags.unity_and_pch import ForcedHeaders
from cindex.compdb.paths.resolver import PathResolver
from cindex.toolchain.compilers import is_builtin_directory

Pair = tuple[str, str]
"""An option and its path."""

_USELESS_IF_ABSENT = ("--gcc-toolchain", "--gcc-install-dir", "-ivfsoverlay")
_PREFIXED = {"-iwithprefix": "-idirafter", "-iwithprefixbefore": "-I"}
_JOINED = ("-I", "-F")


class Search:
    def __init__(self, paths: PathResolver, forced: ForcedHeaders, stand_ins: StandIns) -> None:
        self._paths = paths
        self._readable = cache(forced.readable)
        self._borrowed = cache(stand_ins.borrowed_from_gcc)
        self._is_builtin = cache(_is_builtin)

    def resolved(self, directory: str, written: Sequence[Pair]) -> list[Pair]:
        """With this machine's paths, and in the few spellings that the index knows."""
        pairs: list[Pair] = []
        prefix = ""
        for option, path in written:
            if option in _PREFIXED:
                option, path = _PREFIXED[option], prefix + path
            if option == "-iprefix":
                prefix = path
            elif option == "-I-":
                pairs = [("-iquote" if each == "-I" else each, value) for each, value in pairs]
            elif option in ("-include", "-imacros"):
                pairs.append((option, self._readable(directory, path)))
            elif option == "-include-pch":
                pairs += self._precompiled(directory, path)
            elif option == "-iwithsysroot":
                pairs.append(("-isystem", f"={path}"))
            elif path.startswith(("=", "$SYSROOT")):
                pairs.append((option, "=" + path.removeprefix("$SYSROOT").removeprefix("=")))
            else:
                resolved = self._paths.directory(directory, path)
                if option not in _USELESS_IF_ABSENT or os.path.exists(resolved):
                    pairs.append((option, resolved))
        return _under_sysroot(pairs)

    def flags(self, pairs: Sequence[Pair], system: System, switches: Sequence[str]) -> list[str]:
        """The command's own `pairs`, then the compiler's directories."""
        own = [pair for pair in pairs if not self._is_builtin(pair[1])]
        named = (path for _, path in pairs if self._is_builtin(path) and self._borrowed(path))
        lender = next(named, system.builtin_directory)
        options = {option for option, _ in pairs}
        flags = []
        if "-nostdinc" in switches:
            # A command that names its compiler's builtin headers gets clang's in their place.
            flags += ["-nostdinc"] if len(own) == len(pairs) else ["-nostdlibinc"]
        else:
            own += (("-isystem", directory) for directory in system.extra_directories)
            if "-nostdinc++" not in switches and "-stdlib++-isystem" not in options:
                # Unlike -isystem, this leaves clang's CUDA wrappers ahead of the library.
                own += (("-stdlib++-isystem", directory) for directory in system.cxx_directories)
            if system.gcc_installation and not options & {"--gcc-toolchain", "--gcc-install-dir"}:
                own.append(("--gcc-install-dir", system.gcc_installation))
            if system.c_directories and "-nostdlibinc" not in switches:
                flags.append("-nostdlibinc")
                own += (("-idirafter", directory) for directory in system.c_directories)
            if lender and (lent := self._borrowed(lender)):
                own.append(("-idirafter", lent))
        for option, path in dict.fromkeys(own):
            if option in _JOINED:
                flags.append(option + path)
            elif option.startswith("--"):
                flags.append(f"{option}={path}")
            else:
                # clang would take a word that starts with @ for a response file.
                flags += (option, f"./{path}" if path.startswith("@") else path)
        return flags

    def _precompiled(self, directory: str, path: str) -> list[Pair]:
        stem = os.path.splitext(path)[0]
        header = self._readable(directory, stem)
        return [("-include", header)] if os.path.isabs(header) and os.path.isfile(header) else []


def _is_builtin(directory: str) -> bool:
    """A copy of GCC's directory is known by a header that no other has."""
    return is_builtin_directory(directory) or os.path.exists(f"{directory}/stdint-gcc.h")


def _under_sysroot(pairs: list[Pair]) -> list[Pair]:
    """Spell out the paths that start with `=`."""
    root = next((path for option, path in pairs[::-1] if option in ("--sysroot", "-isysroot")), "/")
    return [
        (option, os.path.join(root, path.lstrip("=/")) if path[0] == "=" else path)
        for option, path in pairs
    ]
