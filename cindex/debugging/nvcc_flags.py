"""The flags that a build gives a CUDA file, as nvcc needs them for a program to debug."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.compdb.flags import nvcc_options
from cindex.compdb.flags.invocation import CompilerInvocation, find_compiler_invocation
from cindex.compdb.io.response_files import BadResponseFile, ResponseFiles
from cindex.compdb.paths.path_map import join_path
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands
from cindex.scan.source_files import shared_depth
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.toolchain import cuda_choices
from cindex.toolchain.cuda import CudaToolkit

# By their long names: the phase, the outputs, and what would optimise or contradict -G.
_DROPPED = {
    *("compile", "device-w", "cubin", "ptx", "fatbin", "optix-ir", "ltoir", "shared", "lib", "x"),
    *("output-file", "output-directory", "dependency-output", "dependency-target-name"),
    *("generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile"),
    *("generate-dependency-targets", "optimize", "dopt", "dlink-time-opt", "lto"),
    *("generate-line-info", "debug", "device-debug"),
}
_PATH_OPTIONS = ("include-path", "system-include", "pre-include", "library-path")
_FROM_ANY_COMPILER = {"-D": "-D", "-U": "-U", "-I": "-I", "-iquote": "-I", "-isystem": "-I"}


def closest_command(
    build: BuildCommands, paths: PathResolver, source: Path
) -> CompilerInvocation | None:
    """The file's own, or else that of the nearest CUDA file, or else of any source."""
    real = str(source.resolve())

    def closeness(file: str) -> tuple[bool, bool, int]:
        return file == real, file.endswith(".cu"), shared_depth(file, real)

    files = [(paths.file(each.directory, each.file), each) for each in build.commands]
    closest = max(files, key=lambda pair: closeness(pair[0]), default=None)
    return find_compiler_invocation(closest[1]) if closest else None


def flags_of(
    context: Context, model: CompilerInvocation, paths: PathResolver, by_nvcc: bool
) -> list[str]:
    try:
        words = ResponseFiles(paths).expand(model.words, model.directory)
    except BadResponseFile as fault:
        raise CindexError(f"The file's flags are unknown: {fault}.", "Correct it.") from fault
    flags = []
    for option, value in _options(words if by_nvcc else list(_portable(words))):
        name = nvcc_options.SWITCHES.get(option) or nvcc_options.VALUED.get(option)
        if name in _DROPPED or option.startswith("-O"):
            continue
        if name == "device-c":
            flags.append("-rdc=true")
        elif value is None:
            flags.append(option)
        elif name in _PATH_OPTIONS and "," not in value:
            flags += [option, _absolute(context, paths, model.directory, value.strip('"')) or value]
        else:
            flags += [option, value]
    return flags


def _absolute(context: Context, paths: PathResolver, directory: str, written: str) -> str | None:
    """We build from the root. None for what isn't there: it may be meant for the search path."""
    path = paths.file(directory, written)
    if context.host.is_remote and not is_within(path, context.workspace.root):
        path = join_path(directory, written)  # And not our copy of it.
    return path if context.host.exists(path) else None


def _options(words: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """nvcc's options with their values. The sources are left out."""
    rest = iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if option in nvcc_options.VALUED:
            yield option, value if equals else next(rest, "")
        elif word.startswith(("-I", "-L")):
            yield word[:2], word[2:]
        elif word.startswith("-") or not word.endswith((*SOURCE_SUFFIXES, ".o")):
            yield word, None


def _portable(words: Sequence[str]) -> Iterator[str]:
    """What nvcc can take of another compiler's command."""
    rest = iter(words)
    for word in rest:
        if option := next(filter(word.startswith, _FROM_ANY_COMPILER), None):
            yield from (_FROM_ANY_COMPILER[option], word.removeprefix(option) or next(rest, ""))
        elif word.replace("gnu++", "c++") in ("-std=c++14", "-std=c++17", "-std=c++20"):
            yield word.replace("gnu++", "c++")


def missing_choices(context: Context, toolkit: CudaToolkit, flags: Sequence[str]) -> list[str]:
    """Where the build chose none: this GPU's architecture, and a host compiler that nvcc takes."""
    host, named = context.host, {nvcc_options.VALUED.get(option) for option, _ in _options(flags)}
    choices = []
    if not named & {"gpu-architecture", "generate-code"}:
        accepted = cuda_choices.accepted_architectures(host, toolkit)
        choices.append(f"-arch=sm_{cuda_choices.choose_architecture(host, accepted)}")
    if "compiler-bindir" not in named:
        compiler = cuda_choices.choose_host_compiler(host, toolkit)
        if compiler and compiler != host.which("g++"):
            choices += ["-ccbin", compiler]
    return choices
