"""What kind of project a checkout is, as far as debugging it goes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.catalogue import known_wheels
from cindex.buildsystems.wheels.interpreters import find_interpreter
from cindex.context import Context
from cindex.scan.source_files import project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

_FILES_READ = 2000
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]+(\w+)", re.MULTILINE)
_EXTENSION = re.compile(r"\b(?:PyInit_|(?:PYBIND11|NB)_MODULE\(\s*)([a-z_]\w*)", re.ASCII)
_PACKAGE_HOMES = ("", "src/", "python/")


@dataclass(frozen=True)
class Traits:
    has_cuda: bool
    frameworks: list[str]
    """The modules of those that it is, or is written against."""
    python: str | None
    """None if Python plays no part in it."""


def traits_of(context: Context, modules: Sequence[str]) -> Traits:
    """`modules`: those that the user says the interpreter must have."""
    root = context.workspace.root
    files = list(project_files(root, (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".py")))
    wheels = known_wheels(root)
    used = [wheel for wheel in wheels if wheel.is_built_from(root)]
    extensions: list[str] = []
    if not used:
        native = "\n".join(_texts(file for file in files if not file.endswith(".py")))
        scripts = "\n".join(_texts(file for file in files if file.endswith(".py")))
        headers, imports = set(_INCLUDE.findall(native)), set(_IMPORT.findall(scripts))
        extensions = _EXTENSION.findall(native)
        for wheel in wheels:
            is_included = any(name.startswith(wheel.includes) for name in headers)
            if is_included or (wheel.own_tree and wheel.module in imports):
                used.append(wheel)
    frameworks = [wheel.module for wheel in used if wheel.own_tree]
    python = None
    if used or modules or (root / "setup.py").is_file():
        needed = [name.partition(".")[0] for name in modules] or frameworks
        python = _interpreter(context, needed, [*_packages(root), *extensions])
    has_cuda = any(file.endswith((".cu", ".cuh")) for file in files)
    return Traits(has_cuda, [*frameworks, *modules], python)


def _interpreter(context: Context, needed: list[str], own: list[str]) -> str | None:
    try:
        interpreter = find_interpreter(context, sorted(set(needed or own)))
    except CindexError as error:
        if context.settings.python:
            raise
        context.report.warn(f"there will be no Python launches. {error.cause} {error.next_step}")
        return None
    if needed and not interpreter.origins:
        context.report.warn(
            f"{interpreter.executable} does not have {' or '.join(needed)}. Install it there, "
            "or name the Python that does with --python PATH"
        )
    return interpreter.executable


def _packages(root: Path) -> list[str]:
    found = (path for home in _PACKAGE_HOMES for path in root.glob(f"{home}*/__init__.py"))
    return [path.parent.name for path in found if path.parent.name.isidentifier()]


def _texts(files: Iterator[str]) -> Iterator[str]:
    for file in islice(files, _FILES_READ):
        try:
            yield Path(file).read_text("latin-1")
        except OSError:
            continue
