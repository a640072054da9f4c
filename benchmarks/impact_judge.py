"""Compares the units that `cindex impact --diff` lists with those that ninja would compile again.

BUILD is an up-to-date Ninja build of the checkout, with the options that cindex was built with. It
must have a compile_commands.json. Each patch is applied to the checkout, and is then undone.
"""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path

import cindex


def units_to_compile(build: Path) -> set[str]:
    """What a dry run would compile. ninja decides that from its dependency log."""
    entries = json.loads((build / "compile_commands.json").read_bytes())
    commands = subprocess.check_output(["ninja", "-n", "-v"], cwd=build, text=True)
    sources = {os.path.realpath(each) for each in re.findall(r" -c (\S+)", commands)}
    return sources & {os.path.realpath(each["file"]) for each in entries}


def judge(root: Path, build: Path, patch: Path) -> tuple[set[str], set[str]]:
    """The units that ninja compiles, and those that cindex lists."""
    names = subprocess.check_output(["git", "apply", "--numstat", patch], cwd=root, text=True)
    files = (root / line.split("\t")[2] for line in names.splitlines())
    times = {file: file.stat() for file in files if file.exists()}
    subprocess.run(["git", "apply", patch], cwd=root, check=True)
    try:
        units, own_build = cindex.open(root).impact(diff="HEAD").units, root / ".cindex/build"
        # Each build directory has its own copy of a generated source.
        return units_to_compile(build), {e.replace(f"{own_build}/", f"{build}/") for e in units}
    finally:
        subprocess.run(["git", "apply", "--reverse", patch], cwd=root, check=True)
        for file, status in times.items():
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("build", type=Path, metavar="BUILD")
    parser.add_argument("patches", type=Path, nargs="+", metavar="PATCH")
    arguments = parser.parse_args()
    root, totals = arguments.checkout.resolve(), [0, 0, 0]
    for patch in arguments.patches:
        if units_to_compile(arguments.build):
            raise SystemExit(f"{arguments.build} is not up to date. Run ninja there.")
        needed, listed = judge(root, arguments.build.resolve(), patch.resolve())
        counts = len(needed), len(needed - listed), len(listed - needed)
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        print(patch.name, "ninja {}, missed {}, more {}".format(*counts), *sorted(needed ^ listed))
    print("in all: ninja {}, missed {}, more {}".format(*totals))


if __name__ == "__main__":
    main()
