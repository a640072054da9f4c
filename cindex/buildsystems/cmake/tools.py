"""Finds the CMake, the Python and the CUDA toolkit for a configure, each on first use."""

import re
from functools import cached_property
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import without_cache_types
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.python.package import PythonPackage, find_package, provide_requirements
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.toolchain import cuda, cuda_choices
from cindex.toolchain.programs import find_allowed_version, find_program
from cindex.toolchain.python import PythonInstallation, describe_python, locate_python

OLDEST_CMAKE = (3, 20)  # The first version whose File API lists the compilers.


def configure_toolkit(context: Context, python: str | None) -> cuda.CudaToolkit | None:
    if nvcc := without_cache_types(context.settings.define).get("CMAKE_CUDA_COMPILER"):
        return cuda.probe_toolkit(context.host, nvcc)
    return cuda.find_toolkit(context.host, python)


class ConfigureTools:
    def __init__(
        self, context: Context, profile: Profile | None, dependency_manager: DependencyManager
    ) -> None:
        self._context = context
        self._host = context.host
        self._settings = context.settings
        self._profile = profile  # cindex's presets and requirements for a known project.
        self._dependency_manager = dependency_manager

    @cached_property
    def user_python(self) -> str | None:
        """The user's interpreter, or None if neither --python nor the profile calls for Python."""
        uses_python = self._profile.uses_python if self._profile else self.python_package
        is_needed = self._settings.python or uses_python
        return locate_python(self._host, self._settings.python) if is_needed else None

    @cached_property
    def python_package(self) -> PythonPackage | None:
        """The package that scikit-build makes with this project. A profile takes precedence."""
        package = None if self._profile else find_package(self._context)
        return package if package and package.uses_scikit_build else None

    @cached_property
    def package_python(self) -> str:
        """An interpreter that has the build requirements of `python_package`."""
        assert self.python_package
        return provide_requirements(self._context, self._dependency_manager, self.python_package)

    @cached_property
    def python(self) -> PythonInstallation:
        return describe_python(self._host, self.user_python)

    def provide_requirements(self) -> None:
        """Install the profile's missing Python packages. Raise if a requirement cannot be met."""
        _ = self.python_with_requirements  # The first read of this property installs them.

    @cached_property
    def python_with_requirements(self) -> str | None:
        """The interpreter to pass to CMake, or None to let CMake search for one.

        If the user's interpreter is missing packages that the profile needs, this is a virtual
        environment that adds them.
        """
        if not self._profile:
            return self.python.executable if self._settings.python else None
        programs = dict(self._profile.programs)
        requirements = list(self._profile.modules)
        if (cmake_requirement := programs.pop("cmake", None)) and not self._installed_cmake:
            requirements.append(cmake_requirement)
        wheels = {name: wheel for name, wheel in programs.items() if wheel}
        if absent := [name for name in programs if not (name in wheels or self._host.which(name))]:
            raise CindexError(
                f"Configuring {self._profile.name} needs {', '.join(absent)}, not found on PATH.",
                "Install the missing programs, and build again.",
            )
        if not requirements and not wheels:
            return self.python.executable if self._settings.python else None
        return self._dependency_manager.provide_python(self.python.executable, requirements, wheels)

    @cached_property
    def cmake(self) -> str:
        if self._profile and self._profile.programs.get("cmake"):
            return self._installed_cmake or f"{dirname(self.python_with_requirements or '')}/cmake"
        return find_program(self._host, "cmake", OLDEST_CMAKE)

    @cached_property
    def toolkit(self) -> cuda.CudaToolkit | None:
        return configure_toolkit(self._context, self.user_python)

    @cached_property
    def architecture(self) -> str:
        """The GPU architecture to configure for, such as "80". It is empty without a toolkit."""
        if not self.toolkit:
            return ""
        accepted = cuda_choices.accepted_architectures(self._host, self.toolkit)
        return str(cuda_choices.choose_architecture(self._host, accepted))

    def macro_value(self, name: str) -> str | None:
        """The value of `${name}` in a preset, if that is one of cindex's own macros. Else None."""
        values = {
            "python": lambda: self.python_with_requirements or self.python.executable,
            "pythonVersion": lambda: self.python.version,
            "pythonInclude": lambda: self.python.include_directory,
            "pythonLibrary": lambda: self.python.library,
            "nvcc": lambda: self.toolkit.nvcc if self.toolkit else "",
            "cudaRoot": lambda: self.toolkit.root if self.toolkit else "",
            "cudaPrefix": lambda: dirname(dirname(self.toolkit.nvcc)) if self.toolkit else "",
            "cudaArchitecture": lambda: self.architecture,
            "cudaCapability": lambda: re.sub(r"(\d+)(\d)", r"\1.\2", self.architecture),
        }
        return values[name]() if name in values else None

    def cuda_environment(self) -> dict[str, str]:
        """Variables that suggest the toolkit to CMake. A project may override or ignore them."""
        if not self.toolkit:
            return {}
        environment = self._host.environment
        hints = {"CUDACXX": self.toolkit.nvcc, "CUDA_PATH": self.toolkit.root}
        if not environment.get("CUDAHOSTCXX"):
            compiler = cuda_choices.choose_host_compiler(self._host, self.toolkit)
            if compiler is None:  # nvcc accepts no host compiler, but cindex compiles no CUDA.
                hints["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"
            elif compiler != self._host.which("g++"):
                hints["CUDAHOSTCXX"] = compiler
        return {name: value for name, value in hints.items() if not environment.get(name)}

    @cached_property
    def _installed_cmake(self) -> str | None:
        """A CMake on the host whose version satisfies the profile's `cmake` requirement."""
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        cmake_requirement = self._profile.programs["cmake"] if self._profile else ""
        try:
            allowed = SpecifierSet(cmake_requirement.removeprefix("cmake"))
        except InvalidSpecifier as error:
            raise CindexError(
                f"The profile's requirement `{cmake_requirement}` is not valid.",
                "Write it as a pip requirement, such as cmake>=3.20,<4.",
            ) from error

        def is_allowed(version: tuple[int, ...]) -> bool:
            return version >= OLDEST_CMAKE and allowed.contains(".".join(map(str, version)))

        return find_allowed_version(self._host, "cmake", is_allowed)
