"""Putting together clang's flags for a request."""

import os
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from cindex.compdb.flags.accepted import Acceptance
from cindex.compdb.flags.cuda import Cuda, nvcc_macros
from cindex.compdb.flags.diagnostics import leniency, taken_by_clang
from cindex.compdb.flags.drivers import Drivers, System
from cindex.compdb.flags.languages import is_cxx
from cindex.compdb.flags.nvcc import Device, architectures_in
from cindex.compdb.flags.request import Request
from cindex.compdb.flags.search_path import Pair, Search
from cindex.compdb.flags.substitute_headers import StandIns
from cindex.compdb.flags.unity_and_pch import ForcedHeaders
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands

# Read here, and not for clang to be asked about.
_CONSUMED = ("--target=", "-specs=", "--cuda-gpu-arch=", "-fgpu-rdc")


class Frame(NamedTuple):
    """An entry but for its file. The command's macros go between the two parts of the flags."""

    directory: str
    driver: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class Framer:
    """Knows the machine: its compilers, its CUDA toolkits, and what its clang takes."""

    def __init__(
        self, context: Context, build: BuildCommands, paths: PathResolver, acceptance: Acceptance
    ) -> None:
        stand_ins = StandIns(context.workspace.state)
        self._root, self._report = str(context.workspace.root), context.report
        self._host, self._paths, self._acceptance = context.host, paths, acceptance
        self._drivers = Drivers(context, build.trusted_drivers, paths.map)
        self._cuda = Cuda(context, self._drivers, stand_ins)
        self._search = Search(paths, ForcedHeaders(build.commands, paths, stand_ins), stand_ins)
        self._switches = cache(self._choose_switches)
        self._directory = cache(self._existing_directory)

    def frame(self, request: Request) -> Frame:
        directory, _, language, switches, _, device = request
        driver = self._drivers.path_of(request.driver, directory)
        pairs = self._search.resolved(directory, request.paths)
        cuda: Sequence[str] = ()
        compiler = driver
        if device or language == "cuda":
            cuda, pairs = self._with_cuda(request, driver, pairs)
        if device:
            compiler = self._host_compiler(device, directory)
        system = self._drivers.system(
            compiler,
            is_cxx(language),
            [*switches, *(f"{option}={path}" for option, path in pairs if option == "--sysroot")],
            vouched=device is not None and self._drivers.is_trusted(driver),
        )
        return Frame(
            directory=self._directory(directory),
            driver="clang++" if is_cxx(language) else "clang",
            before=("-x", language, *self._switches(language, switches, system), *cuda),
            after=tuple(self._search.flags(pairs, system, switches)),
        )

    def _existing_directory(self, directory: str) -> str:
        """clang refuses to start in one that is gone. The flags don't depend on it."""
        here = self._paths.directory("/", directory)
        return here if os.path.isdir(here) else self._root

    def _with_cuda(
        self, request: Request, driver: str, pairs: list[Pair]
    ) -> tuple[list[str], list[Pair]]:
        by_nvcc = request.device is not None
        device = request.device or _device_of_clang(request.switches)
        named = next(
            (f"{path}/bin/nvcc" for option, path in pairs if option == "--cuda-path"), None
        )
        toolkit = self._cuda.toolkit(driver if by_nvcc else named)
        flags = nvcc_macros(toolkit, device) if by_nvcc else []
        if request.language == "cuda":
            flags += self._cuda.flags(toolkit, device, by_nvcc)
        own = [pair for pair in pairs if pair[0] != "--cuda-path"]
        # Debian's is /usr/include, which the C++ library needs to find behind itself.
        implicit = (
            [each for each in toolkit.include_directories if each != "/usr/include"]
            if toolkit
            else []
        )
        return flags, own + [("-isystem", self._host.local_copy(each)) for each in implicit]

    def _host_compiler(self, device: Device, directory: str) -> str:
        """-ccbin names a compiler, or the directory that holds `gcc`."""
        path = self._drivers.path_of(device.host_compiler or "gcc", directory)
        return f"{path}/gcc" if device.host_compiler and self._host.exists(f"{path}/gcc") else path

    def _choose_switches(
        self, language: str, switches: tuple[str, ...], system: System
    ) -> list[str]:
        # The host's switches mean the same in a CUDA file, and asking about C++ needs no toolkit.
        base = ["-x", "c++" if language == "cuda" else language]
        named = [each.partition("=")[2] for each in switches if each.startswith("--target=")]
        target = self._target_flags(named[-1] if named else system.target)
        asked = [
            each for each in switches if not each.startswith(_CONSUMED) and each != "-nostdinc"
        ]
        if system.standard and "-ansi" not in switches:
            asked.insert(0, f"-std={system.standard}")
        taken = taken_by_clang(asked, base + target, self._acceptance.accepted)
        lenient = leniency(is_cxx(language), switches)
        # Each release of clang knows other warnings.
        return [*target, "-Wno-unknown-warning-option", *lenient, *taken]

    def _target_flags(self, target: str | None) -> list[str]:
        if not target:
            return []
        if known := self._acceptance.accepted(["-x", "c"], [f"--target={target}"]):
            return known
        machine = target.partition("-")[0]
        like = "x86_64" if "64" in machine else "i386"
        self._report.warn(f"clang does not know the target {target}, so it parses for {like}")
        return [f"--target={like}-unknown-elf", f"-U__{like}__", f"-D__{machine}__"]


def _device_of_clang(switches: Sequence[str]) -> Device:
    named = (each for each in switches if each.startswith("--cuda-gpu-arch="))
    return Device(tuple(architectures_in(" ".join(named))), is_relocatable="-fgpu-rdc" in switches)
