"""Detects whether a checkout uses CUDA and Python, to choose its launch configurations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.catalogue import WheelDescription, known_wheels
from cindex.buildsystems.wheels.interpreters import find_interpreter
from cindex.context import Context
from cindex.scan.directives import find_includes, read_source
from cindex.scan.source_files import project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

_MAX_FILES_PER_LANGUAGE = 2000
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]+(\w+)", re.MULTILINE)
_EXTENSION_MODULE = re.compile(r"\b(?:PyInit_|(?:PYBIND11|NB)_MODULE\(\s*)([a-z_]\w*)", re.ASCII)
_PACKAGE_PATTERNS = ("*/__init__.py", "src/*/__init__.py", "python/*/__init__.py")


@dataclass(frozen=True)
class ProjectFeatures:
    has_cuda: bool
    frameworks: list[str]
    """The Python modules of the frameworks that the project is or uses, such as `torch`."""
    python: str | None
    """The interpreter to debug with. None if the project does not use Python."""


def detect_features(context: Context, required_modules: Sequence[str]) -> ProjectFeatures:
    """`required_modules` are the values of --module, which the interpreter must have."""
    root = context.workspace.root
    files = list(project_files(root, (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".py")))
    wheels = known_wheels(root)
    used_wheels = [wheel for wheel in wheels if wheel.is_source_tree(root)]
    extension_modules: list[str] = []
    needed_wheels = used_wheels
    if not used_wheels:  # The checkout is not a framework itself, so see which wheels it uses.
        sources = _read_sample([file for file in files if not file.endswith(".py")])
        scripts = _read_sample([file for file in files if file.endswith(".py")])
        imports = set(_PYTHON_IMPORT.findall("\n".join(scripts)))
        # An import alone may be in an example, so the user is not asked to install that package.
        needed_wheels = [wheel for wheel in wheels if _is_included(wheel, sources)]
        imported = (each for each in wheels if each.source_tree_paths and each.module in imports)
        used_wheels = list(dict.fromkeys([*needed_wheels, *imported]))
        extension_modules = _EXTENSION_MODULE.findall("\n".join(sources))
    # Only frameworks have `source_tree_paths`. Other wheels, such as pybind11, just have headers.
    frameworks = [wheel.module for wheel in used_wheels if wheel.source_tree_paths]
    python = None
    if used_wheels or required_modules or (root / "setup.py").is_file():
        required = [name.partition(".")[0] for name in required_modules]
        required = required or [wheel.module for wheel in needed_wheels if wheel.source_tree_paths]
        wanted = [*frameworks, *_python_packages(root), *extension_modules]
        python = _choose_python(context, required, wanted)
    has_cuda = any(file.endswith((".cu", ".cuh")) for file in files)
    return ProjectFeatures(has_cuda, [*frameworks, *required_modules], python)


def _read_sample(files: list[str]) -> list[str]:
    return [read_source(file) for file in files[:_MAX_FILES_PER_LANGUAGE]]


def _is_included(wheel: WheelDescription, sources: list[str]) -> bool:
    """Whether a source includes one of the wheel's headers."""
    # The substring test spares most sources the slower scan for directives.
    candidates = (text for text in sources if any(prefix in text for prefix in wheel.includes))
    headers = (include.name for text in candidates for include in find_includes(text))
    return any(header.startswith(wheel.includes) for header in headers)


def _choose_python(context: Context, required: list[str], project_modules: list[str]) -> str | None:
    """Find the Python with the most of `required`, or of `project_modules` if that is empty."""
    try:
        interpreter = find_interpreter(context, sorted(set(required or project_modules)))
    except CindexError as error:
        if context.settings.python:
            raise
        context.report.warn(f"there will be no Python launches. {error.cause} {error.next_step}")
        return None
    if required and not interpreter.module_files:
        context.report.warn(
            f"{interpreter.executable} does not have {' or '.join(required)}. Install the package, "
            "or name a Python that has it with --python PATH"
        )
    return interpreter.executable


def _python_packages(root: Path) -> list[str]:
    names = (path.parent.name for pattern in _PACKAGE_PATTERNS for path in root.glob(pattern))
    return [name for name in names if name.isidentifier()]
