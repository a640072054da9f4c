"""Save files many times under a watcher, and print its use of memory, disk and open files.

    python benchmarks/watch_soak.py CHECKOUT [--saves N] [--header FILE]

Run `cindex build` first. Each save waits until it is indexed. The files are restored afterwards.
"""

import argparse
import random
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from measure import cindex_json, measure_cindex, project_sources

FILE_COUNT = 10
REPORT_COUNT = 10


def footprint(root: Path) -> str:
    watcher = psutil.Process(cindex_json(root, "status", "--wait")["watcher"])
    processes = [watcher, *watcher.children(recursive=True)]
    memory = sum(each.memory_info().rss for each in processes) / 2**20
    outputs = [*root.glob(".cindex/**/*"), *root.glob(".cache/**/*")]
    disk = sum(file.stat().st_size for file in outputs if file.is_file()) / 2**20
    open_files = sum(each.num_fds() for each in processes)
    return f"{memory:6.0f} MB memory {disk:8.2f} MB disk {open_files} open files"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--saves", type=int, default=1000)
    parser.add_argument("--header", type=Path, help="a header to edit too, relative to CHECKOUT")
    arguments = parser.parse_args()
    root, generator = arguments.checkout.resolve(), random.Random(0)
    files = generator.sample(project_sources(root), FILE_COUNT)
    files += [root / arguments.header] if arguments.header else []
    originals = {file: file.read_bytes() for file in files}

    with ExitStack() as undo:
        for file, content in originals.items():
            undo.callback(file.write_bytes, content)
        measure_cindex(root, "watch", "--daemon")
        undo.callback(measure_cindex, root, "watch", "--stop")
        cindex_json(root, "status", "--wait")
        for number in range(1, arguments.saves + 1):
            file, name = generator.choice(files), f"cindex_benchmark_{number}"
            file.write_bytes(originals[file] + f"\nstruct {name};\n".encode())
            time.sleep(0.1)
            while not cindex_json(root, "decl", name):
                time.sleep(0.1)
            if number % max(1, arguments.saves // REPORT_COUNT) == 0:
                print(f"{number:6} saves {footprint(root)}", flush=True)


if __name__ == "__main__":
    main()
