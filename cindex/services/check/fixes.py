"""Suggests the next step for each kind of parse failure."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cindex.model.facts import ParseError
from cindex.scan.source_files import project_files
from cindex.services.check.failures import Failure
from cindex.workspace.checkout import Workspace

_THEN_BUILD = "and run `cindex build` again"
_PACKAGE_OF_HEADER = {
    r"(python[\d.]*/)?(Python|pyconfig)\.h": "Python's headers (apt install python3-dev)",
    r"cudnn.*": "cuDNN (pip install nvidia-cudnn-cu13, or your CUDA's release)",
    r"nccl\.h": "NCCL (pip install nvidia-nccl-cu13, or your CUDA's release)",
    r"(cuda|cublas|cufft|curand|cusolver|cusparse|nvrtc|nvml|nvtx|thrust/|cub/).*": (
        "that part of the CUDA toolkit (`cindex doctor` shows which toolkit is used)"
    ),
    r"mpi\.h": "MPI (apt install libopenmpi-dev)",
    r"omp\.h": "GCC, whose omp.h is used (apt install g++)",
    r"vector|string|iostream|memory|algorithm|cstd\w+|cmath|bits/.*|std(io|lib)\.h|features\.h": (
        "a C and C++ standard library (apt install g++), or for a cross compiler allow "
        "--query-driver GLOB"
    ),
}
_GENERATED_NAME = re.compile(r"\.(pb|pb2|grpc\.pb|tab|gen|capnp)\.\w+$|_generated\.h$|^ui_|\.moc$")


class FixAdviser:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def suggest(self, failure: Failure, error: ParseError | None) -> str:
        if error is None:  # The source is absent or empty.
            return (
                "If the build generates it, build that target once. If the commands were made "
                "elsewhere, give --map REMOTE=LOCAL. Otherwise leave it out with --exclude GLOB."
            )
        if missing := re.match(r"'(.+)' file not found", error.message):
            return next(self._fixes_for_missing_header(missing[1], failure))
        if error.message.startswith("the parse took"):  # See `parse_task.failure_message`.
            return "Raise --unit-timeout, or leave the file out with --exclude GLOB."
        if error.message.startswith("the parse needed"):
            return "Raise --unit-memory, or leave the file out with --exclude GLOB."
        if error.message.startswith("the parse failed with"):
            return "This is a bug in cindex: report it. --exclude GLOB leaves the file out."
        if error.message.startswith("the parse "):  # Any other failure of the worker.
            return (
                "libclang crashed, ran out of memory or refused the command. Try a lower -j, or "
                "another release with --libclang FILE; or leave the file out with --exclude GLOB."
            )
        if "CUDA installation" in error.message or "libdevice" in error.message:
            return "Install a CUDA toolkit, or point CUDA_HOME at one; see `cindex doctor`."
        return self._fix_for_compile_error(failure, error)

    def _fix_for_compile_error(self, failure: Failure, error: ParseError) -> str:
        if not error.path:
            return "clang refuses a flag. Take it out of the build's flags, " + _THEN_BUILD + "."
        if failure.is_inferred:
            return "Its flags come from a nearby source. Add it to the build, or --exclude it."
        if re.match(r"\s*#\s*error\b", _source_line(error)):
            return (
                "The code stops on purpose: see the condition above this #error, and set the "
                "build option that it asks for with -D KEY=VALUE."
            )
        if not self._workspace.contains(error.path):
            return (
                "The error is in a header outside the checkout. Check that it is the release that "
                "the project expects; for a cross compiler, allow --query-driver GLOB."
            )
        return (
            "Correct the code. If its own compiler accepts it, clang is stricter here, and the "
            "rest of the file is still indexed; --exclude GLOB leaves it out."
        )

    def _fixes_for_missing_header(self, name: str, failure: Failure) -> Iterator[str]:
        """The most likely fix first. There is always at least one."""
        relative = self._workspace.relative
        file_name = os.path.basename(name)
        if directory := self._directory_with_makefile_rule(file_name, failure.file):
            is_root = directory == str(self._workspace.root)
            goal = file_name if is_root else f"-C {relative(directory)} {file_name}"
            yield f"The Makefile generates it: run `make {goal}`, {_THEN_BUILD}."
        if template := self._generator_input(file_name):
            yield f"It is generated from {relative(template)}: run that step, {_THEN_BUILD}."
        if found := [file for file in self._files_by_name[file_name] if file.endswith(f"/{name}")]:
            directory = relative(found[0].removesuffix(name)).rstrip("/") or "the root"
            yield f"It is in {directory}, which the command doesn't search: add that to the build."
        for pattern, package in _PACKAGE_OF_HEADER.items():
            if re.fullmatch(pattern, name):
                yield f"Install {package}, {_THEN_BUILD}."
        if _GENERATED_NAME.search(file_name):
            yield f"It is a generated file: build the target that makes it, {_THEN_BUILD}."
        if directory := _absent_or_empty_include_directory(failure.command):
            yield (
                f"The command searches {relative(directory)}, which is absent or empty. For a "
                "dependency run `cindex deps fetch`; for a build made elsewhere give "
                "--map REMOTE=LOCAL."
            )
        yield f"Install its package (find it with `apt-file search {name}`), {_THEN_BUILD}."

    def _generator_input(self, file_name: str) -> str | None:
        stem = file_name.partition(".")[0].removesuffix("_generated")
        names = [file_name + suffix for suffix in (".in", ".cmake", ".cmakein")]
        if _GENERATED_NAME.search(file_name):
            names += [stem + suffix for suffix in (".proto", ".fbs", ".y", ".capnp")]
        return next((file for name in names for file in self._files_by_name[name]), None)

    def _directory_with_makefile_rule(self, file_name: str, source: str) -> str | None:
        """The nearest directory above `source` whose Makefile has a rule for `file_name`."""
        rule = re.compile(rf"(?m)^(?:[^\s:=#]+ +)*{re.escape(file_name)}(?: +[^\s:=]+)* *:(?!=)")
        for directory in Path(source).parents:
            makefile = directory / "Makefile"
            is_in_checkout = self._workspace.contains(str(makefile))
            with suppress(OSError):
                if is_in_checkout and rule.search(makefile.read_text("latin-1")):
                    return str(directory)
        return None

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in project_files(self._workspace.root, suffixes=("",)):  # Any suffix.
            files[os.path.basename(file)].append(file)
        return files


def _absent_or_empty_include_directory(command: Sequence[str]) -> str | None:
    for previous, argument in pairwise(command):
        if argument.startswith("-I") or previous in ("-isystem", "-iquote"):
            directory = argument.removeprefix("-I")
            with suppress(OSError):  # An absent directory is returned too.
                if os.listdir(directory):
                    continue
            return directory
    return None


def _source_line(error: ParseError) -> str:
    with suppress(OSError, IndexError):
        return Path(error.path).read_text("latin-1").split("\n")[error.line - 1]
    return ""
