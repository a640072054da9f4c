"""Index a large checkout from cold, and see how far clangd gets in the same time.

    python benchmarks/race.py CHECKOUT [-j N]

clangd takes its units in random order, so its whole time can be projected. It skips the bodies in
headers that it has met, so the units to come are priced as those of its second half.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import psutil
from compare import prepared
from indexers import ClangdIndexer
from running import answer


def race(root: Path, jobs: int, program: str, undo: ExitStack) -> None:
    folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
    ours, progress = prepared(root, folder, jobs, program, undo), []
    with (
        ThreadPoolExecutor() as threads,
        ClangdIndexer(root, folder, jobs, program).started() as clangd,
    ):
        threads.submit(clangd.wait_until_indexed)
        running = threads.submit(ours.index)
        while wait([running], timeout=5).not_done:
            seconds = sum(psutil.Process(clangd.pid).cpu_times()[:2])
            progress.append((len(clangd.indexed_units()), seconds))
    cost, status = running.result(), answer(root, "status")
    (half, at_half), (done, seconds) = progress[len(progress) // 2], progress[-1]
    each = (seconds - at_half) / max(1, done - half)
    whole = seconds + each * max(0, status["units"] - status["missing"] - done)
    print("{units} units, {clean} clean, {missing} missing".format(**status))
    print(
        f"cindex {cost} {ours.megabytes():.0f} MB disk, {cost.parent / cost.cpu:.1%} in the parent"
    )
    print(f"clangd {done} units in {seconds:.0f} s CPU, lately {each:.2f} s each")
    print(f"       projected: {whole:.0f} s CPU, {whole / cost.cpu:.1f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=1, help="for each side")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    with ExitStack() as undo:
        race(arguments.checkout.resolve(), arguments.jobs, arguments.clangd, undo)


if __name__ == "__main__":
    main()
