"""Compare the default index with that of `--exact`, occurrence by occurrence.

    cindex build --exact && cindex dump > exact.jsonl && cindex clean && cindex build
    python benchmarks/exactness.py CHECKOUT exact.jsonl [--list] [--sample DATABASE]

If only a sample was built with `--exact --from DATABASE`, --sample compares only its sources.
A line of --list starts with + for an extra occurrence, and with - for a missing occurrence.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from measure import cindex_command, project_sources


class DumpedOccurrence(NamedTuple):
    file: str
    line: int
    column: int
    role: str
    usr: str
    name: str


def occurrences(root: Path, dump: bytes, only: set[str] | None) -> set[DumpedOccurrence]:
    found = set()
    for row in map(json.loads, dump.splitlines()):
        row["file"] = row["file"].removeprefix(f"{root}/")
        if only is None or row["file"] in only:
            found.add(DumpedOccurrence._make(map(row.get, DumpedOccurrence._fields)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("exact", type=Path, help="a dump of the checkout after `build --exact`")
    parser.add_argument("--list", action="store_true", help="print every difference")
    parser.add_argument("--sample", type=Path, metavar="DATABASE")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    dump = subprocess.run(cindex_command(root, "dump"), capture_output=True, check=True).stdout
    sample = None
    if arguments.sample:
        entries = json.loads(arguments.sample.read_bytes())
        sample = {each["file"].removeprefix(f"{root}/") for each in entries}
    default = occurrences(root, dump, sample)
    exact = occurrences(root, arguments.exact.read_bytes(), sample)
    units = sample or {str(source.relative_to(root)) for source in project_sources(root)}

    def category(each: DumpedOccurrence) -> str:
        if each.file in units:
            return "sources"
        return "outside" if each.file.startswith("/") else "headers"

    total = Counter(map(category, exact))
    if not total["sources"]:
        sys.exit(f"{arguments.exact} has no occurrence in the sources to compare")
    missing = Counter(map(category, exact - default))
    extra = Counter(map(category, default - exact))
    for name in ("sources",) if sample else ("sources", "headers", "outside"):
        share = 100 * (1 - (missing[name] + extra[name]) / max(1, total[name]))
        counts = f"{total[name]:9,} exact {missing[name]:6,} missing {extra[name]:6,} extra"
        print(f"{name:8} {counts}  {share:.3f}% equal")
    if arguments.list:
        for each in sorted(default ^ exact):
            print("+" if each in default else "-", "{}:{}:{}: {} {} {}".format(*each))


if __name__ == "__main__":
    main()
