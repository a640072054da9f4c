"""Time clangd from its start, on our shards, to references from across the project.

python benchmarks/clangd_start.py CHECKOUT FILE LINE COLUMN
"""

import argparse
import time
from pathlib import Path

from lsp import Clangd, Message


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("file", type=Path, help="from the checkout")
    parser.add_argument("line", type=int)
    parser.add_argument("column", type=int)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    place = root / arguments.file, arguments.line - 1, arguments.column - 1

    started = time.monotonic()
    with Clangd(arguments.clangd, root, "--limit-references=0") as clangd:
        clangd.open(place[0])
        found: list[Message] = []
        while len({each["uri"] for each in found}) < 2 and not clangd.is_indexed:
            time.sleep(0.1)
            found = clangd.ask("references", *place, context={"includeDeclaration": True}) or []
        found = clangd.ask("references", *place, context={"includeDeclaration": True}) or []
        files = {each["uri"] for each in found}
        print(f"{len(found):,} references in {len(files):,} files")
        print(f"{time.monotonic() - started:.1f} s after the start")
        clangd.wait_until_indexed()
        print(f"clangd indexed {len(units := clangd.indexed_units())} units by itself", *units[:20])


if __name__ == "__main__":
    main()
