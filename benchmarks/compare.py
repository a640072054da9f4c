"""Time cindex against clangd and ccls, on the same database and with the same jobs.

    python benchmarks/compare.py CHECKOUT... [-j N] [--header FILE] [--symbol NAME] [--keep DIR]

A checkout's settings are used, with --no-infer, and its index is deleted and made again. All sides
run at once, so on fewer than N cores a side only CPU time compares. Edited files are put back.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import psutil
from indexers import Ccls, Cindex, ClangdIndexer, Indexer
from running import Cost, answer, cost_of, cost_of_program, median_cost, sources


def race(title: str, indexers: dict[str, Indexer], repeats: bool = False) -> Cost:
    """A machine's speed drifts. So from cold, ours starts over for as long as a peer runs."""
    ours, *peers = indexers.values()
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(peer.index) for peer in peers]
        runs = [ours.index()]
        while repeats and not all(each.done() for each in running):
            ours.forget()
            runs.append(ours.index())
    mean = Cost(*map(statistics.mean, zip(*runs, strict=True)))
    costs = [mean, *(each.result() for each in running)]
    print(f"{title} (cindex: {', '.join(f'{run.cpu:.1f}' for run in runs)} s CPU)")
    for (name, indexer), cost in zip(indexers.items(), costs, strict=True):
        disk, ratio = indexer.megabytes(), cost.cpu / costs[0].cpu
        print(f"  {name:8}{cost} {disk:6.0f} MB disk {ratio:6.2f} x CPU", flush=True)
    return mean


def race_in_part(title: str, ours: Indexer, peer: ClangdIndexer, units: int) -> Cost:
    """clangd stops when ours is done. It takes units in random order, so the rest is projected.

    It skips the bodies in headers that it has met, so the rest is priced as its second half.
    """
    progress = []
    with ThreadPoolExecutor() as threads, peer.started() as clangd:
        threads.submit(clangd.wait_until_indexed)
        running = threads.submit(ours.index)
        while wait([running], timeout=1).not_done:
            seconds = sum(psutil.Process(clangd.pid).cpu_times()[:2])
            progress.append((len(clangd.indexed_units()), seconds))
    cost = running.result()
    (half, at_half), (done, seconds) = progress[len(progress) // 2], progress[-1]
    each = (seconds - at_half) / max(1, done - half)
    whole = seconds + each * (units - done)
    print(f"{title}\n  cindex  {cost} {ours.megabytes():6.0f} MB disk")
    print(f"  clangd  {done} of {units} units in {seconds:.0f} s CPU, lately {each:.2f} s each")
    print(f"          projected: {whole:.0f} s CPU {whole / cost.cpu:6.2f} x CPU")
    return cost


def edit(file: Path, undo: ExitStack) -> None:
    undo.callback(file.write_bytes, content := file.read_bytes())
    file.write_bytes(content + b"\nstruct cindex_benchmark;\n")


def keep_settings(root: Path, undo: ExitStack) -> None:
    remembered = root / ".cindex/remembered.json"
    if remembered.exists():
        undo.callback(remembered.write_bytes, remembered.read_bytes())
    else:
        undo.callback(remembered.unlink, missing_ok=True)


def prepared(root: Path, directory: Path, jobs: int, clangd: str, undo: ExitStack) -> Cindex:
    """Configured, with no index, and with a copy of its database in `directory` for the peers."""
    keep_settings(root, undo)
    ours = Cindex(root, directory, jobs, clangd)
    cost_of(root, *ours.build, "--no-index")
    shutil.copy(root / "compile_commands.json", directory)
    ours.forget()
    return ours


def compare(root: Path, arguments: argparse.Namespace, undo: ExitStack) -> None:
    keep = arguments.keep or Path(undo.enter_context(tempfile.TemporaryDirectory()))
    (directory := keep.resolve() / root.name).mkdir(parents=True)
    ours = prepared(root, directory, arguments.jobs, arguments.clangd, undo)
    clangd = ClangdIndexer(root, directory, arguments.jobs, arguments.clangd)
    indexers: dict[str, Indexer] = {"cindex": ours}
    database = directory / "compile_commands.json"
    if arguments.large:
        cold = race_in_part(f"{root}: cold", ours, clangd, len(json.loads(database.read_bytes())))
    else:
        indexers["clangd"] = clangd
        if arguments.ccls != "none":
            indexers["ccls"] = Ccls(root, directory, arguments.jobs, arguments.ccls)
        cold = race(f"{root}: cold", indexers, repeats=not arguments.once)
        floor = [sys.executable, str(Path(__file__).with_name("floor.py")), str(database)]
        print(f"  floor   {cost_of_program(floor)}")
    print(f"  cindex's parent process has {cold.parent / cold.cpu:.1%} of its CPU time")
    print("  {units} units, {clean} clean".format(**answer(root, "status")))
    race("no change", indexers)
    for query in ("def", "refs", "callers", "search") if arguments.symbol else ():
        print(f"{query:10}{median_cost(root, query, arguments.symbol)}")
    if arguments.symbol and not arguments.large:
        print(f"search in a running clangd: {clangd.query_seconds(arguments.symbol):.3f} s")
    edit(source := random.Random(0).choice(sources(root)), undo)
    race(f"{source.relative_to(root)} edited", indexers)
    if arguments.header:
        edit(root / arguments.header, undo)
        race(f"{arguments.header} edited", indexers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="for each side")
    parser.add_argument("--header", type=Path, help="a widely included one, from the checkout")
    parser.add_argument("--symbol", help="a name to time queries with")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    parser.add_argument("--ccls", default="ccls", metavar="PROGRAM", help="or none")
    parser.add_argument("--once", action="store_true", help="don't repeat cindex's cold index")
    parser.add_argument("--large", action="store_true", help="project clangd, and run no other")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peers' indexes there")
    arguments = parser.parse_args()
    for checkout in arguments.checkouts:
        with ExitStack() as undo:
            compare(checkout.resolve(), arguments, undo)


if __name__ == "__main__":
    main()
