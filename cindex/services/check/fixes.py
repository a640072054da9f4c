"""Suggests the next step for each kind of parse failure."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cindex.base.files import is_within
from cindex.buildsystems.last_choice import last_build_system
from cindex.indexer.cxx.module_sources import module_directory
from cindex.model.facts import ParseError
from cindex.scan.directives import read_source
from cindex.scan.source_files import project_files, query_git
from cindex.services.check.failures import Failure
from cindex.workspace.checkout import Workspace

_THEN_BUILD = "and run `cindex build` again"
_FOR_REAL_FLAGS = (
    "For the real flags, build the project once, and give its compile_commands.json or its log "
    "with --from FILE."
)
_CONFIGURATION_HEADER = re.compile(r"(?i)(?:[\w-]+[_-])?(?:config|version)\.h(?:pp)?")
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
        self._build_system = last_build_system(workspace)

    def suggest(self, failure: Failure, error: ParseError | None) -> str:
        if error is None:  # The source is absent or empty.
            return (
                "If the build generates it, build that target once. If the commands were made "
                "elsewhere, give --map REMOTE=LOCAL. Otherwise leave it out with --exclude GLOB."
            )
        if missing := re.match(r"'(.+)' file not found", error.message):
            return next(self._fixes_for_missing_header(missing[1], failure))
        if error.message.startswith("module '"):
            return "No source of the build provides that module. Add its interface to the build."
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
        if error.message.endswith("encoding is not supported"):
            return "Save that file as UTF-8."
        if "CUDA installation" in error.message or "libdevice" in error.message:
            return "Install a CUDA toolkit, or point CUDA_HOME at one; see `cindex doctor`."
        return self._fix_for_compile_error(failure, error)

    def _fix_for_compile_error(self, failure: Failure, error: ParseError) -> str:
        if not error.path:
            return "clang refuses a flag. Take it out of the build's flags, " + _THEN_BUILD + "."
        if failure.is_inferred:
            return "Its flags come from a nearby source. Add it to the build, or --exclude it."
        if error.message.startswith("redefinition") and module_directory(tuple(failure.command)):
            return (
                "If one of the definitions is private to a module, this is a limit of cindex, "
                "which includes each imported interface. The rest of the file is still indexed."
            )
        if self._build_system == "none":
            return f"cindex guessed the flags, so a macro may be missing. {_FOR_REAL_FLAGS}"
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
            goal = [file_name] if is_root else ["-C", relative(directory), file_name]
            yield f"The Makefile generates it: run `make {shlex.join(goal)}`, {_THEN_BUILD}."
        if template := self._generator_input(file_name):
            yield f"It is generated from {relative(template)}: run that step, {_THEN_BUILD}."
        if found := [file for file in self._files_by_name[file_name] if file.endswith(f"/{name}")]:
            directory = relative(found[0].removesuffix(name)).rstrip("/") or "the root"
            yield f"It is in {directory}, which the command doesn't search: add that to the build."
        if script := self._script_that_writes(file_name):
            yield f"A command in {script} writes it: run that step, {_THEN_BUILD}."
        for pattern, package in _PACKAGE_OF_HEADER.items():
            if re.fullmatch(pattern, name):
                yield f"Install {package}, {_THEN_BUILD}."
        if _GENERATED_NAME.search(file_name):
            yield f"It is a generated file: build the target that makes it, {_THEN_BUILD}."
        parent = os.path.dirname(name)
        # One directory, such as `linux`, may equally be the system's.
        is_own = "/" in parent and any((self._workspace.root / parent).glob("*"))
        for directory in _absent_or_empty_include_directories(failure.command):
            searches = f"The command searches {relative(directory)}, which is absent or empty."
            if any(is_within(directory, each) for each in self._empty_submodules):
                yield f"{searches} It is in a submodule: run `cindex deps fetch`, {_THEN_BUILD}."
            if self._build_system == "from" and not self._workspace.contains(directory):
                yield f"{searches} For a build made elsewhere, give --map REMOTE=LOCAL."
            if not is_own and _is_named_after(relative(directory), name):
                yield f"{searches} Build or install the library that fills it, {_THEN_BUILD}."
        if is_own:
            yield f"{parent} has no such file. Restore or generate it, or correct the #include."
        if _CONFIGURATION_HEADER.fullmatch(file_name) and "/" not in name:
            is_guessed = self._build_system == "none"
            step = _FOR_REAL_FLAGS if is_guessed else f"Run that step of the build, {_THEN_BUILD}."
            yield f"A configure step usually writes a header of this name. {step}"
        yield f"Install its package (find it with `apt-file search {name}`), {_THEN_BUILD}."

    @cached_property
    def _empty_submodules(self) -> list[str]:
        root = self._workspace.root
        listed = query_git(root, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$")
        paths = (str(root / item.partition("\n")[2]) for item in listed or ())
        return list(filter(_is_absent_or_empty, paths))

    def _script_that_writes(self, file_name: str) -> str | None:
        pattern = rf" > *([^ ]*/)?{re.escape(file_name)}($|[ ;\"'])"
        found = query_git(
            self._workspace.root, "grep", "-z", "-l", "-I", "-E", "-e", pattern, ":!*.md"
        )
        return found[0] if found else None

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
            for makefile in (directory / name for name in ("GNUmakefile", "makefile", "Makefile")):
                if self._workspace.contains(str(makefile)) and rule.search(read_source(makefile)):
                    return str(directory)
        return None

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in project_files(self._workspace.root, suffixes=("",)):  # Any suffix.
            files[os.path.basename(file)].append(file)
        return files


def _absent_or_empty_include_directories(command: Sequence[str]) -> Iterator[str]:
    for previous, argument in pairwise(command):
        is_directory = argument.startswith("-I") or previous in ("-isystem", "-iquote")
        if is_directory and _is_absent_or_empty(directory := argument.removeprefix("-I")):
            yield directory


def _is_absent_or_empty(directory: str) -> bool:
    try:
        return not os.listdir(directory)
    except OSError:
        return True


def _is_named_after(directory: str, header: str) -> bool:
    """Whether the path mentions the header's library, as `install/glog/include` does."""
    library = re.split(r"[/._-]", header)[0].lower()
    return len(library) > 2 and library in directory.lower()


def _source_line(error: ParseError) -> str:
    with suppress(OSError, IndexError):
        return Path(error.path).read_text("latin-1").split("\n")[error.line - 1]
    return ""
