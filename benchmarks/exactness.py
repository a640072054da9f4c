"""Compare the default index with that of `--exact`, occurrence by occurrence.

cindex build --exact && cindex dump > exact.jsonl && cindex clean && cindex build
python benchmarks/exactness.py CHECKOUT exact.jsonl [--list]
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from running import command, sources


class Occurrence(NamedTuple):
    file: str
    line: int
    column: int
    role: str
    usr: str
    name: str


def occurrences(root: Path, dump: bytes) -> set[Occurrence]:
    rows = (json.loads(line) for line in dump.splitlines())
    return {
        Occurrence(row["file"].removeprefix(f"{root}/"), *map(row.get, Occurrence._fields[1:]))
        for row in rows
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("exact", type=Path, help="a dump of it after `build --exact`")
    parser.add_argument("--list", action="store_true", help="print every difference")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    dump = subprocess.run(command(root, "dump"), capture_output=True, check=True).stdout
    ours, exact = occurrences(root, dump), occurrences(root, arguments.exact.read_bytes())
    units = {str(source.relative_to(root)) for source in sources(root)}

    def part(each: Occurrence) -> str:
        return "sources" if each.file in units else "outside" if each.file[0] == "/" else "headers"

    total, lacking, extra = (Counter(map(part, s)) for s in (exact, exact - ours, ours - exact))
    for name in ("sources", "headers", "outside"):
        share = 100 * (1 - (lacking[name] + extra[name]) / max(1, total[name]))
        counts = f"{total[name]:9,} exact {lacking[name]:6,} lacking {extra[name]:6,} extra"
        print(f"{name:8} {counts}  {share:.3f}% equal")
    for each in sorted(ours ^ exact) if arguments.list else ():
        print("+" if each in ours else "-", "{}:{}:{}: {} {} {}".format(*each))


if __name__ == "__main__":
    main()
