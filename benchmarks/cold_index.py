"""Time a cold index by cindex against clangd's background index, both running at once.

    python benchmarks/cold_index.py CHECKOUT [-j N] [--symbol NAME] [--keep DIR]

The checkout's settings are used, with --no-infer, and its index is deleted and made again. Both
sides get the same database and N jobs, so the machine should have 2N cores and nothing else to do.
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from lsp import Clangd
from running import Cost, answer, cost_of, median_cost


def index_with_clangd(program: str, root: Path, folder: Path, jobs: int) -> tuple[Cost, int]:
    options = [f"--compile-commands-dir={folder}", f"-j={jobs}"]
    started = time.monotonic()
    with Clangd(program, root, *options, "--background-index-priority=normal") as clangd:
        clangd.open(folder / "empty.c", "")
        clangd.wait_until_indexed()
        units = len(clangd.indexed_units())
    assert clangd.usage
    return Cost.since(started, clangd.usage), units


def forget_index(root: Path) -> None:
    for folder in (root / ".cindex/prefixes", root / ".cache/clangd/index"):
        shutil.rmtree(folder, ignore_errors=True)
    for file in (root / ".cindex").glob("index.sqlite*"):
        file.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=1, help="for each side")
    parser.add_argument("--symbol", help="a name to time queries with")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for clangd's index")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    build = ["build", "--no-infer", f"-j{arguments.jobs}", "--clangd", arguments.clangd]

    with ExitStack() as stack:
        remembered = root / ".cindex/remembered.json"
        if remembered.exists():
            stack.callback(remembered.write_bytes, remembered.read_bytes())
        else:
            stack.callback(remembered.unlink, missing_ok=True)
        folder = arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()), "own")
        folder.mkdir(parents=True)
        cost_of(root, *build, "--no-index")
        shutil.copy(root / "compile_commands.json", folder)
        forget_index(root)

        with ThreadPoolExecutor() as threads:
            running = threads.submit(cost_of, root, *build)
            theirs, units = index_with_clangd(
                arguments.clangd, root, folder.resolve(), arguments.jobs
            )
        ours, status = running.result(), answer(root, "status")
        print(f"cindex     {ours}  {status['units']} units, {status['clean']} clean")
        print(f"clangd     {theirs}  {units} units")
        print(
            f"ratio      {theirs.wall / ours.wall:8.2f} x wall {theirs.cpu / ours.cpu:8.2f} x CPU"
        )
        print(f"no change  {median_cost(root, *build)}")
        for query in ("def", "refs", "callers", "search") if arguments.symbol else ():
            print(f"{query:10} {median_cost(root, query, arguments.symbol)}")


if __name__ == "__main__":
    main()
