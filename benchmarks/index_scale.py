"""Index generated projects of several sizes, and print the time and memory for each unit.

    python benchmarks/index_scale.py 2000 20000 [-j N]

A project has one module for every 50 units. Each unit includes its own header, its module's
header and another module's header. Every module's header includes one common header.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from measure import cindex_json, measure_cindex

UNITS_PER_MODULE = 50


def declarations(prefix: str, count: int) -> str:
    return "".join(
        f"struct {prefix}_{n} {{ int size; int grown(int by) {{ return size + by; }} }};\n"
        for n in range(count)
    )


def generate_project(root: Path, units: int) -> Path:
    generator, modules, entries = random.Random(0), max(1, units // UNITS_PER_MODULE), []
    (root / "common.h").write_text(f"#pragma once\n{declarations('Common', 800)}")
    for module in range(modules):
        (root / f"m{module}").mkdir()
        text = f'#pragma once\n#include "common.h"\n{declarations(f"M{module}", 40)}'
        (root / f"m{module}/module.h").write_text(text)
    for unit in range(units):
        own, other = unit % modules, generator.randrange(modules)
        source = root / f"m{own}/u{unit}.cc"
        source.with_suffix(".h").write_text(f'#pragma once\n#include "module.h"\nint u{unit}();\n')
        source.write_text(
            f'#include "u{unit}.h"\n#include "m{other}/module.h"\n'
            f"int u{unit}() {{ return M{own}_1().grown(M{other}_2().grown(Common_3().size)); }}\n"
        )
        command = ["g++", f"-I{root}", "-c", str(source)]
        entries.append({"directory": str(root), "file": str(source), "arguments": command})
    database = root / "commands.json"
    database.write_text(json.dumps(entries))
    return database


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", type=int, nargs="+", metavar="UNITS")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    arguments = parser.parse_args()
    for units in arguments.sizes:
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory).resolve()
            database = generate_project(root, units)
            cost = measure_cindex(root, "build", "--from", str(database), f"-j{arguments.jobs}")
            print(f"{units:6} units, {cindex_json(root, 'status')['clean']} clean {cost}")
            each = f"{1000 * cost.cpu / units:.1f} ms CPU and {1024 * cost.memory / units:.0f} kB"
            share = cost.parent_cpu / cost.cpu
            print(f"       {each} a unit; the parent process has {share:.0%}", flush=True)


if __name__ == "__main__":
    main()
