"""Save files many times under a watcher, and print its memory, disk and open files on the way.

    python benchmarks/watch_soak.py CHECKOUT [--saves N] [--header FILE]

Run `cindex build` first. Each save waits for its answer, and each file is put back afterwards.
"""

import argparse
import random
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from running import answer, cost_of, sources

FILES, READINGS = 10, 10


def footprint(root: Path) -> str:
    watcher = psutil.Process(answer(root, "status", "--wait")["watcher"])
    family = [watcher, *watcher.children(recursive=True)]
    memory = sum(each.memory_info().rss for each in family) / 2**20
    outputs = (
        file for directory in (".cindex", ".cache") for file in (root / directory).rglob("*")
    )
    disk = sum(file.stat().st_size for file in outputs if file.is_file()) / 2**20
    return f"{memory:6.0f} MB memory {disk:8.2f} MB disk {sum(p.num_fds() for p in family)} open"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--saves", type=int, default=1000)
    parser.add_argument("--header", type=Path, help="one to save too, from the checkout")
    arguments = parser.parse_args()
    root, chance = arguments.checkout.resolve(), random.Random(0)
    files = chance.sample(sources(root), FILES)
    files += [root / arguments.header] if arguments.header else []
    originals = {file: file.read_bytes() for file in files}

    with ExitStack() as undo:
        for file, content in originals.items():
            undo.callback(file.write_bytes, content)
        cost_of(root, "watch", "--daemon")
        undo.callback(cost_of, root, "watch", "--stop")
        answer(root, "status", "--wait")
        for number in range(1, arguments.saves + 1):
            file, name = chance.choice(files), f"cindex_benchmark_{number}"
            file.write_bytes(originals[file] + f"\nstruct {name};\n".encode())
            time.sleep(0.1)
            while not answer(root, "decl", name):
                time.sleep(0.1)
            if number % max(1, arguments.saves // READINGS) == 0:
                print(f"{number:6} saves {footprint(root)}", flush=True)


if __name__ == "__main__":
    main()
