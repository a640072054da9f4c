"""Turns the build's compile command for a CUDA file into nvcc flags for a program to debug."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.compdb.flags.invocation import CompilerInvocation, find_compiler_invocation
from cindex.compdb.flags.nvcc_options import OPTIONS_WITH_VALUE, OPTIONS_WITHOUT_VALUE
from cindex.compdb.io.response_files import ResponseFileError, ResponseFileExpander
from cindex.compdb.paths.path_map import join_path
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand
from cindex.scan.source_files import common_path_depth
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.toolchain import cuda_choices
from cindex.toolchain.cuda import CudaToolkit

# The long names of the options that choose a phase or an output, optimise, or conflict with -G.
_DROPPED_OPTIONS = {
    *("compile", "device-w", "cubin", "ptx", "fatbin", "optix-ir", "ltoir", "shared", "lib", "x"),
    *("output-file", "output-directory", "dependency-output", "dependency-target-name"),
    *("generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile"),
    *("generate-dependency-targets", "optimize", "dopt", "dlink-time-opt", "lto"),
    *("generate-line-info", "debug", "device-debug"),
}
_PATH_OPTIONS = ("include-path", "system-include", "pre-include", "library-path")
_GCC_TO_NVCC = {"-D": "-D", "-U": "-U", "-I": "-I", "-iquote": "-I", "-isystem": "-I"}


def closest_invocation(
    build: BuildCommands, paths: PathResolver, source: Path
) -> CompilerInvocation | None:
    """The command for `source`, or else for the nearest CUDA file, or else the nearest source."""
    real_source = str(source.resolve())

    def closeness(command: RawCommand) -> tuple[bool, bool, int]:
        file = paths.file(command.directory, command.file)
        return file == real_source, file.endswith(".cu"), common_path_depth(file, real_source)

    closest = max(build.commands, key=closeness, default=None)
    return find_compiler_invocation(closest) if closest else None


def debug_flags(
    context: Context, invocation: CompilerInvocation, paths: PathResolver, is_nvcc: bool
) -> list[str]:
    """The flags of `invocation` that suit a debug build, with include paths made absolute."""
    try:
        arguments = ResponseFileExpander(paths).expand(invocation.arguments, invocation.directory)
    except ResponseFileError as error:
        cause = f"The file's flags are unknown: {error}."
        raise CindexError(cause, "Correct the response file.") from error
    flags = []
    for option, value in _parse_options(arguments if is_nvcc else list(_gcc_to_nvcc(arguments))):
        long_name = OPTIONS_WITHOUT_VALUE.get(option) or OPTIONS_WITH_VALUE.get(option)
        if long_name in _DROPPED_OPTIONS or option.startswith("-O"):
            continue
        if long_name == "device-c":  # -dc is short for -c -rdc=true.
            flags.append("-rdc=true")
        elif value is None:
            flags.append(option)
        elif long_name in _PATH_OPTIONS and "," not in value:
            flags += [option, _absolute_if_exists(context, paths, invocation.directory, value)]
        else:
            flags += [option, value]
    return flags


def default_flags(context: Context, toolkit: CudaToolkit, flags: Sequence[str]) -> list[str]:
    """Choose the GPU's architecture and a supported host compiler, unless `flags` name them."""
    host = context.host
    defaults = []
    long_names = {OPTIONS_WITH_VALUE.get(option) for option, _ in _parse_options(flags)}
    if not long_names & {"gpu-architecture", "generate-code"}:
        accepted = cuda_choices.accepted_architectures(host, toolkit)
        defaults.append(f"-arch=sm_{cuda_choices.choose_architecture(host, accepted)}")
    if "compiler-bindir" not in long_names:
        compiler = cuda_choices.choose_host_compiler(host, toolkit)
        if compiler and compiler != host.which("g++"):
            defaults += ["-ccbin", compiler]
    return defaults


def _absolute_if_exists(context: Context, paths: PathResolver, directory: str, value: str) -> str:
    """Resolve `value` against the command's directory, because nvcc will run somewhere else.

    A value that names no file there is kept: `-include a.h` may be found on the include path.
    """
    path = paths.file(directory, value.strip('"'))
    if not context.host.can_access(path):
        path = join_path(directory, value.strip('"'))  # As a remote build host spells it.
    return path if context.host.exists(path) else value


def _parse_options(arguments: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Yield nvcc's options with their values. Sources and object files are left out."""
    remaining = iter(arguments)
    for argument in remaining:
        option, equals, value = argument.partition("=")
        if option in OPTIONS_WITH_VALUE:
            yield option, value if equals else next(remaining, "")
        elif argument.startswith(("-I", "-L")):
            yield argument[:2], argument[2:]
        elif argument.startswith("-") or not argument.endswith((*SOURCE_SUFFIXES, ".o")):
            yield argument, None


def _gcc_to_nvcc(arguments: Sequence[str]) -> Iterator[str]:
    """Keep only the macros, include directories and C++ standard of a host compiler's command."""
    remaining = iter(arguments)
    for argument in remaining:
        if option := next(filter(argument.startswith, _GCC_TO_NVCC), None):
            yield from (_GCC_TO_NVCC[option], argument.removeprefix(option) or next(remaining, ""))
        elif re.fullmatch(r"-std=(c|gnu)\+\+(14|17|20)", argument):
            yield argument.replace("gnu++", "c++")
