"""Rewrites a command so that clang's driver needs nothing from the machine that it runs on.

A VFS overlay hides a worker's files from the frontend, but not from the driver, which looks for
GCC and CUDA. So the client's driver finds the system directories, and the worker is told them.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cindex.indexer.cxx.file_system import overlay_path
from cindex.indexer.cxx.module_sources import module_directory
from cindex.libclang.probes import frontend_arguments, read_environment
from cindex.model.facts import Command

_SYSTEM_DIRECTORY_OPTIONS = ("-internal-isystem", "-internal-externc-isystem")
_GCC_OPTIONS = ("--gcc-install-dir=", "--gcc-toolchain=")
_CUDA_OPTION = "--cuda-path="
_CUDA_VERSION = re.compile(rb"#\s*define\s+CUDA_VERSION\s+\d+")
# These have no effect on a parse, or only the effect that the system directories show.
_IGNORED_FLAG = re.compile(r"-nostdsysteminc$|-nobuiltininc$|-cuid=")
_IGNORED_OPTION = "-mlink-builtin-bitcode"
# With these, clang looks for files that no result lists.
_UNLISTED_INPUT = re.compile(
    r"-F|-i(?:nternal-i)?framework|-i?vfsoverlay|-include-pch|-fmodules$|-fmodule-(?:map-)?file="
    r"|-f[\w-]+-(?:ignore|black)list=|-fprofile-(?:instrument-|sample-)?(?:use|list)|--embed-dir"
    r"|-fms-compatibility$|.*__has_(?:include|embed)"
)


@dataclass(frozen=True)
class FrontendCommand:
    """What the driver passes to `clang -cc1`, as far as it affects a parse."""

    arguments: tuple[str, ...]
    system_directories: tuple[tuple[str, str], ...]
    """Each with its option."""

    @classmethod
    def of(cls, command: Command) -> "FrontendCommand":
        arguments, directories = [], []
        remaining = iter(frontend_arguments(command))
        for argument in remaining:
            if argument in _SYSTEM_DIRECTORY_OPTIONS:
                directories.append((argument, next(remaining)))
            elif argument == _IGNORED_OPTION:
                next(remaining)
            elif not _IGNORED_FLAG.match(argument):
                arguments.append(argument)
        return cls(tuple(arguments), tuple(dict.fromkeys(directories)))


@dataclass(frozen=True)
class PortableCommand:
    command: Command
    frontend: FrontendCommand
    """What a worker's driver must make of `command`."""
    cuda_version: bytes
    """The line of the toolkit's `cuda.h` that the driver reads. Empty without a toolkit."""

    def for_worker(self, toolkits: Path) -> Command | None:
        """None if this machine's driver differs, as it may for `-march=native`. Needs libclang."""
        command = self.command
        if self.cuda_version:
            command += (f"{_CUDA_OPTION}{_write_cuda_toolkit(toolkits, self.cuda_version)}",)
        own = FrontendCommand.of(command)
        directories = (d for d in own.system_directories if not d[1].startswith(str(toolkits)))
        is_same = FrontendCommand(own.arguments, tuple(directories)) == self.frontend
        return command if is_same else None


@dataclass(frozen=True)
class InspectedCommand:
    portable: PortableCommand
    quoted_directories: tuple[str, ...]
    angled_directories: tuple[str, ...]
    forced_includes: tuple[str, ...]


def inspect_command(command: Command) -> InspectedCommand | None:
    """None if the command has inputs that cannot be sent. Runs in a worker of the client's pool."""
    frontend = FrontendCommand.of(command)
    arguments = frontend.arguments
    if not arguments or module_directory(command) or any(map(_UNLISTED_INPUT.match, arguments)):
        return None
    # The driver finds GCC at paths such as `/lib/gcc/../../include`, where `/lib` is a link.
    renamed = {path: _path_for_overlay(path) for _, path in frontend.system_directories}
    system = tuple(dict.fromkeys((flag, renamed[d]) for flag, d in frontend.system_directories))
    environment = read_environment(command[1:])
    absent = (each for each in environment.absent_directories if ".." in each)
    angled = tuple(renamed.get(each, each) for each in (*environment.angled_directories, *absent))
    quoted = (*environment.quoted_directories, *angled)
    if any(os.path.isfile(each.removesuffix(" (headermap)")) for each in quoted):
        return None
    flags = [flag for flag in command if not flag.startswith(_GCC_OPTIONS)]
    flags += [
        "-nostdinc",
        *(flag for pair in system for each in pair for flag in ("-Xclang", each)),
    ]
    forced = (arguments[n + 1] for n, a in enumerate(arguments) if a in ("-include", "-imacros"))
    expected = FrontendCommand(arguments, system)
    portable = PortableCommand(tuple(flags), expected, _cuda_version(command))
    return InspectedCommand(portable, quoted, angled, tuple(forced))


def _path_for_overlay(directory: str) -> str:
    real = os.path.realpath(directory)
    return directory if os.path.realpath(overlay_path(directory)) == real else real


def _cuda_version(command: Command) -> bytes:
    for flag in reversed(command):
        if flag.startswith(_CUDA_OPTION):
            with suppress(OSError):
                header = Path(flag.removeprefix(_CUDA_OPTION), "include/cuda.h").read_bytes()
                return found[0] if (found := _CUDA_VERSION.search(header)) else b""
    return b""


def _write_cuda_toolkit(toolkits: Path, version: bytes) -> Path:
    """The least that the driver takes for a CUDA toolkit of that version."""
    toolkit = toolkits / f"{os.getpid()}-{version.split()[-1].decode()}"
    for name in ("bin", "include", "nvvm/libdevice"):
        (toolkit / name).mkdir(parents=True, exist_ok=True)
    (toolkit / "include/cuda.h").write_bytes(version + b"\n")
    (toolkit / "nvvm/libdevice/libdevice.10.bc").touch()
    return toolkit
