"""Count the operators of a framework's schemas for which `cindex op` reaches an implementation.

    python benchmarks/operator_coverage.py CHECKOUT [--list]

CHECKOUT must be indexed. An operator counts if its chain has the definition of a kernel, or if its
schema says which other operator it invokes. There is a line for each schema file. The operators
are read from the files themselves, so one that the index lacks counts as a miss.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml

from cindex.api import NothingFound, Snapshot, open_snapshot
from cindex.workspace.checkout import Workspace
from cindex.workspace.operator_rules import read_operator_rules

_NAME_KEYS = ("op", "backward_op", "func")
_REACHED = ("a kernel's definition", "a stated invoke")


def entries(root: Path) -> Iterator[tuple[Path, int, dict[str, yaml.Node]]]:
    """Each operator's file, line and keys. Files that only add to other schemas are left out."""
    globs = (glob for rule in read_operator_rules(root).schemas for glob in rule.files)
    for path in sorted({path for glob in globs for path in root.glob(glob)}):
        document = yaml.compose(path.read_bytes(), yaml.CBaseLoader)
        for entry in document.value if document else ():
            keys = {key.value: value for key, value in entry.value}
            if "func" in keys or ("args" in keys and keys.keys() & _NAME_KEYS):
                yield path, entry.start_mark.line + 1, keys


def outcome(index: Snapshot, path: Path, line: int, keys: dict[str, yaml.Node]) -> str:
    try:
        steps = index.operator(f"{path}:{line}:1").steps
    except NothingFound:
        return "the index lacks the operator"
    registrations = [each for each in steps if each.role == "registration"]
    if any(each.role == "kernel" and not each.via for each in steps):
        return _REACHED[0]
    if "invoke" in keys:
        return _REACHED[1]
    if not registrations:
        return "no kernel is registered"
    if all(each.via == "text" for each in registrations):
        backends = sorted({each.backend or "?" for each in registrations})
        return f"no indexed configuration has its kernels ({', '.join(backends)})"
    return "the registered function has no definition in the index"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--list", action="store_true", help="name each miss")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    results: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    with open_snapshot(Workspace(root)) as index:
        for path, line, keys in entries(root):
            name = next(keys[key].value for key in _NAME_KEYS if key in keys).partition("(")[0]
            results[path][outcome(index, path, line, keys)].append(name)
    for path, by_outcome in results.items():
        total = sum(map(len, by_outcome.values()))
        reached = sum(len(by_outcome.get(each, ())) for each in _REACHED)
        print(f"{path.relative_to(root)}: {reached} of {total}, {reached / total:.1%}")
        for cause, names in sorted(by_outcome.items(), key=lambda each: -len(each[1])):
            listed = f": {' '.join(names)}" if arguments.list and cause not in _REACHED else ""
            print(f"  {len(names):5} {cause}{listed}")


if __name__ == "__main__":
    main()
