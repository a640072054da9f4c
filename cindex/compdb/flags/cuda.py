"""The flags that make clang read a file as nvcc does."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from posixpath import dirname

from cindex.compdb.flags.drivers import Drivers
from cindex.compdb.flags.nvcc import Device
from cindex.compdb.flags.substitute_headers import StandIns
from cindex.context import Context
from cindex.toolchain.cuda import CudaToolkit, find_toolkit, toolkit_of

# Those of clangd 19, the oldest reader that we write for. Any other leaves no parse at all.
_KNOWN_TO_CLANG = (35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90)

# By the first release that they hold for: nvcc's default, and what `-arch=all` stands for.
_DEFAULT_ARCHITECTURE = {(13, 0): "75", (11, 0): "52", (0, 0): "30"}
_ALL_ARCHITECTURES = {
    (13, 0): "75 80 86 87 88 89 90 100 103 110 120 121",
    (12, 9): "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 103 120 121",
    (12, 8): "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 120",
    (12, 0): "50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    (11, 8): "35 37 50 52 53 60 61 62 70 72 75 80 86 87 89 90",
    (0, 0): "35 37 50 52 53 60 61 62 70 72 75 80 86 87",
}
_FEATURE_MACROS = {
    "__NVCC_DIAG_PRAGMA_SUPPORT__": (11, 5),
    "__CUDACC_DEVICE_ATOMIC_BUILTINS__": (12, 8),
}

# clang's wrapper includes these. CUDA 13 has dropped the one, and the other comes with cuRAND.
_WANTED_BY_CLANG = {"texture_fetch_functions.h": "", "curand_mtgp32_kernel.h": ""}

_FOR_EVERY_UNIT = (
    "--cuda-host-only",  # clangd 19 would take the host's side, and 22 the device's.
    "--no-cuda-version-check",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-pragmas",
)


class Cuda:
    def __init__(self, context: Context, drivers: Drivers, stand_ins: StandIns) -> None:
        self._host, self._report = context.host, context.report
        self._drivers, self._stand_ins = drivers, stand_ins
        self._found = cache(lambda: find_toolkit(context.host, context.settings.python))
        self.toolkit = cache(self._toolkit)
        self.flags = cache(self._flags)

    def _toolkit(self, nvcc: str | None) -> CudaToolkit | None:
        """That of the nvcc at a path, or else the one found here."""
        if nvcc and self._drivers.may_run(nvcc) and (named := toolkit_of(self._host, nvcc)):
            return named
        found = self._found()
        # The nvcc on PATH is often a script that starts the one found.
        if nvcc and "/" in nvcc and not (found and nvcc == self._host.which("nvcc")):
            if found and self._host.real_path(nvcc) == self._host.real_path(found.nvcc):
                return found
            if not self._host.is_remote and (named := _toolkit_by_its_files(nvcc)):
                return named
            if found and self._host.exists(nvcc):
                self._report.warn(f"{nvcc} was not run; using the CUDA toolkit in {found.root}")
            elif found:
                self._report.warn(f"{nvcc} is absent; using the CUDA toolkit in {found.root}")
        if not found:
            self._report.warn(
                "found no CUDA toolkit, so CUDA files will have errors. Set CUDA_HOME to one"
            )
        return found

    def _flags(self, toolkit: CudaToolkit | None, device: Device, by_nvcc: bool) -> tuple[str, ...]:
        """For a CUDA file."""
        architecture = _architectures(device, toolkit)[-1]
        known = _known_to_clang(architecture)
        flags = [*_FOR_EVERY_UNIT, f"--cuda-gpu-arch=sm_{known}"]
        if device.is_relocatable:
            flags += ("-fgpu-rdc", "-D__CUDACC_RDC__") if by_nvcc else ("-fgpu-rdc",)
        if not toolkit:
            return (*flags, "-nocudainc", "-nocudalib")
        root = self._host.local_copy(toolkit.root, ("include", "bin", "nvvm/libdevice"))
        flags.append(f"--cuda-path={root}")
        if not self._host.exists(f"{toolkit.root}/nvvm/libdevice"):
            # Without the library, clang doesn't tell its device pass how kernels are launched.
            version = ".".join(map(str, toolkit.version[:2]))
            flags += ("-nocudalib", "-Xclang", f"-target-sdk-version={version}")
        flags += ("-idirafter", self._stand_ins.directory("cuda", _WANTED_BY_CLANG))
        if by_nvcc:
            flags += (f"-D{macro}" for macro in device.macros)
            prelude = files(__package__).joinpath("nvcc_prelude.h").read_text()
            text = _architecture_macros(architecture, known) + prelude
            flags += ("-include", self._stand_ins.header("nvcc", "nvcc_prelude.h", text))
        return tuple(flags)


def nvcc_macros(toolkit: CudaToolkit | None, device: Device) -> list[str]:
    """What nvcc defines in every file that it compiles, CUDA or not."""
    numbers = sorted({_number(each) * 10 for each in _architectures(device, toolkit)})
    macros = ["__NVCC__", f"__CUDA_ARCH_LIST__={','.join(map(str, numbers))}"]
    if toolkit:
        parts = list(zip(("MAJOR", "MINOR", "BUILD"), toolkit.version, strict=False))
        macros += (f"__CUDACC_VER_{part}__={number}" for part, number in parts)
        macros += (f"__CUDA_API_VER_{part}__={number}" for part, number in parts[:2])
        macros += (
            f"{name}=1" for name, since in _FEATURE_MACROS.items() if toolkit.version >= since
        )
    if device.has_stream_per_thread:
        macros.append("CUDA_API_PER_THREAD_DEFAULT_STREAM=1")
    # Newer releases of clang define the list themselves, from the one architecture given to them.
    return ["-U__CUDA_ARCH_LIST__", *(f"-D{macro}" for macro in macros)]


def _architectures(device: Device, toolkit: CudaToolkit | None) -> list[str]:
    """Oldest first. The newest is the one parsed, as it sees the most code."""

    def for_toolkit(table: dict[tuple[int, int], str]) -> list[str]:
        return next(
            row for since, row in table.items() if not toolkit or toolkit.version >= since
        ).split()

    chosen = {each for each in device.architectures if each[0].isdigit()}
    every = for_toolkit(_ALL_ARCHITECTURES)
    if "all" in device.architectures:
        chosen.update(every)
    if "all-major" in device.architectures:
        chosen.update(each for each in every if each.endswith("0") or each == every[0])
    return sorted(
        chosen or for_toolkit(_DEFAULT_ARCHITECTURE), key=lambda each: (_number(each), each)
    )


def _number(architecture: str) -> int:
    return int(architecture.rstrip("af"))


def _known_to_clang(architecture: str) -> str:
    if architecture == "90a":
        return architecture
    older = (known for known in _KNOWN_TO_CLANG if known <= _number(architecture))
    return str(max(older, default=_KNOWN_TO_CLANG[0]))


def _architecture_macros(architecture: str, known: str) -> str:
    """In the device pass, show the source the architecture that the build asks for."""
    number = _number(architecture) * 10
    lines: list[str] = []
    if architecture != known:
        lines += ("#undef __CUDA_ARCH__", f"#define __CUDA_ARCH__ {number}")
    if architecture.endswith(("a", "f")):
        lines.append(f"#define __CUDA_ARCH_FAMILY_SPECIFIC__ {number}")
    if architecture.endswith("a"):
        lines.append(f"#define __CUDA_ARCH_SPECIFIC__ {number}")
        lines.append(f"#define __CUDA_ARCH_FEAT_SM{number // 10}_ALL 1")
    return "\n".join(["#ifdef __CUDA_ARCH__", *lines, "#endif", ""]) if lines else ""


def _toolkit_by_its_files(nvcc: str) -> CudaToolkit | None:
    """For an nvcc that we may not run. Its build number is not written anywhere."""
    top = Path(dirname(dirname(nvcc)))
    for header in (top / "include/cuda.h", *sorted(top.glob("targets/*/include/cuda.h"))):
        text = header.read_bytes() if header.is_file() else b""
        if version := re.search(rb"#define CUDA_VERSION (\d+)(\d\d)\d\b", text):
            directories = (
                str(each) for each in (header.parent, header.parent / "cccl") if each.is_dir()
            )
            numbers = (int(version[1]), int(version[2]), 0)
            return CudaToolkit(nvcc, str(header.parents[1]), numbers, tuple(directories))
    return None
