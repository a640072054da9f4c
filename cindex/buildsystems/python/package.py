"""Reads a Python package's pyproject.toml, and provides the packages that its build imports."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.buildsystems.protocol import source_directory
from cindex.buildsystems.wheels.catalogue import WheelDescription, known_wheels
from cindex.buildsystems.wheels.interpreters import find_interpreter
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.scan.directives import read_source

# cindex runs CMake and Meson itself, so it needs none of these.
_REPLACED_REQUIREMENTS = re.compile(r"cmake|ninja|meson|scikit-build-core|patchelf")


@dataclass(frozen=True)
class PythonPackage:
    directory: Path
    name: str = ""
    version: str = ""
    backend: str = ""
    """The `build-backend`. Empty means setuptools."""
    requirements: list[str] = field(default_factory=list)
    tools: dict[str, Any] = field(default_factory=dict)
    """The tables of `[tool]` that belong to build backends."""

    @property
    def uses_scikit_build(self) -> bool:
        return self.backend.startswith("scikit_build_core")

    @property
    def uses_meson(self) -> bool:
        return self.backend == "mesonpy"

    @property
    def cmake_directory(self) -> Path:
        return Path(self.directory, self._setting("scikit-build.cmake.source-dir", str))

    @property
    def cmake_variables(self) -> dict[str, str]:
        variables = _definitions(self._setting("scikit-build.cmake.args", list))
        for name, value in self._setting("scikit-build.cmake.define", dict).items():
            if isinstance(value, dict):  # The default of an environment variable.
                value = value.get("default")
            if isinstance(value, bool):
                variables[name] = "ON" if value else "OFF"
            elif value is not None:
                variables[name] = ";".join(map(str, value if isinstance(value, list) else [value]))
        return variables

    @property
    def meson_options(self) -> dict[str, str]:
        return _definitions(self._setting("meson-python.args.setup", list))

    @property
    def declares_extensions(self) -> bool:
        return bool(self._setting("setuptools.ext-modules", list))

    def _setting(self, dotted_key: str, expected: type[Any]) -> Any:
        return _look_up(self.tools, dotted_key, expected)


def find_package(context: Context) -> PythonPackage | None:
    """The package whose directory is the source directory, or else is the checkout's root."""
    for directory in (source_directory(context), context.workspace.root):
        if (directory / "pyproject.toml").is_file():
            return _read_package(context, directory)
        if (directory / "setup.py").is_file():
            return PythonPackage(directory)
    return None


def imported_wheels(context: Context, package: PythonPackage) -> list[WheelDescription]:
    """The known wheels that the package's build requires, or that its setup.py imports."""
    script = read_source(package.directory / "setup.py")
    names = {*re.findall(r"^\s*(?:from|import)\s+(\w+)", script, re.MULTILINE)}
    names.update(map(_distribution_name, package.requirements))
    wheels = known_wheels(context.workspace.root)
    return [each for each in wheels if names & {each.module, each.requirement}]


def provide_requirements(
    context: Context, dependency_manager: DependencyManager, package: PythonPackage
) -> str:
    """An interpreter for the package's build. Missing requirements go into cindex's own venv.

    A framework is never installed: it takes gigabytes, and the user's own version is what matters.
    """
    frameworks = [each for each in imported_wheels(context, package) if each.source_tree_paths]
    python = find_interpreter(context, [each.module for each in frameworks]).executable
    skipped = {name for each in frameworks for name in (each.module, each.requirement)}
    requirements = [
        requirement
        for requirement in package.requirements or ["setuptools"]
        if (name := _distribution_name(requirement)) not in skipped
        and not _REPLACED_REQUIREMENTS.fullmatch(name)
    ]
    try:
        return dependency_manager.provide_python(python, requirements, {})
    except CindexError as error:
        context.report.warn(f"building with the packages that {python} has. {error}")
        return python


def _read_package(context: Context, directory: Path) -> PythonPackage:
    import tomli

    path = directory / "pyproject.toml"
    try:
        document = tomli.loads(re.sub(r"\r\n?", "\n", decode_text(path.read_bytes())))
    except (tomli.TOMLDecodeError, RecursionError, OSError) as error:
        context.report.warn(f"{path} is ignored, because it cannot be read: {error}")
        return PythonPackage(directory)
    tools = _look_up(document, "tool", dict)
    return PythonPackage(
        directory,
        name=_look_up(document, "project.name", str),
        version=_look_up(document, "project.version", str),
        backend=_look_up(document, "build-system.build-backend", str),
        requirements=list(map(str, _look_up(document, "build-system.requires", list))),
        tools={name: tools.get(name) for name in ("scikit-build", "meson-python", "setuptools")},
    )


def _look_up(table: object, dotted_key: str, expected: type[Any]) -> Any:
    """The value, or an empty value if the key is absent or has another type."""
    for key in dotted_key.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, expected) else expected()


def _definitions(arguments: list[object]) -> dict[str, str]:
    matches = (re.fullmatch(r"-D([^=]+)=(.*)", str(each), re.DOTALL) for each in arguments)
    return {match[1]: match[2] for match in matches if match}


def _distribution_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0].lower().replace("_", "-")
