"""Builds the clang command that parses a file in the way that its original compiler would."""

import os
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from cindex.compdb.flags.compiler_defaults import CompilerDefaults, CompilerInspector
from cindex.compdb.flags.cuda import CudaFlagBuilder, nvcc_macros
from cindex.compdb.flags.gcc import PathOption
from cindex.compdb.flags.hip import hip_flags
from cindex.compdb.flags.include_flags import IncludeFlagBuilder, include_variable_options
from cindex.compdb.flags.nvcc import ARCHITECTURE_NAME, CudaOptions
from cindex.compdb.flags.parsed_command import ParsedCommand, is_cxx
from cindex.compdb.flags.substitute_headers import SubstituteHeaders
from cindex.compdb.flags.supported_flags import FlagSupportCache, no_error_flags, select_flags
from cindex.compdb.flags.unity_and_pch import ForcedIncludeResolver
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands

# These flags shape the target, CUDA and include flags, and are not passed on to clang as they are.
_INTERPRETED_FLAG = re.compile(r"--target=|-specs=|--cuda-gpu-arch=|-fgpu-rdc|-fsycl|-nostdinc\Z")


class CommandTemplate(NamedTuple):
    """A clang command that many files can share, because it has no source file and no macros.

    Macros often differ by file, so the caller puts a file's -D and -U flags between the two parts.
    """

    directory: str
    driver: str
    before_macros: tuple[str, ...]
    after_macros: tuple[str, ...]


class ClangCommandBuilder:
    """Combines a parsed command with the defaults of its compiler and of its CUDA toolkit."""

    def __init__(
        self, context: Context, build: BuildCommands, paths: PathResolver, support: FlagSupportCache
    ) -> None:
        substitutes = SubstituteHeaders(context.workspace.state)
        forced_includes = ForcedIncludeResolver(build.commands, paths, substitutes)
        self._checkout, self._report = str(context.workspace.root), context.report
        self._host, self._paths, self._support = context.host, paths, support
        self._compilers = CompilerInspector(context, build.trusted_drivers, paths.map)
        self._cuda = CudaFlagBuilder(context, self._compilers, substitutes)
        self._includes = IncludeFlagBuilder(paths, forced_includes, substitutes)
        self._cached_general_flags = cache(self._general_flags)
        self._cached_working_directory = cache(self._working_directory)

    def template_for(self, command: ParsedCommand) -> CommandTemplate:
        directory, language, flags = command.directory, command.language, command.flags
        nvcc_options = command.nvcc_options
        driver = self._compilers.locate(command.driver, directory)
        options = self._includes.resolve(directory, command.path_options)
        cuda_flags: list[str] = []
        toolkit_options: list[PathOption] = []
        if nvcc_options or language == "cuda":
            cuda_flags, toolkit_options = self._cuda_flags(command, driver, options)
            options = [(option, path) for option, path in options if option != "--cuda-path"]
        if language == "hip":
            cuda_flags = hip_flags(self._host, driver, options)
        options = [(option, path) for option, path in options if option != "--rocm-path"]
        sysroots = [f"{option}={path}" for option, path in options if option == "--sysroot"]
        defaults = self._compilers.defaults(
            self._host_compiler(nvcc_options, directory) if nvcc_options else driver,
            is_cxx(language),
            [*flags, *sysroots],
            run_by_trusted_nvcc=nvcc_options is not None and self._compilers.is_trusted(driver),
        )
        target = _target(flags, defaults)
        environment_options = include_variable_options(self._host, self._paths, command, target)
        if nvcc_options:  # nvcc searches its toolkit before CPLUS_INCLUDE_PATH, and clang after.
            options += [*toolkit_options, *environment_options]
        else:
            options += [*environment_options, *toolkit_options]
        general_flags = self._cached_general_flags(language, flags, defaults)
        return CommandTemplate(
            directory=self._cached_working_directory(directory),
            driver="clang++" if is_cxx(language) else "clang",
            before_macros=("-x", language, *general_flags, *cuda_flags, *defaults.macros),
            after_macros=tuple(self._includes.flags(options, defaults, flags)),
        )

    def _working_directory(self, directory: str) -> str:
        """The local form of `directory`. clang refuses a missing one, so the checkout stands in."""
        local = self._paths.directory("/", directory)
        return local if os.path.isdir(local) else self._checkout  # The flags have absolute paths.

    def _cuda_flags(
        self, command: ParsedCommand, driver: str, options: list[PathOption]
    ) -> tuple[list[str], list[PathOption]]:
        """The CUDA flags, and the options for the toolkit's include directories."""
        is_nvcc = command.nvcc_options is not None
        cuda_options = command.nvcc_options or _clang_cuda_options(command.flags)
        named_nvccs = (f"{path}/bin/nvcc" for option, path in options if option == "--cuda-path")
        toolkit = self._cuda.toolkit_for(driver if is_nvcc else next(named_nvccs, None))
        flags = nvcc_macros(toolkit, cuda_options) if is_nvcc else []
        if command.language == "cuda":
            flags += self._cuda.flags_for(toolkit, cuda_options, is_nvcc)
        # Debian's toolkit is in /usr/include, which -isystem would put before the C++ library.
        directories = toolkit.include_directories if toolkit else ()
        local = (self._host.local_copy(each) for each in directories if each != "/usr/include")
        return flags, [("-isystem", directory) for directory in local]

    def _host_compiler(self, nvcc: CudaOptions, directory: str) -> str:
        """The path of nvcc's host compiler. -ccbin names a compiler, or the directory of `gcc`."""
        path = self._compilers.locate(nvcc.host_compiler or "gcc", directory)
        return f"{path}/gcc" if nvcc.host_compiler and self._host.exists(f"{path}/gcc") else path

    def _general_flags(
        self, language: str, flags: tuple[str, ...], defaults: CompilerDefaults
    ) -> list[str]:
        """The flags for the target, the language standard, language features and warnings."""
        # Host flags mean the same for C++ as for CUDA, and testing them as C++ needs no toolkit.
        language_flags = ["-x", "c++" if language in ("cuda", "hip") else language]
        target_flags = self._target_flags(_target(flags, defaults))
        candidates = [flag for flag in flags if not _INTERPRETED_FLAG.match(flag)]
        if defaults.standard and "-ansi" not in flags:
            candidates.insert(0, f"-std={defaults.standard}")
        return [
            *target_flags,
            "-Wno-unknown-warning-option",  # Each release of clang knows different warnings.
            *no_error_flags(is_cxx(language), flags),
            *select_flags(candidates, language_flags + target_flags, self._support),
        ]

    def _target_flags(self, target: str | None) -> list[str]:
        if not target:
            return []
        if supported := self._support.supported(["-x", "c"], [f"--target={target}"]):
            return supported
        machine = target.partition("-")[0]
        fallback = "x86_64" if "64" in machine else "i386"
        self._report.warn(f"clang does not know the target {target}, so it parses for {fallback}")
        return [f"--target={fallback}-unknown-elf", f"-U__{fallback}__", f"-D__{machine}__"]


def _target(flags: Sequence[str], defaults: CompilerDefaults) -> str | None:
    named = [flag.partition("=")[2] for flag in flags if flag.startswith("--target=")]
    return named[-1] if named else defaults.target


def _clang_cuda_options(flags: Sequence[str]) -> CudaOptions:
    """The CUDA options of a command that compiles CUDA with clang instead of nvcc."""
    named = " ".join(flag for flag in flags if flag.startswith("--cuda-gpu-arch="))
    return CudaOptions(tuple(ARCHITECTURE_NAME.findall(named)), is_relocatable="-fgpu-rdc" in flags)
