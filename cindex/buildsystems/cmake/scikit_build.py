"""The cache variables that scikit-build and scikit-build-core pass to a package's CMake project."""

import re

from cindex.buildsystems.python.package import PythonPackage
from cindex.context import Context
from cindex.toolchain.python import run_python_probe

# Wheels such as pybind11 and nanobind keep their CMake packages in the module's directory.
_DESCRIBE_SCRIPT = """
import sysconfig
answer = [sys.path, sysconfig.get_config_var("SOABI") or ""]
"""


def scikit_build_variables(context: Context, package: PythonPackage, python: str) -> dict[str, str]:
    search_path, abi_tag = run_python_probe(context.host, python, _DESCRIBE_SCRIPT)
    prefixes = [each for each in search_path if each.endswith(("site-packages", "dist-packages"))]
    release = re.match(r"\d+(\.\d+){0,3}", package.version)
    staging = context.workspace.configuration_state / "build" / "wheel"
    variables = {
        "SKBUILD": "2",
        "SKBUILD_PROJECT_NAME": re.sub(r"[-.]", "_", package.name),
        "SKBUILD_PROJECT_VERSION": release[0] if release else "0",
        "SKBUILD_PROJECT_VERSION_FULL": package.version or "0",
        "SKBUILD_SOABI": abi_tag,
        "SKBUILD_STATE": "wheel",
        **{
            f"SKBUILD_{name.upper()}_DIR": str(staging / name)
            for name in ("platlib", "data", "headers", "scripts", "metadata", "null")
        },
        **dict.fromkeys(("Python_EXECUTABLE", "Python3_EXECUTABLE", "PYTHON_EXECUTABLE"), python),
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_PREFIX_PATH": ";".join(prefixes),
    }
    return variables | package.cmake_variables
