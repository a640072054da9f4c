"""Index a checkout from cold with one worker and with several, in turns, and compare wall times.

    python benchmarks/workers.py CHECKOUT [-j N] [--rounds N]

A machine's speed drifts, so the gain is also given as the ratio of the cores that were kept busy.
"""

import argparse
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from compare import prepared


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    wall, cpu = [0.0, 0.0], [0.0, 0.0]
    with ExitStack() as undo, tempfile.TemporaryDirectory() as directory:
        one = prepared(arguments.checkout.resolve(), Path(directory), 1, arguments.clangd, undo)
        for side, indexer in [(0, one), (1, replace(one, jobs=arguments.jobs))] * arguments.rounds:
            indexer.forget()
            print(f"-j{indexer.jobs} {(cost := indexer.index())}", flush=True)
            wall[side] += cost.wall
            cpu[side] += cost.cpu
    gain = wall[0] / wall[1]
    print(f"{gain:.2f} times as fast, with {gain * cpu[1] / cpu[0]:.2f} times the cores busy")


if __name__ == "__main__":
    main()
