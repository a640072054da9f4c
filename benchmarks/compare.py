"""Time cindex against clangd and ccls, on the same database and with the same jobs.

    python benchmarks/compare.py CHECKOUT... [-j N] [--header FILE] [--symbol NAME] [--keep DIR]

cindex uses the checkout's settings and --no-infer. The checkout's index is deleted and rebuilt,
and edited files are restored. The indexers run at the same time, so unless each has N cores to
itself, compare only their CPU times.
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
from measure import Cost, cindex_json, measure_cindex, measure_program, median_cost, project_sources


def run_together(title: str, indexers: dict[str, Indexer], repeats: bool = False) -> list[Cost]:
    """Run all the indexers at once, and print and return their costs. cindex must be the first.

    A machine's speed drifts, so with `repeats` cindex starts over for as long as another tool runs.
    """
    cindex, *others = indexers.values()
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(other.index) for other in others]
        runs = [cindex.index()]
        while repeats and not all(each.done() for each in running):
            cindex.delete_index()
            runs.append(cindex.index())
    mean = Cost(*map(statistics.mean, zip(*runs, strict=True)))
    costs = [mean, *(each.result() for each in running)]
    print(f"{title} (cindex: {', '.join(f'{run.cpu:.1f}' for run in runs)} s CPU)")
    for (name, indexer), cost in zip(indexers.items(), costs, strict=True):
        disk, ratio = indexer.disk_megabytes(), cost.cpu / costs[0].cpu
        print(f"  {name:8}{cost} {disk:6.0f} MB disk {ratio:6.2f} x CPU", flush=True)
    return costs


def run_with_projection(title: str, cindex: Indexer, indexer: ClangdIndexer, units: int) -> Cost:
    """Stop clangd when cindex is done, and project clangd's total. Its units are in random order.

    clangd speeds up, because it skips function bodies in headers that it has already indexed.
    The remaining units are therefore priced at the rate of the second half of its run.
    """
    progress: list[tuple[int, float]] = []  # The units done, and the CPU seconds used.
    with ThreadPoolExecutor() as threads, indexer.start() as clangd:
        threads.submit(clangd.wait_until_indexed)
        running = threads.submit(cindex.index)
        while not (progress and running.done()):
            wait([running], timeout=1)
            seconds = sum(psutil.Process(clangd.pid).cpu_times()[:2])
            progress.append((len(clangd.indexed_units()), seconds))
    cost = running.result()
    done_halfway, seconds_halfway = progress[len(progress) // 2]
    done, seconds = progress[-1]
    rate = (seconds - seconds_halfway) / max(1, done - done_halfway)
    total = seconds + rate * (units - done)
    print(f"{title}\n  cindex  {cost} {cindex.disk_megabytes():6.0f} MB disk")
    print(f"  clangd  {done} of {units} units in {seconds:.0f} s CPU, recently {rate:.2f} s each")
    print(f"          projected: {total:.0f} s CPU {total / cost.cpu:6.2f} x CPU")
    return cost


def append_declaration(file: Path, undo: ExitStack) -> None:
    undo.callback(file.write_bytes, content := file.read_bytes())
    file.write_bytes(content + b"\nstruct cindex_benchmark;\n")


def restore_settings_afterwards(root: Path, undo: ExitStack) -> None:
    remembered = root / ".cindex/remembered.json"
    if remembered.exists():
        undo.callback(remembered.write_bytes, remembered.read_bytes())
    else:
        undo.callback(remembered.unlink, missing_ok=True)


def prepare_checkout(
    root: Path, directory: Path, jobs: int, clangd: str, undo: ExitStack, *flags: str
) -> Cindex:
    """Configure the checkout, copy its database to `directory`, and delete its index.

    `flags` are remembered, so they apply to every build until `undo` ends.
    """
    restore_settings_afterwards(root, undo)
    cindex = Cindex(root, directory, jobs, clangd)
    measure_cindex(root, *cindex.build_arguments, *flags, "--no-index")
    shutil.copy(root / "compile_commands.json", directory)
    cindex.delete_index()
    return cindex


def compare(root: Path, arguments: argparse.Namespace, undo: ExitStack) -> None:
    keep = arguments.keep or Path(undo.enter_context(tempfile.TemporaryDirectory()))
    directory = keep.resolve() / root.name
    directory.mkdir(parents=True)
    cindex = prepare_checkout(root, directory, arguments.jobs, arguments.clangd, undo)
    clangd = ClangdIndexer(root, directory, arguments.jobs, arguments.clangd)
    indexers: dict[str, Indexer] = {"cindex": cindex}
    database = directory / "compile_commands.json"
    if arguments.large:
        units = len(json.loads(database.read_bytes()))
        cold = run_with_projection(f"{root}: cold", cindex, clangd, units)
    else:
        indexers["clangd"] = clangd
        if arguments.ccls != "none":
            indexers["ccls"] = Ccls(root, directory, arguments.jobs, arguments.ccls)
        cold = run_together(f"{root}: cold", indexers, repeats=not arguments.once)[0]
        floor = [sys.executable, str(Path(__file__).with_name("floor.py")), str(database)]
        print(f"  floor   {measure_program(floor)}")
    print(f"  cindex's parent process has {cold.parent_cpu / cold.cpu:.1%} of its CPU time")
    print("  {units} units, {clean} clean".format(**cindex_json(root, "status")))
    run_together("no change", indexers)
    if arguments.symbol:
        for query in ("def", "refs", "callers", "search"):
            print(f"{query:10}{median_cost(root, query, arguments.symbol)}")
    if arguments.symbol and not arguments.large:
        print(f"search in a running clangd: {clangd.query_seconds(arguments.symbol):.3f} s")
    source = random.Random(0).choice(project_sources(root))
    append_declaration(source, undo)
    run_together(f"{source.relative_to(root)} edited", indexers)
    if arguments.header:
        append_declaration(root / arguments.header, undo)
        run_together(f"{arguments.header} edited", indexers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="for each indexer")
    parser.add_argument("--header", type=Path, help="a header to edit, relative to CHECKOUT")
    parser.add_argument("--symbol", help="a name to time queries with")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    parser.add_argument("--ccls", default="ccls", metavar="PROGRAM", help="or none")
    parser.add_argument("--once", action="store_true", help="don't repeat cindex's cold index")
    parser.add_argument("--large", action="store_true", help="project clangd's time; skip ccls")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the other tools' indexes")
    arguments = parser.parse_args()
    for checkout in arguments.checkouts:
        with ExitStack() as undo:
            compare(checkout.resolve(), arguments, undo)


if __name__ == "__main__":
    main()
