"""Building one CUDA file with device debug information, using the flags that its build gives it."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import dirname

from cindex.commands import Build
from cindex.compdb import nvcc_options
from cindex.compdb.pathmap import joined
from cindex.compdb.paths import Paths
from cindex.compdb.responses import BadResponseFile, ResponseFiles
from cindex.compdb.shape import Invocation, invocation_of
from cindex.compdb.translate import path_map_of
from cindex.context import Context
from cindex.debugging.session import output_folder
from cindex.errors import CindexError
from cindex.sources import SOURCE_SUFFIXES, shared_depth
from cindex.toolchain import cuda_choices
from cindex.toolchain.compilers import name_of
from cindex.toolchain.cuda import Toolkit, find_toolkit, toolkit_of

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


def require_toolkit(context: Context) -> Toolkit:
    if toolkit := find_toolkit(context.host, context.settings.python):
        return toolkit
    raise CindexError(
        f"There is no CUDA toolkit {context.host.place}.", "Install one, or set CUDA_HOME to one."
    )


def locate_cuda_gdb(context: Context, toolkit: Toolkit) -> str | None:
    own = (f"{dirname(toolkit.nvcc)}/cuda-gdb", f"{toolkit.root}/bin/cuda-gdb")
    return next(filter(context.host.exists, own), None) or context.host.which("cuda-gdb")


def require_cuda_gdb(context: Context) -> str:
    if found := locate_cuda_gdb(context, require_toolkit(context)):
        return found
    raise CindexError(
        f"There is no cuda-gdb beside nvcc, or on PATH, {context.host.place}.",
        "Install it: NVIDIA's cuda-gdb package, or `conda install -c conda-forge cuda-gdb`.",
    )


def build_cuda(context: Context, build: Build, source: Path, extra: Sequence[str]) -> Path:
    """Give the program. `extra` are more words for nvcc: sources, libraries or flags."""
    host, toolkit = context.host, require_toolkit(context)
    paths = Paths(context.workspace, path_map_of(context, build))
    flags: list[str] = []
    if model := _closest_command(build, paths, source):
        by_nvcc = name_of(model.driver).family == "nvcc"
        if by_nvcc and model.driver in build.trusted_drivers:
            toolkit = toolkit_of(host, model.driver) or toolkit
        flags = _flags_of(context, model, paths, by_nvcc)
    flags += _choices(context, toolkit, [*flags, *extra])
    program = output_folder(context) / source.stem
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    words = [*flags, str(source.resolve()), *extra, "-o", str(program)]
    # nvcc garbles quotes and dollars, so those in the checkout's own path are kept from it.
    command = [toolkit.nvcc, "-g", "-G", *(_from_root(context, word) for word in words)]
    context.report.say(shlex.join(command))
    finished = host.run(command, cwd=str(context.workspace.root))
    if said := "\n".join(map(host.here, finished.output.splitlines())):
        context.report.say(said)
    if "undefined reference" in said.lower():
        raise CindexError(
            f"{source.name} compiles, but is not a whole program.",
            "Add the sources and libraries that it needs, as in --with main.cu --with=-lcublas, "
            "or debug a CMake target with `cindex debug target NAME`.",
        )
    if not finished.ok:
        raise CindexError(f"nvcc could not build {source.name}.", "Correct the errors above.")
    return program


def _from_root(context: Context, word: str) -> str:
    if not context.workspace.contains(f"{word}/"):
        return word
    path = os.path.relpath(word, context.workspace.root)
    return f"./{path}" if path.startswith(("-", "@")) else path


def _closest_command(build: Build, paths: Paths, source: Path) -> Invocation | None:
    """The file's own, or else that of the nearest CUDA file, or else of any source."""
    real = str(source.resolve())

    def closeness(file: str) -> tuple[bool, bool, int]:
        return file == real, file.endswith(".cu"), shared_depth(file, real)

    files = [(paths.file(each.directory, each.file), each) for each in build.commands]
    closest = max(files, key=lambda pair: closeness(pair[0]), default=None)
    return invocation_of(closest[1]) if closest else None


def _flags_of(context: Context, model: Invocation, paths: Paths, by_nvcc: bool) -> list[str]:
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


def _absolute(context: Context, paths: Paths, directory: str, written: str) -> str | None:
    """We build from the root. None for what isn't there: it may be meant for the search path."""
    path = paths.file(directory, written)
    if context.host.is_remote and not context.workspace.contains(f"{path}/"):
        path = joined(directory, written)  # And not our copy of it.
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


def _choices(context: Context, toolkit: Toolkit, flags: Sequence[str]) -> list[str]:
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
