"""Time the builds after a switch to another revision, after the switch back, and in a new worktree.

    python benchmarks/branch_switch.py CHECKOUT REVISION [-j N] [--edits N]

CHECKOUT is a clean git checkout that `cindex build --no-index` has configured. Its index is
rebuilt, and it ends on the branch on which it started. The new worktree gets no flags of CHECKOUT.
"""

import argparse
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from compare import append_declaration, restore_settings_afterwards
from indexers import Cindex
from measure import cindex_command, cindex_json, measure_cindex, random_sources


def git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", "-C", root, *arguments], check=True, capture_output=True)


def dump(root: Path) -> list[bytes]:
    output = subprocess.check_output(cindex_command(root, "dump"))
    return output.replace(bytes(root), b"").splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("revision")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--edits", type=int, default=9, help="sources to edit, one at a time")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    options = parser.parse_args()
    root = options.checkout.resolve()
    flags = ("--no-infer", f"-j{options.jobs}", "--clangd", options.clangd)

    def build(title: str, checkout: Path) -> None:
        cost = measure_cindex(checkout, "build", *flags)
        parsed = "parsed {parsed_last_run} of {units}".format(**cindex_json(checkout, "status"))
        print(f"{title:16}{cost}, {parsed}", flush=True)

    def time_edits() -> None:
        with ExitStack() as undo:
            times = []
            for source in random_sources(root, options.edits, seed=1):
                append_declaration(source, undo)
                times.append(measure_cindex(root, "build", *flags).cpu)
        measure_cindex(root, "build", *flags)
        print(f"  an edit then takes {statistics.median(times):.1f} s CPU at the median")

    with ExitStack() as undo:
        restore_settings_afterwards(root, undo)
        directory = Path(undo.enter_context(tempfile.TemporaryDirectory())).resolve()
        Cindex(root, directory, options.jobs, options.clangd).delete_index()
        build("cold", root)
        cold = set(dump(root))
        time_edits()
        git(root, "checkout", "--detach", options.revision)
        try:
            build("switch", root)
        finally:
            git(root, "checkout", "-")
        build("switch back", root)
        print(f"  {len(cold ^ set(dump(root)))} of {len(cold):,} lines of the dump differ")
        time_edits()
        git(root, "worktree", "add", "--detach", str(worktree := directory / "worktree"))
        undo.callback(git, root, "worktree", "remove", "--force", str(worktree))
        measure_cindex(worktree, "build", *flags, "--no-index")
        build("new worktree", worktree)
        print(f"  {len(cold ^ set(dump(worktree)))} of {len(cold):,} lines of the dump differ")


if __name__ == "__main__":
    main()
