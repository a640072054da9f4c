"""Builds the flags that make clang parse a CUDA file in the way that nvcc does."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from cindex.compdb.flags.compiler_defaults import CompilerInspector
from cindex.compdb.flags.nvcc import CudaOptions
from cindex.compdb.flags.substitute_headers import SubstituteHeaders
from cindex.context import Context
from cindex.scan.directives import find_directives, read_source
from cindex.toolchain.cuda import CudaToolkit, find_toolkit, probe_toolkit

# The architectures that clangd 19, the oldest supported release, knows. Any other fails the parse.
_CLANG_ARCHITECTURES = (35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90)

# nvcc's default architecture, and the meaning of `-arch=all`, from each CUDA release onwards.
_DEFAULT_ARCHITECTURE = {(13, 0): "75", (11, 0): "52", (0, 0): "30"}
_ALL_ARCHITECTURES = {
    (13, 0): "75 80 86 87 88 89 90 100 103 110 120 121",
    (12, 9): "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 103 120 121",
    (12, 8): "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 120",
    (12, 0): "50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    (11, 8): "35 37 50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    (0, 0): "35 37 50 52 53 60 61 62 70 72 75 80 86 87",
}
_FIRST_RELEASE_OF_MACRO = {
    "__NVCC_DIAG_PRAGMA_SUPPORT__": (11, 5),
    "__CUDACC_DEVICE_ATOMIC_BUILTINS__": (12, 8),
}

# clang's CUDA wrapper includes these headers. CUDA 13 has dropped the first, and the second is
# installed only with cuRAND. Empty files replace them.
_EMPTY_HEADERS = {"texture_fetch_functions.h": "", "curand_mtgp32_kernel.h": ""}

_COMMON_FLAGS = (
    "--cuda-host-only",  # By default clangd 19 parses the host pass, and clangd 22 the device pass.
    "--no-cuda-version-check",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-pragmas",
)


class CudaFlagBuilder:
    def __init__(
        self, context: Context, compilers: CompilerInspector, substitutes: SubstituteHeaders
    ) -> None:
        self._host, self._report = context.host, context.report
        self._compilers, self._substitutes = compilers, substitutes
        self._default_toolkit = cache(lambda: find_toolkit(context.host, context.settings.python))
        self.toolkit_for = cache(self._choose_toolkit)
        self.flags_for = cache(self._build_flags)

    def _choose_toolkit(self, nvcc: str | None) -> CudaToolkit | None:
        """The toolkit of the nvcc that a command names, or else the host's default toolkit."""
        if nvcc and self._compilers.may_run(nvcc) and (named := probe_toolkit(self._host, nvcc)):
            return named
        default = self._default_toolkit()
        if nvcc and "/" in nvcc:
            # The nvcc on PATH is often a script that starts the default toolkit's nvcc.
            if default and nvcc == self._host.which("nvcc"):
                return default
            if default and self._host.real_path(nvcc) == self._host.real_path(default.nvcc):
                return default
            if self._host.can_access(nvcc) and (named := _read_toolkit_files(nvcc)):
                return named
            if default:
                problem = "was not run" if self._host.exists(nvcc) else "is absent"
                self._report.warn(f"{nvcc} {problem}; using the CUDA toolkit in {default.root}")
        if not default:
            self._report.warn(
                "found no CUDA toolkit, so CUDA files will have errors. "
                "Set CUDA_HOME to the toolkit's directory"
            )
        return default

    def _build_flags(
        self, toolkit: CudaToolkit | None, options: CudaOptions, is_nvcc: bool
    ) -> tuple[str, ...]:
        # Only the newest architecture is parsed, because it enables the most code.
        architecture = _sorted_architectures(options, toolkit)[-1]
        clang_architecture = _nearest_clang_architecture(architecture)
        flags = [*_COMMON_FLAGS, f"--cuda-gpu-arch=sm_{clang_architecture}"]
        if options.is_relocatable:
            flags += ("-fgpu-rdc", "-D__CUDACC_RDC__") if is_nvcc else ("-fgpu-rdc",)
        if not toolkit:
            return (*flags, "-nocudainc", "-nocudalib")
        root = self._host.local_copy(toolkit.root, ("include", "bin", "nvvm/libdevice"))
        flags.append(f"--cuda-path={root}")
        if not self._host.exists(f"{toolkit.root}/nvvm/libdevice"):
            # Without libdevice, clang omits the SDK version from the device pass. That version
            # selects the API for kernel launches, so pass it explicitly.
            version = ".".join(map(str, toolkit.version[:2]))
            flags += ("-nocudalib", "-Xclang", f"-target-sdk-version={version}")
        flags += ("-idirafter", self._substitutes.write_directory("cuda", _EMPTY_HEADERS))
        if is_nvcc:
            flags += (f"-D{macro}" for macro in options.macros)
            prelude = files(__package__).joinpath("nvcc_prelude.h").read_text()
            text = _architecture_macros(architecture, clang_architecture) + prelude
            flags += ("-include", self._substitutes.write_header("nvcc", "nvcc_prelude.h", text))
        return tuple(flags)


def nvcc_macros(toolkit: CudaToolkit | None, options: CudaOptions) -> list[str]:
    """Flags for the macros that nvcc defines in every file, including plain C and C++ files."""
    numbers = sorted({_sm_number(each) * 10 for each in _sorted_architectures(options, toolkit)})
    macros = ["__NVCC__", f"__CUDA_ARCH_LIST__={','.join(map(str, numbers))}"]
    if toolkit:
        parts = list(zip(("MAJOR", "MINOR", "BUILD"), toolkit.version, strict=False))
        macros += (f"__CUDACC_VER_{part}__={number}" for part, number in parts)
        macros += (f"__CUDA_API_VER_{part}__={number}" for part, number in parts[:2])
        for name, first_release in _FIRST_RELEASE_OF_MACRO.items():
            if toolkit.version >= first_release:
                macros.append(f"{name}=1")
    if options.has_stream_per_thread:
        macros.append("CUDA_API_PER_THREAD_DEFAULT_STREAM=1")
    # Newer releases of clang predefine __CUDA_ARCH_LIST__ from their single --cuda-gpu-arch.
    return ["-U__CUDA_ARCH_LIST__", *(f"-D{macro}" for macro in macros)]


def _sorted_architectures(options: CudaOptions, toolkit: CudaToolkit | None) -> list[str]:
    """The architectures that a command compiles for, oldest first."""

    def row_for_toolkit(table: dict[tuple[int, int], str]) -> list[str]:
        rows = (row for release, row in table.items() if not toolkit or toolkit.version >= release)
        return next(rows).split()

    chosen = {each for each in options.architectures if each[0].isdigit()}
    available = row_for_toolkit(_ALL_ARCHITECTURES)
    if "all" in options.architectures:
        chosen.update(available)
    if "all-major" in options.architectures:
        chosen.update(each for each in available if each.endswith("0") or each == available[0])
    if not chosen:
        return row_for_toolkit(_DEFAULT_ARCHITECTURE)
    return sorted(chosen, key=lambda each: (_sm_number(each), each))


def _sm_number(architecture: str) -> int:
    return int(architecture.rstrip("af"))


def _nearest_clang_architecture(architecture: str) -> str:
    if architecture == "90a":
        return architecture
    older = (known for known in _CLANG_ARCHITECTURES if known <= _sm_number(architecture))
    return str(max(older, default=_CLANG_ARCHITECTURES[0]))


def _architecture_macros(architecture: str, clang_architecture: str) -> str:
    """Directives that give device code the macros of `architecture`, which clang may not know."""
    number = _sm_number(architecture) * 10
    lines: list[str] = []
    if architecture != clang_architecture:
        lines += ("#undef __CUDA_ARCH__", f"#define __CUDA_ARCH__ {number}")
    if architecture.endswith(("a", "f")):
        lines.append(f"#define __CUDA_ARCH_FAMILY_SPECIFIC__ {number}")
    if architecture.endswith("a"):
        lines.append(f"#define __CUDA_ARCH_SPECIFIC__ {number}")
        lines.append(f"#define __CUDA_ARCH_FEAT_SM{number // 10}_ALL 1")
    return "\n".join(["#ifdef __CUDA_ARCH__", *lines, "#endif", ""]) if lines else ""


def _read_toolkit_files(nvcc: str) -> CudaToolkit | None:
    """Describe the toolkit of an nvcc that must not be run. The build number is unknown, so 0."""
    top = Path(nvcc).parent.parent
    for header in (top / "include/cuda.h", *sorted(top.glob("targets/*/include/cuda.h"))):
        for directive in find_directives(read_source(header)) if header.is_file() else ():
            match = re.match(r"CUDA_VERSION (\d+)(\d\d)\d\b", directive.argument)
            if match and directive.keyword == "define":
                candidates = (header.parent, header.parent / "cccl")
                directories = tuple(str(each) for each in candidates if each.is_dir())
                version = (int(match[1]), int(match[2]), 0)
                return CudaToolkit(nvcc, str(header.parents[1]), version, directories)
    return None
