"""Runs cindex, clangd and ccls behind one interface, on the same compilation database."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from lsp import Clangd
from measure import Cost, ProcessMonitor, cindex_command, measure_program

# In `.cindex/`. A build that finds one of these is not cold.
_LEFT_BY_INDEXING = [
    "branches",
    "pch",
    "conditions",
    "excerpts",
    "header-survey",
    "header-uses",
    "shards.json",
    "wanted-names.json",
]


@dataclass
class Indexer:
    root: Path
    directory: Path
    """Holds the compilation database and the indexes of clangd and ccls."""
    jobs: int
    program: str

    @property
    def outputs(self) -> list[Path]:
        raise NotImplementedError

    def index(self) -> Cost:
        """Run the indexer until its index is up to date."""
        raise NotImplementedError

    def delete_index(self) -> None:
        for path in self.outputs:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def disk_megabytes(self) -> float:
        files = (file for path in self.outputs for file in (path, *path.rglob("*")))
        return sum(file.stat().st_size for file in files if file.is_file()) / 2**20


class Cindex(Indexer):
    """`program` is the clangd for which cindex writes shards."""

    @property
    def build_arguments(self) -> list[str]:
        return ["build", "--no-infer", "--no-reuse", f"-j{self.jobs}", "--clangd", self.program]

    @property
    def outputs(self) -> list[Path]:
        state = self.root / ".cindex"
        own = [*(state / name for name in _LEFT_BY_INDEXING), *state.glob("index.sqlite*")]
        return [self.root / ".cache/clangd/index", *own]

    def index(self) -> Cost:
        return measure_program(cindex_command(self.root, *self.build_arguments))


class ClangdIndexer(Indexer):
    @property
    def outputs(self) -> list[Path]:
        return [self.directory / ".cache"]

    def index(self) -> Cost:
        with self.start() as clangd, ProcessMonitor(clangd.pid) as monitor:
            clangd.wait_until_indexed()
        assert clangd.usage
        return monitor.cost(clangd.usage)

    def query_seconds(self, symbol: str) -> float:
        """Time a symbol search in a clangd that has already loaded its index."""
        with self.start() as clangd:
            clangd.wait_until_indexed()
            started = time.monotonic()
            clangd.request("workspace/symbol", query=symbol)
            return time.monotonic() - started

    def start(self) -> Clangd:
        options = [f"--compile-commands-dir={self.directory}", f"-j={self.jobs}"]
        clangd = Clangd(self.program, self.root, *options, "--background-index-priority=normal")
        clangd.open(self.directory / "empty.c", "")  # Opening a file starts the indexing.
        return clangd


class Ccls(Indexer):
    @property
    def outputs(self) -> list[Path]:
        return [self.directory / "ccls"]

    def index(self) -> Cost:
        options = {
            "compilationDatabaseDirectory": str(self.directory),
            "cache": {"directory": str(self.outputs[0])},
            "index": {"threads": self.jobs},
        }
        command = [self.program, f"--index={self.root}", f"--init={json.dumps(options)}"]
        return measure_program(command, stderr=subprocess.DEVNULL)
