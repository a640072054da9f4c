"""Index a checkout from scratch with one worker and with several, and compare the wall times.

    python benchmarks/workers.py CHECKOUT [-j N] [--rounds N]

A machine's speed drifts, so the runs alternate, and the ratio of busy cores is printed too.
"""

import argparse
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from compare import prepare_checkout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    wall, cpu = [0.0, 0.0], [0.0, 0.0]
    with ExitStack() as undo, tempfile.TemporaryDirectory() as directory:
        serial = prepare_checkout(
            arguments.checkout.resolve(), Path(directory), 1, arguments.clangd, undo
        )
        parallel = replace(serial, jobs=arguments.jobs)
        for number, indexer in [(0, serial), (1, parallel)] * arguments.rounds:
            indexer.delete_index()
            cost = indexer.index()
            print(f"-j{indexer.jobs} {cost}", flush=True)
            wall[number] += cost.wall
            cpu[number] += cost.cpu
    gain = wall[0] / wall[1]
    print(f"{gain:.2f} times as fast, with {gain * cpu[1] / cpu[0]:.2f} times the cores busy")


if __name__ == "__main__":
    main()
