"""Parses a compiler invocation into one form for all compilers, without querying the toolchain."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cindex.compdb.flags import gcc, msvc, nvcc
from cindex.compdb.flags.invocation import Assignments, CompilerInvocation
from cindex.compdb.flags.nvcc import CudaOptions
from cindex.compdb.io.quoting import split_shell
from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.scan.suffixes import HEADER_LANGUAGES, SOURCE_LANGUAGES
from cindex.toolchain.compilers import parse_driver_name

# The language that clang is given for each value of a command's `-x`.
_LANGUAGE_NAMES = {
    **{name: name for name in (*SOURCE_LANGUAGES.values(), *HEADER_LANGUAGES.values())},
    "objective-c-header": "objective-c-header",
    "objective-c++-header": "objective-c++-header",
    "cu": "cuda",
    "cpp-output": "c",
    "c++-cpp-output": "c++",
    "c++-module": "c++",
    "c++-user-header": "c++-header",
    "c++-system-header": "c++-header",
}
_LANGUAGE_FOR_CXX_DRIVER = {"c": "c++", "c-header": "c++-header"}
_INCLUDE_VARIABLE_NAMES = frozenset(variable.name for variable in INCLUDE_VARIABLES)


class ParsedCommand(NamedTuple):
    """A command without its macros. Macros often differ by file, and the rest can be shared."""

    directory: str
    driver: str
    language: str
    flags: tuple[str, ...] = ()
    path_options: tuple[gcc.PathOption, ...] = ()
    include_variables: Assignments = ()
    """The command's own assignments to CPATH and similar variables."""
    nvcc_options: CudaOptions | None = None
    """None unless the compiler is nvcc."""


def without_file_names(invocation: CompilerInvocation, file: str) -> tuple[CompilerInvocation, str]:
    """The invocation and `file`, with the source named `source.EXT` and each output `output`.

    Similar commands then compare equal and hit a cache. A name left as it is only causes a miss.
    """
    arguments = list(invocation.arguments)
    tail = arguments[-14:]  # Build systems put these names last, so only the end is searched.
    tail_start = len(arguments) - len(tail)
    for option in ("-o", "-MF", "-MT"):
        if option in tail:
            position = tail_start + tail.index(option) + 1
            if position < len(arguments) and not arguments[position].startswith(("-", "@")):
                arguments[position] = "output"
    if file in tail[1:]:
        position = tail_start + tail.index(file, 1)
        if arguments[position] == file and arguments[position - 1] in ("-c", "output"):
            arguments[position] = file = "source" + file[file.rfind(".") :]
    directory, driver, _, assignments = invocation
    return CompilerInvocation(directory, driver, tuple(arguments), assignments), file


def parse_command(
    invocation: CompilerInvocation,
    file: str,
    expand_response_files: Callable[[Sequence[str], str], Sequence[str]],
) -> tuple[ParsedCommand, tuple[str, ...]] | None:
    """The command and its `-D` and `-U` flags. None if the file is not in a C family language."""
    directory, driver, arguments, assignments = invocation
    name = parse_driver_name(driver)
    source_name = file[max(file.rfind("/"), file.rfind("\\")) + 1 :]
    cuda_options = None
    if name.family == "nvcc":
        if environment := dict(assignments):
            prepended = split_shell(environment.get("NVCC_PREPEND_FLAGS", ""))
            appended = split_shell(environment.get("NVCC_APPEND_FLAGS", ""))
            arguments = [*prepended, *arguments, *appended]
        arguments, cuda_options = nvcc.parse(expand_response_files(arguments, directory))
        if not cuda_options.host_compiler and "NVCC_CCBIN" in environment:
            cuda_options = cuda_options._replace(host_compiler=environment["NVCC_CCBIN"])
    arguments = expand_response_files(arguments, directory)
    if name.family == "msvc" or "--driver-mode=cl" in arguments:
        name = name._replace(is_cxx=False)  # `clang++ --driver-mode=cl` compiles a .c file as C.
        arguments = msvc.to_gcc_arguments(arguments, file)
    parsed = gcc.parse(arguments, source_name)
    language = _language_of(source_name, parsed.language, name.is_cxx)
    if name.is_hip and language in ("c++", "cuda") and not parsed.language:
        language = "hip"
    if not language:
        return None
    variables = tuple(each for each in assignments if each[0] in _INCLUDE_VARIABLE_NAMES)
    command = ParsedCommand(
        directory, driver, language, parsed.flags, parsed.path_options, variables, cuda_options
    )
    return command, parsed.macros


def is_cxx(language: str) -> bool:
    return "++" in language or language in ("cuda", "hip")


def _language_of(file: str, x_value: str | None, is_cxx_driver: bool) -> str | None:
    """The file's language as clang's `-x` names it. None for assembly, Fortran and the like."""
    if x_value and x_value in _LANGUAGE_NAMES:
        return _LANGUAGE_NAMES[x_value]
    if x_value and x_value.startswith(("assembler", "f77", "f95")):
        return None
    # Any other value is `none`, or is not a language, as in Intel's -xHost. The suffix decides.
    suffix = file[file.rfind(".") :]
    language = SOURCE_LANGUAGES.get(suffix) or HEADER_LANGUAGES.get(suffix)
    if language and is_cxx_driver:
        return _LANGUAGE_FOR_CXX_DRIVER.get(language, language)
    return language
