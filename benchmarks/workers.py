"""Index a checkout from scratch with one worker and with several, and compare the wall times.

    python benchmarks/workers.py CHECKOUT [-j N] [--rounds N]

A machine's speed drifts, so the runs alternate. The number of busy cores (CPU time divided by wall
time) depends less on that drift, so it is compared too.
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
    root, costs = arguments.checkout.resolve(), []
    with ExitStack() as undo, tempfile.TemporaryDirectory() as directory:
        cindex = prepare_checkout(root, Path(directory), 1, arguments.clangd, undo)
        for jobs in [1, arguments.jobs] * arguments.rounds:
            cindex.delete_index()
            costs.append(replace(cindex, jobs=jobs).index())
            print(f"-j{jobs} {costs[-1]}", flush=True)
    serial, parallel = costs[::2], costs[1::2]
    gain = sum(each.wall for each in serial) / sum(each.wall for each in parallel)
    cpu_ratio = sum(each.cpu for each in parallel) / sum(each.cpu for each in serial)
    print(f"{gain:.2f} times as fast, with {gain * cpu_ratio:.2f} times the cores busy")


if __name__ == "__main__":
    main()
