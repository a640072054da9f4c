"""Open a checkout's files in clangd, as an editor does, and report those with errors.

    python benchmarks/clangd_opens.py CHECKOUT [--headers | --sources] [--sample N] [FILE...]

Run `cindex build` first. Exits with 1 if fewer than --required percent open without an error.
"""

import argparse
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from lsp import Clangd

from cindex.base.report import Reporter
from cindex.outputs.headers.context_builder import is_project_file
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.includes import include_edges
from cindex.store.units import all_units
from cindex.workspace.checkout import Workspace

ERROR_SEVERITY = 1


def errors_in(clangd: Clangd, file: Path) -> list[str]:
    """`clangd --check` can miss a broken CUDA parse, so the file is really opened."""
    if not file.is_file():
        return [" there is no such file"]
    errors = [
        f"{each['range']['start']['line'] + 1}: {each['message'].splitlines()[0]}"
        for each in clangd.open(file)
        if each["severity"] == ERROR_SEVERITY
    ]
    symbols = clangd.request("textDocument/documentSymbol", textDocument={"uri": file.as_uri()})
    clangd.close(file)
    return errors or ([" clangd has no syntax tree"] if symbols is None else [])


def open_each(program: str, root: Path, files: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    options = ("--background-index=false", "--log=error", f"--compile-commands-dir={root}")
    pending = files[::-1]
    while pending:
        with Clangd(program, root, *options) as clangd:
            try:
                while pending:
                    file = pending.pop()
                    yield file, errors_in(clangd, file)
            except BrokenPipeError:
                yield file, [" clangd crashed"]


def indexed_files(root: Path, *, headers: bool, sources: bool) -> list[Path]:
    """Return the indexed sources and project headers, even those with no compile command."""
    workspace = Workspace(root)
    with Store.reading(workspace) as store:
        units = {unit.key.path for unit in all_units(store)}
        included = {target for _, target in include_edges(store)}
        paths = (file.path for file in all_files(store) if file.id in included)
        files = {path for path in paths if is_project_file(workspace, path)} if headers else set()
    return sorted(map(Path, files | units if sources else files - units))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("files", type=Path, nargs="*", help="relative to CHECKOUT; default: all")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--headers", action="store_true", help="only headers")
    kinds.add_argument("--sources", action="store_true", help="only sources")
    parser.add_argument("--sample", type=int, metavar="N", help="only N files, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--required", type=float, default=100, metavar="PERCENT")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_intermixed_args()

    root = arguments.checkout.resolve()
    files = [root / file for file in arguments.files] or indexed_files(
        root, headers=not arguments.sources, sources=not arguments.headers
    )
    # In random order, so that the start of a long run is a fair sample too.
    random.Random(arguments.seed).shuffle(files)
    files = files[: arguments.sample]
    if not files:
        parser.error("there is no file to open")

    clean = 0
    with Reporter().progress("Opening", len(files), "files") as advance:
        for file, errors in open_each(arguments.clangd, root, files):
            clean += not errors
            if errors:
                print(f"{file}:{errors[0]} ({len(errors)} in all)", flush=True)
            advance()
    share = 100 * clean / len(files)
    print(f"{clean} of {len(files)} files open without an error ({share:.1f}%)")
    return int(share < arguments.required)


if __name__ == "__main__":
    sys.exit(main())
