"""Time how long a saved edit takes to reach `cindex decl`, and measure the idle watcher.

    python benchmarks/watch_latency.py CHECKOUT [--saves N] [--header FILE] [--idle SECONDS]

Run `cindex build` first. Each file is restored afterwards.
"""

import argparse
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from measure import cindex_json, measure_cindex, random_sources


def seconds_until_indexed(root: Path, file: Path, number: int) -> float:
    name = f"cindex_benchmark_{number}"
    started = time.monotonic()
    file.write_bytes(file.read_bytes() + f"\nstruct {name};\n".encode())
    while not cindex_json(root, "decl", name):
        time.sleep(0.02)
    return time.monotonic() - started


def start_watcher(root: Path, undo: ExitStack) -> psutil.Process:
    """Returns once the watcher is idle."""
    measure_cindex(root, "watch", "--daemon")
    undo.callback(measure_cindex, root, "watch", "--stop")
    return psutil.Process(cindex_json(root, "status", "--wait")["watcher"])


def time_saves(root: Path, files: list[Path], undo: ExitStack) -> list[float]:
    times: list[float] = []
    for file in files:
        undo.callback(file.write_bytes, file.read_bytes())
        times.append(seconds_until_indexed(root, file, len(times)))
        print(f"{times[-1]:6.2f} s {file.relative_to(root)}", flush=True)
        time.sleep(1)  # The next save then overlaps the refresh that this save started.
    return times


def percentile_95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1] if times[1:] else times[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--saves", type=int, default=20, help="how many random sources to edit")
    parser.add_argument("--header", type=Path, help="a header to edit, relative to CHECKOUT")
    parser.add_argument("--idle", type=int, default=0, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()

    with ExitStack() as undo:
        watcher = start_watcher(root, undo)
        times = time_saves(root, random_sources(root, arguments.saves, arguments.seed), undo)
        p95 = percentile_95(times)
        print(f"source: median {statistics.median(times):.2f} s, 95th percentile {p95:.2f} s")
        if arguments.idle:
            cindex_json(root, "status", "--wait")
            before = sum(watcher.cpu_times()[:2])
            time.sleep(arguments.idle)
            share = 100 * (sum(watcher.cpu_times()[:2]) - before) / arguments.idle
            memory = sum(each.memory_info().rss for each in (watcher, *watcher.children()))
            print(f"idle: {share:.2f}% of a core, then {memory / 2**20:.0f} MB")
        if arguments.header:
            header = root / arguments.header
            undo.callback(header.write_bytes, header.read_bytes())
            print(f"header: {seconds_until_indexed(root, header, len(times)):.2f} s")


if __name__ == "__main__":
    main()
