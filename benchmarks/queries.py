"""Times the queries, as whole processes and through the Python API.

The one-hop queries ask about random symbols and files of the checkout. Each `--walk` is a command
line, such as "impact db/db.h", that is timed as it is.
"""

import argparse
import random
import shlex
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Sized
from pathlib import Path

from measure import cindex_command, project_sources

import cindex

_FUNCTIONS, _CLASSES = ("function", "method"), ("class", "struct")
_QUERIES: dict[str, tuple[Callable[[cindex.Index, str], Sized], tuple[str, ...]]] = {
    "def": (cindex.Index.definitions, _FUNCTIONS + _CLASSES),
    "decl": (cindex.Index.declarations, _FUNCTIONS + _CLASSES),
    "refs": (cindex.Index.references, _FUNCTIONS + _CLASSES),
    "refs --writes": (lambda index, name: index.references(name, writes=True), ("field",)),
    "callers": (cindex.Index.callers, _FUNCTIONS),
    "callees": (cindex.Index.callees, _FUNCTIONS),
    "derived": (cindex.Index.derived, _CLASSES),
    "bases": (cindex.Index.bases, _CLASSES),
    "members": (cindex.Index.members, _CLASSES),
    "show": (cindex.Index.show, _FUNCTIONS + _CLASSES),
    "search": (cindex.Index.search, _FUNCTIONS + _CLASSES),
    "outline": (cindex.Index.outline, ("file",)),
    "includers": (cindex.Index.includers, ("file",)),
}


def sample_subjects(root: Path, index: cindex.Index, seed: int) -> dict[str, list[str]]:
    """By kind, what random sources declare and refer to, and the headers that declare it."""
    generator, subjects = random.Random(seed), dict[str, dict[str, None]]()
    sources = sorted(project_sources(root))
    for source in generator.sample(sources, min(200, len(sources))):
        header = source.with_suffix(".h")
        for file in (source, header) if header.is_file() else (source,):
            if declared := index.outline(file):
                subjects.setdefault("file", {})[str(file)] = None
            for each in generator.sample(declared, min(5, len(declared))):
                subjects.setdefault(each.kind, {})[each.name] = None
    return {kind: list(names) for kind, names in subjects.items()}


def cost_of(root: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes. GNU time starts the command, as a child of this process
    would count this one's memory too."""
    command = ["time", "--format=%M", *cindex_command(root, *arguments)]
    started = time.perf_counter()
    ran = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if ran.returncode not in (0, 1):
        raise SystemExit(ran.stderr.decode())
    return time.perf_counter() - started, int(ran.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--sample", type=int, default=21, help="subjects for each query")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--walk", action="append", default=[], metavar="COMMAND")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    index, generator = cindex.open(root), random.Random(arguments.seed)
    subjects = sample_subjects(root, index, arguments.seed) if arguments.sample else {}
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(arguments.sample):  # The queries take turns, as a machine's speed drifts.
        for command, (query, kinds) in _QUERIES.items():
            name = generator.choice([name for kind in kinds for name in subjects.get(kind, ())])
            text = name.rpartition("::")[2][:-2] if command == "search" else name
            started = time.perf_counter()
            query(index, text)
            milliseconds = 1000 * (time.perf_counter() - started)
            times[command].append((cost_of(root, *command.split(), "--", text)[0], milliseconds))
    for command, pairs in times.items():
        whole, in_process = zip(*pairs, strict=True)
        print(
            f"{command:14} command line {statistics.median(whole):.3f} s (slowest {max(whole):.2f})"
            f"   API {statistics.median(in_process):5.1f} ms (slowest {max(in_process):.0f})"
        )
    for walk in ("--version", *arguments.walk):  # The first shows how fast the machine is.
        seconds, megabytes = zip(
            *(cost_of(root, *shlex.split(walk)) for _ in range(5)), strict=True
        )
        print(f"{statistics.median(seconds):.2f} s {max(megabytes):4.0f} MB  {walk}")


if __name__ == "__main__":
    main()
