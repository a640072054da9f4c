"""Builds the flags that make clang parse the host side of a HIP file, with or without ROCm."""

import re
from collections.abc import Sequence
from posixpath import dirname

from cindex.compdb.flags.gcc import PathOption
from cindex.hosts import Host
from cindex.scan.directives import read_source

# No architecture is named: it only affects the device pass, and clangd may not know a new one.
_COMMON_FLAGS = (
    *("--cuda-host-only", "-nogpulib", "-D__HIP_PLATFORM_AMD__"),
    "-D__AMDGCN_WAVEFRONT_SIZE=64",  # ROCm before 7 needs it, and clang 22 no longer defines it.
)
_VERSION_MACRO = re.compile(r"#define HIP_VERSION_(?:MAJOR|MINOR) (\d+)")


def hip_flags(host: Host, driver: str, options: Sequence[PathOption]) -> list[str]:
    """`options` have local paths. `driver` is the compiler's path on the host."""
    named = [path for option, path in options if option == "--rocm-path"]
    searched = [dirname(path) for _, path in options if path.endswith("/include")]
    installed = (
        dirname(dirname(driver)),
        host.environment.get("ROCM_PATH", ""),
        "/opt/rocm",
        "/usr",
    )
    has_hip = (each for each in installed if each and host.exists(f"{each}/include/hip"))
    for root in (*named, *searched, *(host.local_copy(each, ("include",)) for each in has_hip)):
        if version := _VERSION_MACRO.findall(read_source(f"{root}/include/hip/hip_version.h")):
            # clang declares the device's math functions only if it knows the version.
            return [*_COMMON_FLAGS, f"--rocm-path={root}", f"--hip-version={'.'.join(version)}"]
    return [*_COMMON_FLAGS, "-nogpuinc"]
