"""Parse each distinct file of a database once and keep nothing: a lower bound for any indexer.

    python benchmarks/floor.py DATABASE

All sources of a language are included in one unit, under their most common flags. Names that
clash give errors and spare clang some work, so the true lower bound is a little higher.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from cindex.libclang import api
from cindex.libclang.locate import find_libclang
from cindex.libclang.unit import ParseOptions, parse


def main() -> None:
    by_language = defaultdict(list)
    for entry in json.loads(Path(sys.argv[1]).read_bytes()):
        command = entry["arguments"]
        by_language[command[command.index("-x") + 1]].append(entry)
    api.load(find_libclang())
    for entries in by_language.values():
        commands = Counter(tuple(each["arguments"][:-2]) for each in entries)  # Without the source.
        [(command, _)] = commands.most_common(1)
        text = "".join(f'#include "{each["file"]}"\n' for each in entries).encode()
        options = ParseOptions.KEEP_GOING | ParseOptions.INCOMPLETE
        with parse("/all", [*command, "-w", "-ferror-limit=0"], options, {"/all": text}):
            pass


if __name__ == "__main__":
    main()
