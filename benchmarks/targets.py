"""Measure cindex against its performance targets, with clangd running beside it.

    python benchmarks/targets.py [--rocksdb DIR] [--paddle DIR] [--paddle-cuda DIR] [--c DIR]...
                                 [--rows NAME...] [-j N] [--clangd-jobs N]

Each DIR is a checkout that `cindex build --no-index` has configured. Rows without one are not
measured. Edited files and remembered flags are restored, even after Ctrl-C or SIGTERM.

| --rows  | checkout      | measures                                              | its index    |
|---------|---------------|-------------------------------------------------------|--------------|
| c       | --c           | the cold build                                        | is rebuilt   |
| rocksdb | --rocksdb     | the cold build, its disk and its parent's share       | is rebuilt   |
| header  | --rocksdb     | those, and then a build after a header is edited      | is rebuilt   |
| sample  | --paddle      | the cold build of a random sample                     | is kept      |
| cuda    | --paddle-cuda | the cold build of a random sample of `.cu` units      | is kept      |
| paddle  | --paddle      | one whole cold build, disk, parent and first `def`    | is rebuilt   |
| edit    | --paddle      | `build` after a source is edited                      | is updated   |
| save    | --paddle      | the watcher's time from a save to an answer           | is updated   |

`paddle` takes over an hour, and so do `edit` and `save` if the checkout has no index yet.
"""

import argparse
import json
import shutil
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from compare import append_declaration, prepare_checkout, restore_settings_afterwards, run_together
from first_answer import FirstAnswers, random_functions
from indexers import Cindex, ClangdIndexer, Indexer
from measure import cindex_json, measure_cindex, random_sources
from sample import CPU_SOURCES, CUDA_SOURCES, sample_entries
from target_tables import Row, Tables
from watch_latency import percentile_95, start_watcher, time_saves

ROWS = ("c", "rocksdb", "header", "sample", "cuda", "paddle", "edit", "save")


@dataclass
class Measurement:
    """The work on one checkout for one name in `ROWS`. `undo` ends with it."""

    root: Path
    options: argparse.Namespace
    tables: Tables
    undo: ExitStack

    def c(self) -> None:
        self._cold_build(Row.C, self._prepare())

    def rocksdb(self) -> None:
        indexers = self._prepare()
        self._cold_build(Row.ROCKSDB, indexers, Row.ROCKSDB_DISK)
        if "header" in self.options.rows:  # This needs the index that clangd has just built.
            append_declaration(self.root / self.options.header, self.undo)
            own, other = run_together(f"{self.options.header} edited", indexers)
            details = f"{self.options.header}: cindex {own.cpu:.1f} s CPU, clangd {other.cpu:.1f} s"
            self.tables.record(Row.HEADER, own.cpu / other.cpu, details)

    def sample(self) -> None:
        self._cold_sample(Row.SAMPLE, self.options.sample_units, CPU_SOURCES)

    def cuda(self) -> None:
        self._cold_sample(Row.CUDA, self.options.cuda_units, CUDA_SOURCES)

    def paddle(self) -> None:
        indexers = self._prepare()
        functions = random_functions(self.root, self.options.functions, self.options.seed)
        with FirstAnswers(self.root, functions) as answers:
            self._cold_build(Row.PADDLE, indexers, Row.PADDLE_DISK, repeats=False)
        if times := answers.judged_seconds():
            details = f"functions asked for together, from the start of `build`: {_spread(times)}"
            self.tables.record(Row.FIRST_DEF, statistics.median(times), details)

    def edit(self) -> None:
        cindex, times = self._up_to_date(), []
        for source in random_sources(self.root, self.options.edits, self.options.seed):
            append_declaration(source, self.undo)
            cost = cindex.index()
            print(f"  {cost} {cost.parent_cpu:6.2f} s parent {source.relative_to(self.root)}")
            times.append(cost.wall)
        self.tables.record(Row.EDIT, statistics.median(times), f"wall time: {_spread(times)}")

    def save(self) -> None:
        self._up_to_date()
        start_watcher(self.root, self.undo)
        sources = random_sources(self.root, self.options.saves, self.options.seed)
        times = time_saves(self.root, sources, self.undo)
        self.tables.record(Row.SAVE, percentile_95(times), _spread(times))

    def _prepare(self, *flags: str) -> dict[str, Indexer]:
        directory, options = self._temporary_directory(), self.options
        jobs, clangd = options.jobs, options.clangd
        return {
            "cindex": prepare_checkout(self.root, directory, jobs, clangd, self.undo, *flags),
            "clangd": ClangdIndexer(self.root, directory, options.clangd_jobs or jobs, clangd),
        }

    def _cold_build(
        self, row: Row, indexers: dict[str, Indexer], disk: Row | None = None, repeats: bool = True
    ) -> None:
        own, other = run_together(f"{self.root}: cold", indexers, repeats)
        name, status = self.root.name, cindex_json(self.root, "status")
        units = f"{name}, {status['units']:,} units, {status['clean']:,} clean"
        details = f"{units}: cindex {own.cpu:,.1f} s, clangd {other.cpu:,.1f} s"
        self.tables.record(row, other.cpu / own.cpu, details)
        if disk:
            own_size, other_size = (each.disk_megabytes() for each in indexers.values())
            self.tables.record(disk, own_size, f"clangd {other_size:,.0f} MB")
            details = f"{name}: {own.parent_cpu:,.1f} of {own.cpu:,.1f} s"
            self.tables.record(Row.PARENT, own.parent_cpu / own.cpu, details)

    def _cold_sample(self, row: Row, count: int, regex: str) -> None:
        cindex = self._cindex()
        self._set_aside(cindex)
        measure_cindex(self.root, *cindex.build_arguments, "--no-index")
        database = self.root / "compile_commands.json"
        if not (entries := sample_entries(database, count, regex, self.options.seed)):
            sys.exit(f"{database} has no source that matches {regex}")
        sample = cindex.directory / "sample.json"
        sample.write_text(json.dumps(entries))
        is_whole = len(entries) < count  # Repeating that would take another half hour.
        self._cold_build(row, self._prepare("--from", str(sample)), repeats=not is_whole)

    def _set_aside(self, cindex: Cindex) -> None:
        """Keeps the checkout's index, which may have taken an hour, and restores it afterwards."""
        state = self.root / ".cindex"
        directory = self._temporary_directory(state)  # On the same disk, so that moving is quick.
        for number, path in enumerate(each for each in cindex.outputs if each.exists()):
            self.undo.callback(shutil.move, shutil.move(path, directory / str(number)), path)
        self.undo.callback(cindex.delete_index)
        for path in (self.root / "compile_commands.json", *state.iterdir()):
            if path.is_file():
                self.undo.callback(path.write_bytes, path.read_bytes())

    def _up_to_date(self) -> Cindex:
        cindex = self._cindex()
        print(f"{self.root}: updating the index", flush=True)
        cindex.index()
        return cindex

    def _cindex(self) -> Cindex:
        restore_settings_afterwards(self.root, self.undo)
        directory = self._temporary_directory()
        return Cindex(self.root, directory, self.options.jobs, self.options.clangd)

    def _temporary_directory(self, parent: Path | None = None) -> Path:
        return Path(self.undo.enter_context(tempfile.TemporaryDirectory(dir=parent))).resolve()


def _spread(times: list[float]) -> str:
    median = statistics.median(times)
    return f"{len(times)} times from {min(times):.2f} to {max(times):.2f} s, median {median:.2f} s"


def measure_all(options: argparse.Namespace, tables: Tables) -> bool:
    """The short rows come first. Returns False if one failed; the others are still measured."""
    rows = {*options.rows, *(["rocksdb"] if "header" in options.rows else [])}
    steps: list[tuple[Callable[[Measurement], None], Path | None]] = [
        *((Measurement.c, root) for root in options.c),
        (Measurement.rocksdb, options.rocksdb),
        (Measurement.sample, options.paddle),
        (Measurement.cuda, options.paddle_cuda),
        (Measurement.paddle, options.paddle),
        (Measurement.edit, options.paddle),
        (Measurement.save, options.paddle),
    ]
    has_succeeded = True
    for step, root in steps:
        if root and step.__name__ in rows:
            try:
                with ExitStack() as undo:
                    step(Measurement(root.resolve(), options, tables, undo))
            except (SystemExit, OSError) as failure:  # `measure_program` exits if a program fails.
                print(f"{step.__name__} failed: {failure}", file=sys.stderr)
                has_succeeded = False
    return has_succeeded


def parse_options(arguments: list[str]) -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    add = parser.add_argument
    add("--rocksdb", type=Path, metavar="DIR")
    add("--paddle", type=Path, metavar="DIR", help="configured for the CPU")
    add("--paddle-cuda", type=Path, metavar="DIR", help="configured for CUDA")
    add("--c", type=Path, metavar="DIR", action="append", default=[], help="a project in C")
    add("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="NAME", help="default: all")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="for cindex (default: 1)")
    add("--clangd-jobs", type=int, metavar="N", help="default: as many as cindex has")
    add("--clangd", default="clangd-22", metavar="PROGRAM")
    add("--header", type=Path, default=Path("db/db_impl/db_impl.h"), help="for the row `header`")
    for flag, default, counted in (
        ("--sample-units", 100, "units in the row `sample`"),
        ("--cuda-units", 40, "units in the row `cuda`"),
        ("--functions", 3, "functions to ask for in the row `paddle`"),
        ("--edits", 9, "sources in the row `edit`"),
        ("--saves", 20, "sources in the row `save`"),
    ):
        add(flag, type=int, default=default, metavar="N", help=f"{counted} (default: {default})")
    add("--seed", type=int, default=1, help="for every random choice")
    options = parser.parse_args(arguments)
    for root in filter(None, (options.rocksdb, options.paddle, options.paddle_cuda, *options.c)):
        if not (root / ".cindex").is_dir():
            parser.error(f"{root} is not configured: run `cindex build --no-index` there")
    return options


def _interrupt(*_: object) -> None:
    """Stops the indexers, for which the threads of `run_together` would otherwise wait."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            child.terminate()
    raise KeyboardInterrupt


def main() -> None:
    options, tables = parse_options(sys.argv[1:]), Tables()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under `nohup`.
            signal.signal(number, _interrupt)
    has_succeeded = False
    try:
        with suppress(KeyboardInterrupt):
            has_succeeded = measure_all(options, tables)
    finally:
        print(tables, flush=True)
    sys.exit(0 if has_succeeded else 1)


if __name__ == "__main__":
    main()
