"""Reads the direct calls of a checkout from clang's unoptimised LLVM IR, without using cindex."""

import gzip
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import project_sources

# Without any pass, not even `always_inline` functions are inlined.
_FLAGS = ("-w", "-O0", "-gline-tables-only", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
_GLOBAL = r'@("[^"]+"|[\w.$]+)'
_DEFINITION = re.compile(
    rf"^define (internal )?[^@]*{_GLOBAL}\(.*!dbg (!\d+).*\n((?:.*\n)*?)}}", re.M
)
_CALL = re.compile(
    rf"\b(?:call|invoke) [^@%\n]*{_GLOBAL}\(.*?(?:\n +to label.*?)?(?:!dbg (!\d+)|$)", re.M
)
_ALIAS = re.compile(rf"^{_GLOBAL} = .* alias .*{_GLOBAL}$", re.M)
_METADATA = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.M)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,]+)')


class Function(NamedTuple):
    """A function as it is written. All instantiations of a template are the same `Function`."""

    file: str
    line: int
    name: str
    is_artificial: bool
    """The compiler supplies it: an implicit member, or the code that initializes a variable."""


class Edge(NamedTuple):
    caller: Function
    callee: Function


def read_edges(root: Path, directory: Path, clang: str) -> set[Edge]:
    """The calls between functions of the checkout.

    `directory` keeps the IR of each unit for the next run.
    """
    external: dict[str, Function] = {}
    calls: set[tuple[Function, Function | str]] = set()
    for text in _compile_units(root, directory, clang):
        module = _Module(text)
        external |= module.external
        calls.update(module.calls())
    edges = set()
    for caller, target in calls:
        callee = external.get(target) if isinstance(target, str) else target
        # The complete and the deleting form of a constructor or destructor call its base form.
        if callee and callee != caller:
            edges.add(Edge(caller, callee))
    return {edge for edge in edges if all(each.file.startswith(f"{root}/") for each in edge)}


def _compile_units(root: Path, directory: Path, clang: str) -> Iterator[str]:
    directory.mkdir(parents=True, exist_ok=True)
    sources = set(map(str, project_sources(root)))
    for entry in json.loads((root / "compile_commands.json").read_bytes()):
        if entry["file"] in sources:
            name = hashlib.sha1(os.fsencode(os.path.relpath(entry["file"], root))).hexdigest()
            if not (file := directory / f"{name}.ll.gz").exists():
                command = [*entry["arguments"], *_FLAGS, "-o", "-"]
                text = subprocess.check_output(command, executable=clang, cwd=entry["directory"])
                file.write_bytes(gzip.compress(text, compresslevel=1))
            yield gzip.decompress(file.read_bytes()).decode(errors="replace")


class _Module:
    def __init__(self, text: str) -> None:
        self._metadata = dict(_METADATA.findall(text))
        self._definitions = _DEFINITION.findall(text)
        self.functions = {name: self._function(node) for _, name, node, _ in self._definitions}
        internal = {name for is_internal, name, _, _ in self._definitions if is_internal}
        for alias, target in _ALIAS.findall(text):
            if target in self.functions:
                self.functions[alias] = self.functions[target]
                internal.update([alias] if target in internal else [])
        self.external = {n: each for n, each in self.functions.items() if n not in internal}

    def calls(self) -> Iterator[tuple[Function, Function | str]]:
        """Each caller with its callee, or with the callee's mangled name if that is elsewhere."""
        for _, name, _, body in self._definitions:
            caller = self.functions[name]
            for callee, location in _CALL.findall(body) if caller.name else ():  # Not in thunks.
                if caller.line:
                    yield caller, self.functions.get(callee, callee)
                # The code that initializes a variable has a line only for each call. That which
                # destroys an array at exit has none at all, and is left out.
                elif location and (fields := self._fields(location))["line"] != "0":
                    at = self._function(fields["scope"])._replace(line=int(fields["line"]))
                    yield (
                        at._replace(name="", is_artificial=True),
                        self.functions.get(callee, callee),
                    )

    def _function(self, node: str) -> Function:
        fields = self._fields(node)
        file = self._fields(fields["file"])
        path = os.path.normpath(os.path.join(file["directory"], file["filename"]))
        name = fields.get("name", "")
        name = name if name.startswith("operator") else name.partition("<")[0]
        is_artificial = "Artificial" in fields.get("flags", "")
        return Function(path, int(fields.get("line", 0)), name, is_artificial)

    def _fields(self, node: str) -> dict[str, str]:
        return {key: value.strip('"') for key, value in _FIELD.findall(self._metadata[node])}
