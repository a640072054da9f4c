"""A host compiler and a GPU architecture that a given nvcc accepts."""

import re
from posixpath import basename

from cindex.hosts import Host
from cindex.toolchain.compilers import numbers_in
from cindex.toolchain.cuda import CudaToolkit

# The oldest architecture for which frameworks compile all their kernels, bfloat16 among them.
_USUAL_ARCHITECTURE = 80
_SECONDS_TO_ANSWER = 30


def accepted_architectures(host: Host, toolkit: CudaToolkit) -> list[int]:
    listed = host.probe([toolkit.nvcc, "--list-gpu-arch"], timeout=_SECONDS_TO_ANSWER)
    if not listed.ok:  # Before CUDA 11 only the help names them.
        listed = host.probe([toolkit.nvcc, "--help"], timeout=_SECONDS_TO_ANSWER)
    return sorted({int(number) for number in re.findall(r"compute_(\d+)", listed.output)})


def choose_architecture(host: Host, accepted: list[int]) -> int:
    """The GPU's own if there is one, else the usual one; or the closest that is accepted."""
    ask = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    answer = host.probe(ask, timeout=_SECONDS_TO_ANSWER)
    gpu = re.match(r"(\d+)\.(\d)\s", answer.output) if answer.ok else None
    wanted = int(gpu[1] + gpu[2]) if gpu else _USUAL_ARCHITECTURE
    older = [each for each in accepted if each <= wanted]
    return max(older) if older else min(accepted, default=wanted)


def choose_host_compiler(host: Host, toolkit: CudaToolkit) -> str | None:
    """The default C++ compiler if nvcc takes it, else the newest that it takes, else None."""
    defaults = [host.environment.get("CXX") or "g++", "g++", "c++"]
    candidates = [*filter(None, map(host.which, defaults))]
    for family in ("g++", "clang++"):
        candidates += _installed_versions(host, family)
    for compiler in dict.fromkeys(candidates):
        # The version check is an #error in a header that nvcc includes in everything.
        trial = [toolkit.nvcc, "-ccbin", compiler, "-E", "-x", "cu", "/dev/null", "-o", "/dev/null"]
        if host.probe(trial, timeout=_SECONDS_TO_ANSWER).ok:
            return compiler
    return None


def _installed_versions(host: Host, family: str) -> list[str]:
    directories = filter(None, host.environment.get("PATH", "").split(":"))
    found = [
        path for directory in directories for path in host.glob(f"{directory}/{family}-[0-9]*")
    ]
    return sorted(found, key=lambda path: -numbers_in(basename(path))[0])
