"""Check under gdb that a kernel which `cindex op` names is one that really runs.

    python benchmarks/operator_judge.py CHECKOUT PYTHON benchmarks/operator_calls/FRAMEWORK.json

CHECKOUT is an indexed framework, and PYTHON has a wheel of it. Each call of the JSON file runs in
that wheel, with a breakpoint on every kernel that `op` names for any of the calls. A call passes if
one of its own kernels is hit. The other calls' kernels that it hits are printed too.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from cindex.api import open_snapshot
from cindex.workspace.checkout import Workspace

# The program calls `getsid` to tell gdb that the next call starts.
_PROGRAM = """
import os
{setup}
for call in {calls!r}:
    os.getsid(0)
    eval(call)
"""
_GDB_SCRIPT = """
import gdb, json
hits = []
class Kernel(gdb.Breakpoint):
    def stop(self):
        hits[-1].append(self.name)
class NextCall(gdb.Breakpoint):
    def stop(self):
        hits.append([])
        return len(hits) == 1
gdb.execute("set breakpoint pending on")
gdb.execute("set breakpoint always-inserted on")
NextCall("getsid")
gdb.execute("run")
mappings = [line.split() for line in gdb.execute("info proc mappings", to_string=True).splitlines()]
for library, symbols in {symbols!r}.items():
    base = min(int(each[0], 16) for each in mappings if each and each[-1] == library)
    for offset, name in symbols.items():
        Kernel("*" + hex(base + offset), internal=True).name = name
gdb.execute("continue")
json.dump(hits, open({output!r}, "w"))
"""


def plain_name(symbol: str) -> str:
    """A demangled symbol as the index names it: without template arguments and parameters."""
    text = re.sub(r"\(anonymous namespace\)::|\b(DEFAULT|AVX2|AVX512)::|\[abi:\w+\]", "", symbol)
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    is_part_of_function = "{lambda" in text or ".cold" in text
    return "" if is_part_of_function else text.partition("(")[0].rpartition(" ")[2]


def addresses(library: Path, names: set[str]) -> dict[int, str]:
    command = ["nm", "--demangle", "--defined-only", "--quiet", str(library)]
    listing = subprocess.check_output(command, text=True)
    listing = listing or subprocess.check_output([*command, "--dynamic"], text=True)  # Stripped.
    last_parts = re.compile("|".join({re.escape(each.rpartition("::")[2]) for each in names}))
    rows = (line.split(" ", 2) for line in listing.splitlines() if last_parts.search(line))
    found = ((int(at, 16), plain_name(symbol)) for at, kind, symbol in rows if kind in "tTwW")
    return {address: name for address, name in found if name in names}


def run_calls(python: str, program: str, symbols: dict[str, dict[int, str]]) -> list[list[str]]:
    """The kernels that each call hits."""
    with tempfile.TemporaryDirectory() as directory:
        script, output = Path(directory, "judge.py"), Path(directory, "hits.json")
        script.write_text(_GDB_SCRIPT.format(symbols=symbols, output=str(output)))
        command = ["gdb", "-q", "-batch", "-nx", "-x", str(script), "--args", python, "-c", program]
        finished = subprocess.run(command, capture_output=True, text=True, cwd=directory)
        if not output.exists():
            raise SystemExit(finished.stdout + finished.stderr)
        hits: list[list[str]] = json.loads(output.read_text())
        return hits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python")
    parser.add_argument("calls", type=Path)
    arguments = parser.parse_args()
    cases = json.loads(arguments.calls.read_text())
    named: dict[str, set[str]] = defaultdict(set)
    with open_snapshot(Workspace(arguments.checkout.resolve())) as index:
        for name in cases["calls"]:
            named[name] = {s.name for s in index.operator(name).steps if s.role == "kernel"}
    query = "import sysconfig; print(sysconfig.get_path('platlib'))"
    packages = Path(subprocess.check_output([arguments.python, "-c", query], text=True).strip())
    libraries = [each.resolve() for glob in cases["libraries"] for each in packages.glob(glob)]
    symbols = {str(each): addresses(each, set().union(*named.values())) for each in libraries}
    program = _PROGRAM.format(setup=cases["setup"], calls=list(cases["calls"].values()))
    passed = 0
    for name, hits in zip(named, run_calls(arguments.python, program, symbols), strict=True):
        own = [each for each in dict.fromkeys(hits) if each in named[name]]
        others = sorted(set(hits) - named[name])
        passed += bool(own)
        verdict = (
            f"ran {', '.join(own)}" if own else f"MISS, named {', '.join(sorted(named[name]))}"
        )
        print(f"{name}: {verdict}" + (f"; also {', '.join(others)}" if others else ""))
    print(f"{passed} of {len(named)} calls ran a kernel that `op` names")


if __name__ == "__main__":
    main()
