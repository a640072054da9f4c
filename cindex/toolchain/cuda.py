"""Finds a CUDA toolkit, and runs its nvcc to learn the version and the directories."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from glob import escape
from posixpath import dirname, normpath

from cindex.hosts import Host
from cindex.toolchain.compilers import PROBE_TIMEOUT, version_key

ROOT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")
_DEBIAN_NVCC = "/usr/lib/nvidia-cuda-toolkit/bin/nvcc"
_DEBIAN_ROOT = "/usr/lib/cuda"


@dataclass(frozen=True)
class CudaToolkit:
    nvcc: str
    root: str
    """The directory for clang's --cuda-path."""
    version: tuple[int, ...]
    """The major, minor and build numbers."""
    include_directories: tuple[str, ...]
    """The directories that nvcc adds to every command."""


def find_toolkit(host: Host, python: str | None = None) -> CudaToolkit | None:
    """The first toolkit whose nvcc runs. The environment of `python` is among the last tried."""
    toolkits = (probe_toolkit(host, nvcc) for nvcc in _nvcc_candidates(host, python))
    return next(filter(None, toolkits), None)


def probe_toolkit(host: Host, nvcc: str) -> CudaToolkit | None:
    """Run an nvcc, which may be a link or a wrapper script. None if the program is not nvcc."""
    banner = host.probe([nvcc, "--version"], timeout=PROBE_TIMEOUT)
    version = re.search(r"release .*\bV(\d+)\.(\d+)\.(\d+)", banner.output)
    if not version:
        return None
    real = host.real_path(nvcc if "/" in nvcc else host.which(nvcc) or nvcc)
    # nvcc looks for its settings file, nvcc.profile, beside argv[0], so a link is followed first.
    program = real if real.endswith("/nvcc") else nvcc
    # A dry run prints the variables of nvcc.profile even if nvcc then finds no host compiler.
    command = [program, "--dryrun", "-E", "-x", "cu", "/dev/null"]
    dry_run = host.probe(command, timeout=PROBE_TIMEOUT)
    profile = dict(re.findall(r"^#\$ (\w+)=(.*)$", dry_run.output, re.MULTILINE))
    bin_directory = profile.get("_HERE_", dirname(real))
    top = normpath(profile.get("TOP", dirname(bin_directory)))
    includes = profile.get("INCLUDES", "") + " " + profile.get("SYSTEM_INCLUDES", "")
    directories = re.findall(r'"(?:-I)?(/[^"]*)"|-I(/\S*)', includes)
    return CudaToolkit(
        nvcc=f"{bin_directory}/nvcc" if host.exists(f"{bin_directory}/nvcc.profile") else program,
        root=_toolkit_root(host, top, dirname(bin_directory)),
        version=tuple(map(int, version.groups())),
        include_directories=tuple(normpath(quoted or bare) for quoted, bare in directories),
    )


def _toolkit_root(host: Host, top: str, bin_parent: str) -> str:
    """The directory for --cuda-path, in which clang needs both `bin` and `include`."""
    # Try nvcc.profile's TOP first, as conda keeps `bin` and `include` under `targets/ARCH`.
    for directory in (top, bin_parent):
        if host.exists(f"{directory}/include/cuda_runtime.h") and host.exists(f"{directory}/bin"):
            return directory
    # Debian spreads the toolkit over /usr, and keeps a skeleton for programs that need a root.
    is_debian_package = bin_parent in ("/usr", dirname(dirname(_DEBIAN_NVCC)))
    return _DEBIAN_ROOT if is_debian_package and host.exists(_DEBIAN_ROOT) else bin_parent


def _nvcc_candidates(host: Host, python: str | None) -> Iterator[str]:
    environment = host.environment
    if chosen := environment.get("CUDACXX"):
        # CMake allows options after the program in this variable.
        yield chosen if host.exists(chosen) else chosen.partition(" -")[0]
    for variable in ROOT_VARIABLES:
        if root := environment.get(variable):
            yield f"{root}/bin/nvcc"
    if on_path := host.which("nvcc"):
        yield on_path
    yield from host.glob("/usr/local/cuda/bin/nvcc")
    yield from sorted(host.glob("/usr/local/cuda-*/bin/nvcc"), key=version_key, reverse=True)
    yield from host.glob("/opt/cuda/bin/nvcc")
    yield from host.glob(_DEBIAN_NVCC)
    prefixes = [dirname(dirname(python))] if python else []
    prefixes += filter(None, map(environment.get, ("CONDA_PREFIX", "VIRTUAL_ENV")))
    if on_path := host.which("python3"):
        prefixes.append(dirname(dirname(on_path)))
    for prefix in map(escape, prefixes):
        yield from host.glob(f"{prefix}/bin/nvcc")
        wheels = host.glob(f"{prefix}/lib/python3*/*-packages/nvidia/*/bin/nvcc")
        yield from sorted(wheels, key=version_key, reverse=True)
