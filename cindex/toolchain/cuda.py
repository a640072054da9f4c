"""Finding a CUDA toolkit, and asking its nvcc how it is laid out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from glob import escape
from posixpath import dirname, normpath

from cindex.hosts import Host
from cindex.toolchain.compilers import numbers_in

ROOT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")
_DEBIAN_NVCC = "/usr/lib/nvidia-cuda-toolkit/bin/nvcc"
_DEBIAN_ROOT = "/usr/lib/cuda"
_SECONDS_TO_ANSWER = 30


@dataclass(frozen=True)
class CudaToolkit:
    nvcc: str
    root: str
    """The directory for clang's --cuda-path."""
    version: tuple[int, ...]
    """Major, minor and build."""
    include_directories: tuple[str, ...]
    """Those that nvcc adds by itself."""


def find_toolkit(host: Host, python: str | None = None) -> CudaToolkit | None:
    """The first toolkit whose nvcc runs. That of `python`'s wheels comes last."""
    return next(filter(None, (toolkit_of(host, each) for each in _candidates(host, python))), None)


def toolkit_of(host: Host, nvcc: str) -> CudaToolkit | None:
    """Ask an nvcc, which may be a link or a wrapper script. None if it isn't one."""
    banner = host.probe([nvcc, "--version"], timeout=_SECONDS_TO_ANSWER)
    version = re.search(r"release .*\bV(\d+)\.(\d+)\.(\d+)", banner.output)
    if not version:
        return None
    real = host.real_path(nvcc if "/" in nvcc else host.which(nvcc) or nvcc)
    # nvcc seeks its profile beside the name that it was called by, so a link is followed first.
    # It prints the profile even where it then finds no host compiler.
    called = real if real.endswith("/nvcc") else nvcc
    steps = host.probe(
        [called, "--dryrun", "-E", "-x", "cu", "/dev/null"], timeout=_SECONDS_TO_ANSWER
    )
    profile = dict(re.findall(r"^#\$ (\w+)=(.*)$", steps.output, re.MULTILINE))
    binaries = profile.get("_HERE_", dirname(real))
    includes = profile.get("INCLUDES", "") + " " + profile.get("SYSTEM_INCLUDES", "")
    directories = re.findall(r'"(?:-I)?(/[^"]*)"|-I(/\S*)', includes)
    return CudaToolkit(
        nvcc=f"{binaries}/nvcc" if host.exists(f"{binaries}/nvcc.profile") else called,
        root=_root(host, normpath(profile.get("TOP", dirname(binaries))), dirname(binaries)),
        version=tuple(map(int, version.groups())),
        include_directories=tuple(normpath(quoted or bare) for quoted, bare in directories),
    )


def _root(host: Host, top: str, above_binaries: str) -> str:
    """clang wants `bin` and `include` side by side: conda has them under `targets`."""
    for directory in (top, above_binaries):
        if host.exists(f"{directory}/include/cuda_runtime.h") and host.exists(f"{directory}/bin"):
            return directory
    # Debian spreads the toolkit over /usr, and keeps a skeleton for programs that want a root.
    is_debians = above_binaries in ("/usr", dirname(dirname(_DEBIAN_NVCC)))
    return _DEBIAN_ROOT if is_debians and host.exists(_DEBIAN_ROOT) else above_binaries


def _candidates(host: Host, python: str | None) -> Iterator[str]:
    environment = host.environment
    if chosen := environment.get("CUDACXX"):
        # CMake lets options follow the program.
        yield chosen if host.exists(chosen) else chosen.partition(" -")[0]
    for variable in ROOT_VARIABLES:
        if root := environment.get(variable):
            yield f"{root}/bin/nvcc"
    if on_path := host.which("nvcc"):
        yield on_path
    yield from host.glob("/usr/local/cuda/bin/nvcc")
    yield from sorted(host.glob("/usr/local/cuda-*/bin/nvcc"), key=numbers_in, reverse=True)
    yield from host.glob("/opt/cuda/bin/nvcc")
    yield from host.glob(_DEBIAN_NVCC)
    prefixes = [dirname(dirname(python))] if python else []
    prefixes += filter(None, map(environment.get, ("CONDA_PREFIX", "VIRTUAL_ENV")))
    if on_path := host.which("python3"):
        prefixes.append(dirname(dirname(on_path)))
    for prefix in map(escape, prefixes):
        yield from host.glob(f"{prefix}/bin/nvcc")
        wheels = host.glob(f"{prefix}/lib/python3*/*-packages/nvidia/*/bin/nvcc")
        yield from sorted(wheels, key=numbers_in, reverse=True)
