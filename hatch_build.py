"""Compiles cindex's binding to libclang while a wheel is built.

Without a C++ compiler or Python's headers, the wheel is pure Python, and cindex uses ctypes.
"""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = "cindex/libclang/compiled/module.cpp"
MODULE = "cindex/libclang/compiled_binding.abi3.so"
FLAGS = (
    *("-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-s"),
    # The module then needs only the C library.
    *("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-Wl,--as-needed"),
    "-DPy_LIMITED_API=0x030B0000",
)


class CompiledBindingHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._directory = tempfile.TemporaryDirectory()
        module, in_checkout = Path(self._directory.name, "module.so"), Path(self.root, MODULE)
        is_compiled = self._compile(module)
        if version == "editable":
            in_checkout.unlink(missing_ok=True)  # A running process may have it mapped.
            if is_compiled:
                shutil.copy(module, in_checkout)
        elif is_compiled:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")
            build_data["force_include"][str(module)] = MODULE

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._directory.cleanup()

    def _compile(self, output: Path) -> bool:
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        headers = f"-I{sysconfig.get_path('include')}"
        try:
            subprocess.run(
                [*compiler, *FLAGS, headers, SOURCE, "-o", output], cwd=self.root, check=True
            )
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"cindex will index more slowly, through ctypes: {error}")
            return False
        return True
