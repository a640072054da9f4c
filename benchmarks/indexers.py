"""cindex and its peers behind one interface, each on the same database."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from lsp import Clangd
from running import Cost, Meter, command, cost_of_program


@dataclass
class Indexer:
    root: Path
    directory: Path
    """For the peers' database and indexes."""
    jobs: int
    program: str

    @property
    def outputs(self) -> list[Path]:
        raise NotImplementedError

    def index(self) -> Cost:
        """From its start until its index is up to date."""
        raise NotImplementedError

    def forget(self) -> None:
        for path in self.outputs:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def megabytes(self) -> float:
        files = (file for path in self.outputs for file in (path, *path.rglob("*")))
        return sum(file.stat().st_size for file in files if file.is_file()) / 2**20


class Cindex(Indexer):
    """Its program is the clangd that it writes shards for."""

    @property
    def build(self) -> list[str]:
        return ["build", "--no-infer", f"-j{self.jobs}", "--clangd", self.program]

    @property
    def outputs(self) -> list[Path]:
        state = self.root / ".cindex"
        return [state / "prefixes", self.root / ".cache/clangd/index", *state.glob("index.sqlite*")]

    def index(self) -> Cost:
        return cost_of_program(command(self.root, *self.build))


class ClangdIndexer(Indexer):
    @property
    def outputs(self) -> list[Path]:
        return [self.directory / ".cache"]

    def index(self) -> Cost:
        with self.started() as clangd, Meter(clangd.pid) as meter:
            clangd.wait_until_indexed()
        assert clangd.usage
        return meter.cost(clangd.usage)

    def query_seconds(self, symbol: str) -> float:
        """In a server that has loaded its index."""
        with self.started() as clangd:
            clangd.wait_until_indexed()
            started = time.monotonic()
            clangd.request("workspace/symbol", query=symbol)
            return time.monotonic() - started

    def started(self) -> Clangd:
        options = [f"--compile-commands-dir={self.directory}", f"-j={self.jobs}"]
        clangd = Clangd(self.program, self.root, *options, "--background-index-priority=normal")
        clangd.open(self.directory / "empty.c", "")  # Which sets it indexing.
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
        words = [self.program, f"--index={self.root}", f"--init={json.dumps(options)}"]
        return cost_of_program(words, stderr=subprocess.DEVNULL)
