"""Time how long clangd takes from its start to project-wide references, on the index cindex wrote.

    python benchmarks/clangd_start.py CHECKOUT FILE LINE COLUMN

Run `cindex build` first. LINE and COLUMN count from 1, and point at a name.
"""

import argparse
import time
from pathlib import Path

from lsp import Clangd, Message


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("file", type=Path, help="relative to CHECKOUT")
    parser.add_argument("line", type=int)
    parser.add_argument("column", type=int)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    position = root / arguments.file, arguments.line - 1, arguments.column - 1

    started = time.monotonic()
    with Clangd(arguments.clangd, root, "--limit-references=0") as clangd:
        clangd.open(position[0])
        context = {"includeDeclaration": True}
        found: list[Message] = []
        while len({each["uri"] for each in found}) < 2 and not clangd.is_indexed:
            time.sleep(0.1)
            found = clangd.request_at("references", *position, context=context) or []
        found = clangd.request_at("references", *position, context=context) or []
        files = {each["uri"] for each in found}
        print(f"{len(found):,} references in {len(files):,} files")
        print(f"{time.monotonic() - started:.1f} s after the start")
        clangd.wait_until_indexed()
        units = clangd.indexed_units()
        print(f"clangd indexed {len(units)} units by itself", *units[:20])


if __name__ == "__main__":
    main()
