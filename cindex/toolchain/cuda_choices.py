"""Chooses a host compiler and a GPU architecture that a given nvcc accepts."""

import re
from posixpath import basename

from cindex.hosts import Host
from cindex.toolchain.compilers import PROBE_TIMEOUT, version_key
from cindex.toolchain.cuda import CudaToolkit

# The oldest architecture for which ML frameworks compile all their kernels, including bfloat16.
_ARCHITECTURE_WITHOUT_GPU = 80


def accepted_architectures(host: Host, toolkit: CudaToolkit) -> list[int]:
    result = host.probe([toolkit.nvcc, "--list-gpu-arch"], timeout=PROBE_TIMEOUT)
    if not result.ok:  # Before CUDA 11, only the help text lists the architectures.
        result = host.probe([toolkit.nvcc, "--help"], timeout=PROBE_TIMEOUT)
    return sorted({int(number) for number in re.findall(r"compute_(\d+)", result.output)})


def choose_architecture(host: Host, accepted: list[int]) -> int:
    """The newest accepted architecture up to the GPU's (sm_80 without a GPU), else the oldest."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    result = host.probe(query, timeout=PROBE_TIMEOUT)
    gpu = re.match(r"(\d+)\.(\d)\s", result.output) if result.ok else None
    wanted = int(gpu[1] + gpu[2]) if gpu else _ARCHITECTURE_WITHOUT_GPU  # "8.6" becomes 86.
    up_to_wanted = [each for each in accepted if each <= wanted]
    return max(up_to_wanted) if up_to_wanted else min(accepted, default=wanted)


def choose_host_compiler(host: Host, toolkit: CudaToolkit) -> str | None:
    """The first compiler that nvcc accepts: the default, then each g++, then each clang++."""
    defaults = [host.environment.get("CXX") or "g++", "g++", "c++"]
    candidates = [*filter(None, map(host.which, defaults))]
    for family in ("g++", "clang++"):
        candidates += _installed_versions(host, family)
    for compiler in dict.fromkeys(candidates):
        # An empty file is enough: nvcc always includes the header that checks the version.
        trial = [toolkit.nvcc, "-ccbin", compiler, "-E", "-x", "cu", "/dev/null", "-o", "/dev/null"]
        if host.probe(trial, timeout=PROBE_TIMEOUT).ok:
            return compiler
    return None


def _installed_versions(host: Host, family: str) -> list[str]:
    """The versioned compilers on PATH, such as `g++-12`, newest first."""
    directories = filter(None, host.environment.get("PATH", "").split(":"))
    found = [path for each in directories for path in host.glob(f"{each}/{family}-[0-9]*")]
    return sorted(found, key=lambda path: -version_key(basename(path))[0])
